"""Streams of feature vectors: from a frozen backbone, or ready in files."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.data.frame_sampling import spread_over
from vidtoolbox.errors import VideoError, require, require_count
from vidtoolbox.models import fast
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.clip_model import build_backbone, clip_batches, describe_clips
from vidtoolbox.models.encoders.base import Encoder
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.feature_reader import stored_steps
from vidtoolbox.video.shared import Request

_MOST_CLIPS = 20  # in a batch: frames for the other streams pile up while it fills


class VectorEncoder(Encoder):
    """Standardises each channel, and projects."""

    def __init__(self, channels: int, width: int, dropout: float) -> None:
        super().__init__()
        self.step_shape = (channels,)
        self.norm: Any = nn.BatchNorm1d(channels, eps=1e-3, affine=False)
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(channels, width)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        if self.training and mask.sum() > 1:  # statistics of the real steps alone
            standard = values.masked_scatter(mask[..., None], self.norm(values[mask]).to(values.dtype))
        else:
            standard = (values - self.norm.running_mean) / (self.norm.running_var + self.norm.eps).sqrt()
        return self.project(self.dropout(standard))


@MODELS.register_module()
class ClipFeatures(VectorEncoder):
    """Any backbone, frozen: its "features" for a clip of `span` seconds, taken `every` so many seconds."""

    videos_at_once = 1
    keeps_plain_form = True  # see `_fast_backbone`

    def __init__(
        self,
        backbone: Settings,
        width: int,
        preprocessing: Settings | None = None,
        every: float = 0.5,
        span: float = 1.0,
        dropout: float = 0.3,
    ) -> None:
        require(every > 0 and span > 0, "every and span must be positive.")
        network, sizes = build_backbone(backbone, preprocessing)
        super().__init__(network.shapes["features"][0], width, dropout)
        self.backbone, self.preprocessing = network.requires_grad_(False).eval(), sizes
        self.every, self.span = every, span
        self._settings = {key: value for key, value in backbone.items() if key != "pretrained"}

    def train(self, mode: bool = True) -> "ClipFeatures":
        super().train(mode)
        self.backbone.eval()
        return self

    def init_weights(self) -> None:
        self.backbone.init_weights()

    def identity(self) -> Any:
        digest = hashlib.sha256()
        for values in self.backbone.state_dict().values():
            digest.update(values.cpu().contiguous().numpy().reshape(-1).data)
        clips = describe_clips(self.backbone, self.preprocessing)
        return {
            "backbone": self._settings,
            "weights": digest.hexdigest(),
            "every": self.every,
            "span": self.span,
            **clips,
        }

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request:
        return np.unique(self._clips(info, times)[0]), info.size_after(self.preprocessing.resize)

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        indices, repeats = self._clips(video.info, times)
        batches = clip_batches(video, indices, self.backbone, self.preprocessing, _MOST_CLIPS)
        for vector, count in zip((vector for batch in batches for vector in self._features(batch)), repeats):
            yield from [vector] * count

    def _clips(self, info: VideoInfo, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's frames, and how many steps it serves."""
        slots, repeats = np.unique((times / self.every).astype(np.int64), return_counts=True)
        spans = info.frames_at((slots[:, None] + 0.5) * self.every + np.array([-0.5, 0.5]) * self.span)
        return spread_over(spans + np.array([0, 1]), self.backbone.layout), repeats

    @cached_property
    def _fast_backbone(self) -> Backbone:
        return fast.for_inference(self.backbone)

    def _features(self, batch: Tensor) -> np.ndarray:
        with torch.inference_mode():
            clips = batch.to(self.backbone.pixel_mean.device, non_blocking=True).flatten(0, 1)
            features = self._fast_backbone(self.backbone.normalize(clips))["features"]
            return features.unflatten(0, batch.shape[:2]).mean(dim=1).float().clamp(-6e4, 6e4).cpu().numpy()


@MODELS.register_module()
class StoredFeatures(VectorEncoder):
    """Ready `.npy` features of this many `channels`, opened by the `features` reader."""

    is_cached = False

    def __init__(self, width: int, channels: int = 2048, dropout: float = 0.0) -> None:
        require_count(channels=channels)
        super().__init__(channels, width, dropout)

    def identity(self) -> Any:
        return {"channels": self.step_shape[0]}

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        if (video.info.height, video.info.width) != (1, *self.step_shape):
            raise VideoError(f"{video.path}: this model takes .npy features of (steps, {self.step_shape[0]}).")
        for first in range(0, len(times), 1024):
            yield from stored_steps(video, times[first : first + 1024])
