"""The front ends that run a backbone on clips of frames."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data import FrameSampler, SlidingWindows
from vidtoolbox.errors import require
from vidtoolbox.features.backbone import BackboneExtractor, clip_batches, describe_clips
from vidtoolbox.features.clip_stream import spread_over
from vidtoolbox.models import fast
from vidtoolbox.models.building import build_backbone
from vidtoolbox.models.front_ends.base import FrontEnd, Piece
from vidtoolbox.models.heads.base import ClipLabels
from vidtoolbox.models.streams.base import ExportInputs
from vidtoolbox.registry import FRAME_SAMPLERS, MODELS, Settings, construct
from vidtoolbox.runtime.device import to_device
from vidtoolbox.video import VideoInfo, VideoReader


class Clips(FrontEnd):
    """A subclass says which clips a video gives, in prediction and by its `dataset_name` in training."""

    dataset_name: ClassVar[str]

    def __init__(
        self, backbone: Settings, preprocessing: Settings | None = None, reader: str | Settings = "pyav"
    ) -> None:
        super().__init__()
        self.backbone, self.preprocessing = build_backbone(backbone, preprocessing)
        self.shapes, self.reader = self.backbone.shapes, reader

    @abstractmethod
    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's (N, frames) indices, and the (N, 2) span of frames that it stands for."""

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        return self.backbone(self.backbone.normalize(to_device(inputs, self.backbone.pixel_mean.device)))

    def init_weights(self) -> None:
        self.backbone.init_weights()

    def describe(self) -> dict[str, Any]:
        return describe_clips(self.backbone, self.preprocessing)

    def backbone_extractors(self) -> dict[str, BackboneExtractor]:
        extractor = BackboneExtractor(self.backbone, self.preprocessing, None, 1.0, make_fast=fast.for_inference)
        return {"backbone": extractor}

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        require(labels is ClipLabels, f"{type(self).__name__} gives ClipLabels, not {labels.__name__}.")
        context = {"preprocessing": self.preprocessing, "reader": self.reader, "layout": self.backbone.layout}
        return self.dataset_name, context

    def pictures(self, sample: np.ndarray) -> dict[str, np.ndarray]:
        return {"frames": sample}

    def batches(self, video: VideoReader, since: float = 0.0, until: float = math.inf) -> Iterator[Piece]:
        indices, spans = self.clips(video.info, since, until)
        first = 0
        for batch in clip_batches(video, indices, self.backbone, self.preprocessing):  # (clips, crops, frames, ...)
            frames = spans[first : first + len(batch)]
            first += len(batch)
            yield Piece(batch.flatten(0, 1), video.info.edges[frames], frames[:, 1] - frames[:, 0], batch.shape[1])

    def frame_sizes(self, info: VideoInfo) -> set[tuple[int, int]]:
        return {info.size_after(self.preprocessing.resize)}

    def export_inputs(self, video: VideoReader, steps: int) -> ExportInputs:
        indices = self.clips(video.info, 0, math.inf)[0][:1]
        clips = torch.cat(list(clip_batches(video, indices, self.backbone, self.preprocessing)))[:, -1]
        return {"frames": (clips, {0: "batch"})}

    def from_export_inputs(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return inputs["frames"]


@MODELS.register_module()
class SampledClips(Clips):
    """The clips that a frame sampler takes from the whole video."""

    dataset_name = "ClipDataset"

    def __init__(self, sampling: Settings | None = None, **clips: Any) -> None:
        super().__init__(**clips)
        sampling = sampling or {"type": "SegmentSampling"}
        self.sampling = FRAME_SAMPLERS.build_as(FrameSampler, sampling, layout=self.backbone.layout)

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        name, context = super().dataset(labels)
        return name, {**context, "sampling": self.sampling}

    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        indices = self.sampling.test(len(info))
        return indices, np.tile([0, len(info)], (len(indices), 1))


@MODELS.register_module()
class WindowClips(Clips):
    """A clip spread over each sliding window. A window is settled once it has ended."""

    dataset_name = "WindowDataset"
    look_ahead = 0.0

    def __init__(self, windows: Settings | None = None, **clips: Any) -> None:
        super().__init__(**clips)
        self.windows = construct(SlidingWindows, windows or {}, "model.windows")

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        name, context = super().dataset(labels)
        return name, {**context, "windows": self.windows}

    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        spans = self.windows.over(len(info), int(np.searchsorted(info.edges, since)))
        spans = spans[info.edges[spans[:, 1]] < until]
        return spread_over(spans, self.backbone.layout).astype(np.int32), spans

    def first_frame_needed(self, info: VideoInfo, since: float) -> int:
        return int(np.searchsorted(info.edges, since)) - max(self.windows.lengths)
