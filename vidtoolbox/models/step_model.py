"""What the models that encode a video once, as a sequence of steps, share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.data.step_store import StepStore, step_times
from vidtoolbox.errors import require, require_count, suggest
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.base import VideoModel
from vidtoolbox.models.encoders.base import Encoder
from vidtoolbox.models.shapes import ANY_LENGTH
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.video import VideoReader

_BATCH_STEPS = 256
Steps = dict[str, Tensor]
"""Tensors with time first."""


class StepModel(VideoModel):
    """`streams` turn a video into `rate` steps a second. Each goes through the neck and heads on its own, so that none
    can lean on another, and the heads' outputs are averaged by `stream_weights`. A backbone as a stream is frozen.
    """

    def __init__(
        self,
        heads: Mapping[str, Settings | None],
        neck: Settings,
        streams: Mapping[str, Settings | None] | None = None,
        backbone: Settings | None = None,
        stream_weights: Mapping[str, float] | None = None,
        rate: float = 10.0,
        width: int = 96,
        **model: Any,
    ) -> None:
        super().__init__(**model)
        require_count(width=width)
        require(
            isinstance(rate, int | float) and 0 < rate <= 1000, f"rate is steps a second, up to 1000, not {rate!r}."
        )
        given = {name: part for name, part in {**(streams or {}), "backbone": backbone}.items() if part is not None}
        require(given and "mask" not in given, "Give a `backbone`, or `streams`: dict(name=dict(type=...), ...).")
        self.streams = nn.ModuleDict({name: _build_encoder(settings, width) for name, settings in given.items()})
        self.stream_weights = dict(stream_weights or dict.fromkeys(given, 1.0))
        for name in self.stream_weights:
            require(name in given, f"stream_weights names {name!r}, which is no stream. {suggest(name, given)}")
        require(
            min(self.stream_weights.values()) >= 0 < sum(self.stream_weights.values()),
            "stream_weights must be positive.",
        )
        self._view_counts = {name: len(e.views(torch.zeros(1, 1, *e.step_shape))) for name, e in self.encoders.items()}
        self.rate = rate
        self._store: StepStore | None = None
        self.attach({"steps": (width, ANY_LENGTH), "mask": (1, ANY_LENGTH)}, neck, heads)

    @property
    def encoders(self) -> dict[str, Encoder]:
        return {name: encoder for name, encoder in self.streams.items() if isinstance(encoder, Encoder)}

    def init_weights(self) -> None:
        for encoder in self.encoders.values():
            encoder.init_weights()

    @property
    def store(self) -> StepStore:
        """Made on first use, when the frozen weights that its keys depend on are in place."""
        self._store = self._store or StepStore(self.encoders, self.rate, self.open)
        return self._store

    def for_inference(self) -> "StepModel":
        """What is trained here is small. A frozen backbone has its own fast twin."""
        return self.eval()

    def dataset_context(self) -> dict[str, Any]:
        return {"store": self.store, "reader": self.reader}

    def describe_input(self) -> dict[str, Any]:
        streams = {
            name: {"step_shape": encoder.step_shape, "from": encoder.identity()}
            for name, encoder in self.encoders.items()
        }
        return {"steps_per_second": self.rate, "streams": streams}

    def encode(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """(views of all streams, batch, steps, width)"""
        views = ((name, view) for name in self.encoders for view in self._views(name, inputs[name].float()))
        return torch.stack([self.encoders[name](view, inputs["mask"]) for name, view in views])

    def _views(self, name: str, values: Tensor) -> list[Tensor]:
        return [values] if self.training else self.encoders[name].views(values)

    def view_weights(self) -> list[float]:
        """Each view has an equal part of its stream's weight."""
        counts = {name: 1 if self.training else count for name, count in self._view_counts.items()}
        total = sum(self.stream_weights.values())
        return [
            self.stream_weights.get(name, 0) / total / count for name, count in counts.items() for _ in range(count)
        ]

    def features(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """With the views one after another in the batch."""
        encoded = inputs["encoded"] if "encoded" in inputs else self.encode(inputs)
        mask = inputs["mask"].to(encoded.dtype).repeat(encoded.shape[0], 1)[:, None]
        return {"steps": encoded.flatten(0, 1).transpose(1, 2) * mask, "mask": mask}

    def known(self, labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Any:
        return self.labels(**self.for_each_view(labels))

    def for_each_view(self, labels: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: torch.cat([values] * len(self.view_weights())) for name, values in labels.items()}

    def merged(self, output: Tensor) -> Tensor:
        weights = self.view_weights()
        by_view = output.unflatten(0, (len(weights), -1))
        return torch.stack([weight * by_view[number] for number, weight in enumerate(weights)]).sum(dim=0)

    def inputs(self, video: VideoReader) -> Iterator[dict[str, np.ndarray]]:
        times = step_times(video.info, self.rate)
        with closing(self.store.side_by_side(video, self.encoders)) as steps:
            for first in range(0, len(times), _BATCH_STEPS):
                batch = list(islice(steps, _BATCH_STEPS))
                video.position = int(video.info.frames_at(times[first]))
                yield {name: np.stack([step[name] for step in batch]) for name in self.encoders}

    def encoded_steps(self, batches: Iterable[dict[str, np.ndarray]]) -> Iterator[Steps]:
        """The encoders' outputs, piece by piece, equal to those of one pass over the whole video."""
        pieces = (
            {name: torch.from_numpy(values).to(self.device) for name, values in batch.items()} for batch in batches
        )
        context = max(encoder.context for encoder in self.encoders.values())
        for steps, _, own in with_context(pieces, _BATCH_STEPS, context):
            inputs = {name: values[None] for name, values in steps.items()}
            mask = torch.ones(next(iter(inputs.values())).shape[:2], dtype=torch.bool, device=self.device)
            yield {"encoded": self.encode({**inputs, "mask": mask})[:, 0, own].transpose(0, 1)}

    def fields_of(self, steps: Steps) -> dict[str, Tensor]:
        """The heads' fields for one encoded stretch, without the batch."""
        encoded = steps["encoded"].transpose(0, 1)[:, None]
        mask = torch.ones(encoded.shape[1:3], dtype=torch.bool, device=self.device)
        return {name: values[0] for name, values in self({"encoded": encoded, "mask": mask}).items()}


def _build_encoder(settings: Settings, width: int) -> Encoder:
    if isinstance(settings, Mapping) and Backbone in getattr(MODELS.get(str(settings.get("type"))), "__mro__", ()):
        settings = {"type": "ClipFeatures", "backbone": settings}
    return MODELS.build_as(Encoder, settings, width=width)


def with_context(pieces: Iterable[Steps], size: int, context: int) -> Iterator[tuple[Steps, int, slice]]:
    """Recut pieces into stretches of `size` steps with `context` on either side.

    Yields each with the number of its first step, and the slice of it that is not context.
    """
    held: Steps = {}
    first = lead = count = 0
    for piece in pieces:
        held = {name: torch.cat([held[name], values]) if held else values for name, values in piece.items()}
        count = len(next(iter(held.values())))
        while count > lead + size + context:
            yield (
                {name: values[: lead + size + context] for name, values in held.items()},
                first,
                slice(lead, lead + size),
            )
            dropped = max(lead + size - context, 0)
            held = {name: values[dropped:] for name, values in held.items()}
            first, lead, count = first + dropped, lead + size - dropped, count - dropped
    yield held, first, slice(lead, count)
