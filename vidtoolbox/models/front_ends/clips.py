"""The front ends that run a backbone on clips of frames."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data import FrameSampler, SlidingWindows
from vidtoolbox.errors import require
from vidtoolbox.features.backbone import BackboneExtractor, clip_batches, describe_clips
from vidtoolbox.feeds.clips import ClipFeed, SampledFeed, WindowFeed
from vidtoolbox.models import fast
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.building import build_backbone
from vidtoolbox.models.front_ends.base import FrontEnd, some_rows
from vidtoolbox.models.heads.base import ClipLabels
from vidtoolbox.models.streams.base import ExportInputs
from vidtoolbox.registry import FRAME_SAMPLERS, MODELS, Settings, construct
from vidtoolbox.runtime.device import to_device
from vidtoolbox.video import VideoReader


class Clips(FrontEnd, ClipFeed):
    """A subclass says which clips a video gives, in prediction and by its `dataset_name` in training."""

    dataset_name: ClassVar[str]

    def __init__(
        self, backbone: Settings, preprocessing: Settings | None = None, reader: str | Settings = "pyav"
    ) -> None:
        super().__init__()
        self.backbone, self.preprocessing = build_backbone(backbone, preprocessing)
        self.shapes, self.layout, self.reader = self.backbone.shapes, self.backbone.layout, reader

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        return self.backbone(self.backbone.normalize(to_device(inputs, self.backbone.pixel_mean.device)))

    def init_weights(self) -> None:
        self.backbone.init_weights()

    def describe(self) -> dict[str, Any]:
        return describe_clips(self.backbone, self.preprocessing)

    def backbone_extractors(self) -> dict[str, BackboneExtractor]:
        extractor = BackboneExtractor(self.backbone, self.preprocessing, None, 1.0, make_fast=fast.for_inference)
        return {"backbone": extractor}

    def sample_clips(self, video: VideoReader, count: int) -> Iterator[tuple[Backbone, Tensor]]:
        for batch in self.decoded(video, some_rows(self.clips(video.info, 0, math.inf)[0], count)):
            yield self.backbone, batch[:, -1]

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        require(labels is ClipLabels, f"{type(self).__name__} gives ClipLabels, not {labels.__name__}.")
        context = {"preprocessing": self.preprocessing, "reader": self.reader, "layout": self.backbone.layout}
        return self.dataset_name, context

    def pictures(self, sample: np.ndarray) -> dict[str, np.ndarray]:
        return {"frames": sample}

    def decoded(self, video: VideoReader, indices: np.ndarray) -> Iterator[Tensor]:
        return clip_batches(video, indices, self.backbone, self.preprocessing)

    def export_inputs(self, video: VideoReader, steps: int) -> ExportInputs:
        indices = self.clips(video.info, 0, math.inf)[0][:1]
        clips = torch.cat(list(self.decoded(video, indices)))[:, -1]
        return {"frames": (clips, {0: "batch"})}

    def from_export_inputs(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return inputs["frames"]


@MODELS.register_module()
class SampledClips(Clips, SampledFeed):
    """The clips that a frame sampler takes from the whole video."""

    dataset_name = "ClipDataset"

    def __init__(self, sampling: Settings | None = None, **clips: Any) -> None:
        super().__init__(**clips)
        self._sampling = dict(sampling or {"type": "SegmentSampling"})
        self.sampling = FRAME_SAMPLERS.build_as(FrameSampler, self._sampling, layout=self.layout)

    def portable(self) -> dict[str, Any]:
        return {"type": "sampled", "clips": self.describe(), "sampling": self._sampling}

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        name, context = super().dataset(labels)
        return name, {**context, "sampling": self.sampling}


@MODELS.register_module()
class WindowClips(Clips, WindowFeed):
    """A clip spread over each sliding window."""

    dataset_name = "WindowDataset"

    def __init__(self, windows: Settings | None = None, **clips: Any) -> None:
        super().__init__(**clips)
        self.windows = construct(SlidingWindows, windows or {}, "model.windows")

    def portable(self) -> dict[str, Any]:
        return {"type": "windows", "clips": self.describe(), "windows": asdict(self.windows)}

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        name, context = super().dataset(labels)
        return name, {**context, "windows": self.windows}
