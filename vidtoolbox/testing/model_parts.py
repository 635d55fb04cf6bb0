"""Checks of networks, their parts, and whole configs."""

import json
import pickle
import tempfile
from collections.abc import Mapping
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import vidtoolbox
from vidtoolbox.annotations import read_annotations
from vidtoolbox.data import UNLABELLED
from vidtoolbox.demo.footage import make_clips, make_long_videos
from vidtoolbox.models import (
    Adapter,
    Backbone,
    ClipLabels,
    Head,
    Loss,
    Neck,
    PointLabels,
    Shape,
    Shapes,
    StepLabels,
    task_of,
)
from vidtoolbox.models.shapes import ANY_LENGTH
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import Prediction
from vidtoolbox.tasks import Task
from vidtoolbox.testing.data_parts import expect

SHAPES: Shapes = {
    "features": (12,),
    "segments": (12, 4),
    "map": (12, 4, 3, 3),
    "steps": (12, ANY_LENGTH),
    "class_tower": (12, ANY_LENGTH),
    "boundary_tower": (12, ANY_LENGTH),
}
_STEPS = 13


def _clip_labels() -> dict[str, Tensor]:
    """Two actions, background, and a window that is neither."""
    return {
        "label": torch.tensor([0, 2, 3, UNLABELLED]),
        "overlap": torch.tensor([1.0, 0.75, 0.0, 0.5]),
        "actionness": torch.tensor([1.0, 0.75, 0.0, 0.5]),
        "window": torch.tensor([[0.0, 2.0], [4.0, 8.0], [9.0, 10.0], [12.0, 16.0]]),
        "action": torch.tensor([[0.0, 2.0], [5.0, 8.0], [0.0, 0.0], [14.0, 16.0]]),
        "action_label": torch.tensor([0, 2, 3, 1]),
    }


def _point_labels() -> dict[str, Tensor]:
    """Two stretches with an action, one with none, and one that is all ignored."""
    return {
        "actions": torch.tensor([[[2.0, 7.0]]]).expand(4, 1, 2),
        "action_labels": torch.tensor([[0], [2], [UNLABELLED], [UNLABELLED]]),
        "ignored": (torch.arange(4) == 3)[:, None].expand(4, _STEPS),
        "points": torch.stack([torch.arange(_STEPS) + 0.5, torch.ones(_STEPS), torch.ones(_STEPS)]).expand(
            4, 3, _STEPS
        ),
    }


def _step_labels() -> dict[str, Tensor]:
    """Two stretches with a step of a class, one with none, and one that is all unknown."""
    distances = torch.full((4, _STEPS, 3), float(_STEPS))
    distances[0, :, 0] = distances[1, :, 2] = (torch.arange(_STEPS) - 5).abs()
    return {"distances": distances, "known": (torch.arange(4) < 3)[:, None].expand(4, _STEPS)}


_LABELS = {ClipLabels: _clip_labels, PointLabels: _point_labels, StepLabels: _step_labels}


def _random(batch: int, shape: Shape) -> Tensor:
    return torch.randn(batch, *(_STEPS if size == ANY_LENGTH else size for size in shape))


def _expect_outputs(part: Backbone | Neck, outputs: Mapping[str, Tensor], batch: int) -> None:
    actual = {name: tuple(values.shape) for name, values in outputs.items()}
    stated = {name: (batch, *shape) for name, shape in part.shapes.items()}
    sizes = (pair for name in stated for pair in zip_longest(stated[name], actual.get(name, ())))
    expect(
        set(actual) == set(stated) and all(promised in (size, ANY_LENGTH) for promised, size in sizes),
        f"`shapes` promises {stated}, but `forward` gives {actual}.",
    )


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
    if any(parameter.requires_grad for parameter in backbone.parameters()):
        _expect_gradients(backbone, torch.stack([values.square().mean() for values in outputs.values()]).sum())
    together, alone = (backbone.eval()(backbone.normalize(clips))["features"][0] for clips in (frames, frames[:1]))
    expect((together - alone).norm() <= 1e-3 * alone.norm(), "In eval mode a clip's output depends on its batch.")


def check_encoder(settings: Settings) -> None:
    encoder = MODELS.build_as(Adapter, settings, width=10)
    extractor = encoder.extractor
    json.dumps(extractor.identity())
    with tempfile.TemporaryDirectory() as folder:
        sample = next(make_clips(Path(folder), train=1, val=0).rglob("*.mp4"))
        with vidtoolbox.open_video(sample) as video:
            first, again = (np.stack(list(extractor.extract(video, np.arange(11) / 10))) for _ in range(2))
    expect(
        first.shape == (11, *extractor.step_shape),
        f"`step_shape` is {extractor.step_shape}, but 11 steps gave {first.shape}.",
    )
    expect(np.array_equal(first, again), "`extract` is cached, so it must give the same every time.")
    if encoder.augmentation is not None:
        first = pickle.loads(pickle.dumps(encoder.augmentation))(
            first.astype(np.float32), 1.1, np.random.default_rng(0)
        )
    encoded = encoder(torch.from_numpy(np.stack([first, again])).float(), torch.ones(2, 11, dtype=torch.bool))
    expect(encoded.shape == (2, 11, 10), f"`forward` gives (batch, steps, width), not {tuple(encoded.shape)}.")
    _expect_gradients(encoder, encoded.square().mean())


def check_neck(settings: Settings, shapes: Shapes = SHAPES) -> None:
    neck = MODELS.build_as(Neck, settings, shapes=shapes)
    given = {name: _random(3, shape).requires_grad_() for name, shape in shapes.items()}
    outputs = neck(given | ({"mask": torch.ones_like(given["mask"])} if "mask" in given else {}))
    _expect_outputs(neck, outputs, 3)
    _expect_gradients(neck, torch.stack([values.square().mean() for values in outputs.values()]).sum())


def check_head(settings: Settings, shapes: Shapes = SHAPES) -> None:
    """A head that learns from several kinds of labels is checked on each, with the outputs that go with it."""
    kinds = MODELS.build_as(Head, settings, shapes=shapes, num_classes=3, background=True).label_kinds()
    for kind in kinds:
        fitting = {name: shape for name, shape in shapes.items() if (ANY_LENGTH in shape) != (kind is ClipLabels)}
        _check_head_on(kind, settings, fitting if len(kinds) > 1 else shapes)


def _check_head_on(kind: type, settings: Settings, shapes: Shapes) -> None:
    head = MODELS.build_as(Head, settings, shapes=shapes, num_classes=3, background=True)
    head.balance(torch.full((4,), 0.25))
    features, labels = _random(4, head.shape), _LABELS[kind]()
    for rows in (slice(None), slice(2, 3), slice(3, 4)):
        some_labels = kind(**{name: values[rows] for name, values in labels.items()})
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
    target = torch.tensor([0, 2, 1, UNLABELLED]) if classes else torch.rand(4, 2)
    if classes:
        loss.balance(torch.tensor([0.5, 0.3, 0.2]))
    for rows in (slice(None), slice(3, 4)):
        output = torch.rand(4, 3 if classes else 2, requires_grad=True)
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
        data = data or _generated_data(task_of(cfg.model), Path(folder))
        metrics = vidtoolbox.train(cfg, data, Path(folder, "run"), device="cpu")
        expect(metrics and not metrics["failed_videos"], "Training gave no scores.")
        model = vidtoolbox.load(Path(folder, "run"), "cpu", options={"data.path": str(data)})
        return model.predict(labelled_videos(model)[0].path, min_score=0)


def _generated_data(task: Task, folder: Path) -> Path:
    long_videos = partial(make_long_videos, folder / "long", actions=2)
    makers = (partial(make_clips, folder / "clips"), long_videos, partial(long_videos, as_instants=True))
    for path in (make(train=2, val=1) for make in makers):
        if task.fits(read_annotations(path)):
            return path
    raise AssertionError(f"No generated videos have {task.labels}. Give `data`.")
