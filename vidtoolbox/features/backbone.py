"""What a frozen backbone makes of short clips."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.features.clip_stream import stream_clips
from vidtoolbox.features.clips import MOST_CLIPS, ClipExtractor, batch_size
from vidtoolbox.features.preprocessing import Preprocessing
from vidtoolbox.runtime.device import to_device
from vidtoolbox.video import VideoReader

Backbone = Any
"""One of `vidtoolbox.models.Backbone`, which lies in a later layer."""


def clip_batches(
    video: VideoReader, indices: np.ndarray, backbone: Backbone, preprocessing: Preprocessing, most: int = 4096
) -> Iterator[Tensor]:
    """The clips with these (N, frames) `indices`, in the batches that suit the backbone's device."""
    device = backbone.pixel_mean.device
    size = batch_size(backbone.layout, preprocessing, device.type)
    allocate = partial(torch.empty, dtype=torch.uint8, pin_memory=device.type == "cuda")  # then copies need no waiting
    return stream_clips(video, indices, preprocessing, min(size, most), allocate)


def describe_clips(backbone: Backbone, preprocessing: Preprocessing) -> dict[str, Any]:
    pixels = {"colours": "RGB", "pixel_mean": backbone.pixel_mean.tolist(), "pixel_std": backbone.pixel_std.tolist()}
    return {**asdict(preprocessing), **asdict(backbone.layout), **pixels}


class BackboneExtractor(ClipExtractor):
    """A backbone's "features". `settings` are those that it was built from. `make_fast` gives a quicker form of it.

    With `mirror`, they are the mean of those of each clip and of its mirror image.
    """

    def __init__(
        self,
        backbone: Backbone,
        preprocessing: Preprocessing,
        every: float | None,
        span: float,
        zoom: float = 1.0,
        settings: Any = None,
        make_fast: Callable[[Backbone], Backbone] | None = None,
        mirror: bool = False,
    ) -> None:
        super().__init__(backbone.layout, preprocessing, every, span, zoom)
        self.backbone, self.step_shape = backbone, backbone.shapes["features"]
        self._settings, self._make_fast, self.mirror = settings, make_fast, mirror

    def paced(self, every: float, span: float | None = None) -> "BackboneExtractor":
        """The same extractor, with its clips at other times."""
        same = self.zoom, self._settings, self._make_fast, self.mirror
        return BackboneExtractor(self.backbone, self.preprocessing, every, span or self.span, *same)

    def identity(self) -> Any:
        clips = {"every": self.every, "span": self.span, "zoom": self.zoom} | ({"mirror": True} if self.mirror else {})
        pixels = describe_clips(self.backbone, self.preprocessing)
        numbers = {} if self.backbone.precision == "auto" else {"precision": self.backbone.precision}
        return {"backbone": self._settings, "weights": self.backbone.identity(), **clips, **pixels, **numbers}

    def portable(self) -> dict[str, Any]:
        times = {"every": self.every, "span": self.span, "zoom": self.zoom}
        clips = describe_clips(self.backbone, self.preprocessing)
        return {"type": "clips", "clips": clips, "channels": self.step_shape[0], **times}

    def _decoded(self, video: VideoReader, indices: np.ndarray) -> Iterator[Tensor]:
        return clip_batches(video, indices, self.backbone, self._read_at, MOST_CLIPS)

    @cached_property
    def _fast_backbone(self) -> Backbone:
        return self._make_fast(self.backbone) if self._make_fast else self.backbone

    def run(self, backbone: Backbone, clips: Tensor) -> Tensor:
        """Its backbone, or a twin of that, on uint8 (clips, frames, height, width, 3)."""
        views = [clips, clips.flip(3)] if self.mirror else [clips]
        return torch.stack([backbone(backbone.normalize(view))["features"] for view in views]).mean(dim=0)

    def _features(self, batch: Tensor | np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            clips = to_device(torch.as_tensor(batch), self.backbone.pixel_mean.device).flatten(0, 1)
            features = self.run(self._fast_backbone, clips)
            return features.unflatten(0, batch.shape[:2]).mean(dim=1).float().clamp(-6e4, 6e4).cpu().numpy()
