"""Streams of feature vectors: from a frozen backbone, or ready in files."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.features import Extractor, ReadyFeatures
from vidtoolbox.features.backbone import BackboneExtractor
from vidtoolbox.feeds.base import features_name
from vidtoolbox.models import fast
from vidtoolbox.models.building import build_backbone
from vidtoolbox.models.streams.base import Adapter, ExportInputs
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.video import VideoReader


class VectorAdapter(Adapter):
    """Standardises each channel, and projects."""

    def __init__(self, extractor: Extractor, width: int, dropout: float) -> None:
        super().__init__()
        self.extractor = extractor
        (channels,) = extractor.step_shape
        self.norm: Any = nn.BatchNorm1d(channels, eps=1e-3, affine=False)
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(channels, width)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        if self.training and mask.sum() > 1:  # statistics of the real steps alone
            standard = values.masked_scatter(mask[..., None], self.norm(values[mask]).to(values.dtype))
        else:
            standard = (values - self.norm.running_mean) / (self.norm.running_var + self.norm.eps).sqrt()
        return self.project(self.dropout(standard))


class BackboneStream(Adapter):
    """What the streams on a frozen backbone share."""

    extractor: BackboneExtractor
    keeps_plain_form = True  # its extractor makes the backbone's fast twin

    def hold_backbone(self) -> None:
        """Make the extractor's backbone a part of this module, so that it is saved and moved with it."""
        self.backbone = self.extractor.backbone.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "BackboneStream":
        super().train(mode)
        self.backbone.eval()
        return self

    def init_weights(self) -> None:
        self.backbone.init_weights()

    def export_inputs(self, name: str, video: VideoReader, times: np.ndarray) -> ExportInputs:
        """The backbone is part of the graph, which takes its clips, and the clip that serves each step."""
        indices, repeats = self.extractor.clips(video.info, times)
        clips = torch.cat([torch.as_tensor(batch) for batch in self.extractor.batches(video, indices)])[:, -1]
        return {
            name: (clips[None], {0: "batch", 1: f"{name}_clips"}),
            f"{name}_clip_of_step": (torch.from_numpy(np.repeat(np.arange(len(clips)), repeats)), {0: "steps"}),
        }

    def exported_values(self, name: str, inputs: Mapping[str, Tensor]) -> Tensor:
        features = self._of_clips(inputs[name]) if name in inputs else inputs[features_name(name)]
        return features[:, inputs[f"{name}_clip_of_step"]]

    def export_stage(self) -> nn.Module:
        return _Stage(self)

    def _of_clips(self, clips: Tensor) -> Tensor:
        return self.extractor.run(self.backbone, clips.flatten(0, 1)).unflatten(0, clips.shape[:2])


class _Stage(nn.Module):
    def __init__(self, stream: BackboneStream) -> None:
        super().__init__()
        self.stream = stream

    def forward(self, clips: Tensor) -> Tensor:
        return self.stream._of_clips(clips)


def backbone_extractor(
    backbone: Settings,
    preprocessing: Settings | None,
    every: float | None,
    span: float,
    zoom: float,
    mirror: bool = False,
) -> BackboneExtractor:
    settings = {key: value for key, value in backbone.items() if key not in ("pretrained", "embed")}
    built = build_backbone(backbone, preprocessing)
    return BackboneExtractor(*built, every, span, zoom, settings, fast.for_inference, mirror)


@MODELS.register_module()
class ClipFeatures(BackboneStream, VectorAdapter):
    """Any backbone, frozen: its "features" for a clip of `span` seconds, taken `every` so many seconds.

    A `zoom` above 1 crops each clip to what moves in it, enlarging it at most that much.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {"zoom": "subject_zoom"}

    def __init__(
        self,
        backbone: Settings,
        width: int,
        preprocessing: Settings | None = None,
        every: float | None = 0.5,
        span: float = 1.0,
        dropout: float = 0.3,
        zoom: float = 1.0,
    ) -> None:
        super().__init__(backbone_extractor(backbone, preprocessing, every, span, zoom), width, dropout)
        self.hold_backbone()


@MODELS.register_module()
class StoredFeatures(VectorAdapter):
    """Ready `.npy` features of this many `channels`, opened by the `features` reader."""

    def __init__(self, width: int, channels: int = 2048, dropout: float = 0.0) -> None:
        super().__init__(ReadyFeatures(channels), width, dropout)

    def export_inputs(self, name: str, video: VideoReader, times: np.ndarray) -> ExportInputs:
        """No video gives these, so they are drawn like those of training, with zeros for the last third."""
        noise = torch.randn(1, len(times), *self.extractor.step_shape, generator=torch.Generator().manual_seed(0))
        values = self.norm.running_mean + noise * self.norm.running_var.sqrt()
        values[:, 2 * len(times) // 3 :] = 0
        return {name: (values, {0: "batch", 1: "steps"})}
