"""Checks of networks, their parts, and whole configs."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import vidtoolbox
from vidtoolbox.data import UNLABELLED
from vidtoolbox.demo.footage import make_clips, make_long_videos
from vidtoolbox.models import Backbone, ClipLabels, Head, Loss, Neck, Shapes
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import Prediction
from vidtoolbox.testing.data_parts import expect

SHAPES: Shapes = {"features": (12,), "segments": (12, 4), "map": (12, 4, 3, 3)}


def _expect_outputs(part: Backbone | Neck, outputs: Mapping[str, Tensor], batch: int) -> None:
    actual = {name: tuple(values.shape) for name, values in outputs.items()}
    stated = {name: (batch, *shape) for name, shape in part.shapes.items()}
    expect(actual == stated, f"`shapes` promises {stated}, but `forward` gives {actual}.")


def _expect_gradients(part: nn.Module, loss: Tensor) -> None:
    expect(loss.ndim == 0 and loss.isfinite(), f"The loss must be one finite number, not {loss}.")
    expect(loss.requires_grad, "The loss does not depend on the output. With no target, return `output.sum() * 0`.")
    part.zero_grad()
    loss.backward()
    for name, parameter in part.named_parameters():
        is_sound = not parameter.requires_grad or (parameter.grad is not None and parameter.grad.isfinite().all())
        expect(is_sound, f"The parameter {name} gets no finite gradient.")


def check_backbone(settings: Settings, crop_size: int = 32) -> None:
    backbone = MODELS.build_as(Backbone, settings, crop_size=crop_size)
    expect(len(backbone.shapes.get("features", ())) == 1, 'One output must be the vector "features".')
    frames = torch.randint(0, 256, (3, backbone.layout.frames, crop_size, crop_size, 3), dtype=torch.uint8)
    outputs = backbone(backbone.normalize(frames))
    _expect_outputs(backbone, outputs, 3)
    _expect_gradients(backbone, torch.stack([values.square().mean() for values in outputs.values()]).sum())
    together, alone = (backbone.eval()(backbone.normalize(clips))["features"][0] for clips in (frames, frames[:1]))
    expect((together - alone).norm() <= 1e-3 * alone.norm(), "In eval mode a clip's output depends on its batch.")


def check_neck(settings: Settings, shapes: Shapes = SHAPES) -> None:
    neck = MODELS.build_as(Neck, settings, shapes=shapes)
    outputs = neck({name: torch.randn(3, *shape, requires_grad=True) for name, shape in shapes.items()})
    _expect_outputs(neck, outputs, 3)
    _expect_gradients(neck, torch.stack([values.square().mean() for values in outputs.values()]).sum())


def check_head(settings: Settings, shapes: Shapes = SHAPES) -> None:
    head = MODELS.build_as(Head, settings, shapes=shapes, num_classes=3, background=True)
    head.balance(torch.full((4,), 0.25))
    features = torch.randn(4, *head.shape)
    # Two actions, background, and a window that is neither.
    labels = ClipLabels(
        label=torch.tensor([0, 2, 3, UNLABELLED]),
        overlap=torch.tensor([1.0, 0.75, 0.0, 0.5]),
        actionness=torch.tensor([1.0, 0.75, 0.0, 0.5]),
        window=torch.tensor([[0.0, 2.0], [4.0, 8.0], [9.0, 10.0], [12.0, 16.0]]),
        action=torch.tensor([[0.0, 2.0], [5.0, 8.0], [0.0, 0.0], [14.0, 16.0]]),
        action_label=torch.tensor([0, 2, 3, 1]),
    )
    for rows in (slice(None), slice(2, 3), slice(3, 4)):
        some_labels = ClipLabels(**{name: values[rows] for name, values in vars(labels).items()})
        _expect_gradients(head, head.loss(head(features[rows]), some_labels))
    fields = head.predict(head.eval()(features))
    expect(set(fields) == set(head.provides), f"`provides` is {head.provides}, but `predict` gives {list(fields)}.")
    expect(
        all(len(values) == 4 and values.isfinite().all() for values in fields.values()),
        "Fields are finite, batch first.",
    )


def check_loss(settings: Settings, classes: bool = True) -> None:
    """`classes`: its targets are class indices, and not numbers of the output's shape."""
    loss = MODELS.build_as(Loss, settings)
    target = torch.tensor([0, 2, 1, UNLABELLED]) if classes else torch.rand(4, 3)
    if classes:
        loss.balance(torch.tensor([0.5, 0.3, 0.2]))
    for rows in (slice(None), slice(3, 4)):
        output = torch.rand(4, 3, requires_grad=True)
        _expect_gradients(loss, loss(output[rows], target[rows], torch.tensor([1.0, 0.8, 0.0, 0.4])[rows]))
        expect(output.grad is not None and output.grad.isfinite().all(), "The output's gradient is not finite.")


def check_config(
    config: str | Path, data: str | Path | None = None, options: Mapping[str, Any] | None = None
) -> list[Prediction]:
    """Train two steps, save, load and predict; on generated videos unless `data` is given. Returns the predictions."""
    from vidtoolbox.config import load_config
    from vidtoolbox.inference.scoring import labelled_videos

    cfg = load_config(config, {"train_cfg.max_iters": 2, "train_dataloader.batch_size": 2, **(options or {})})
    with tempfile.TemporaryDirectory() as folder:
        if data is None and MODELS.find(cfg.model.type).task == "classify":
            data = make_clips(Path(folder, "data"), train=2, val=1)
        elif data is None:
            data = make_long_videos(Path(folder, "data"), train=2, val=1, actions=2)
        metrics = vidtoolbox.train(cfg, data, Path(folder, "run"), device="cpu")
        expect(metrics and not metrics["failed_videos"], "Training gave no scores.")
        model = vidtoolbox.load(Path(folder, "run"), "cpu", options={"data.path": str(data)})
        return model.predict(labelled_videos(model)[0].path, min_score=0)
