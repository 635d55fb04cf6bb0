"""What the models that run their backbone on clips of frames share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data import Preprocessing
from vidtoolbox.data.clip_stream import stream_clips
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.base import VideoModel
from vidtoolbox.registry import MODELS, Settings, construct, parameters
from vidtoolbox.video import VideoReader

_BATCH_PIXELS = {"cpu": 1_700_000, "cuda": 16_000_000}


def build_backbone(backbone: Settings, preprocessing: Settings | None) -> tuple[Backbone, Preprocessing]:
    """Without `preprocessing`, frames get the size that the backbone has by default."""
    if preprocessing is None and isinstance(backbone, Mapping) and "type" in backbone:
        default = getattr(parameters(MODELS.find(backbone["type"])).get("crop_size"), "default", None)
        crop = backbone.get("crop_size", default if isinstance(default, int) else 224)
        preprocessing = {"resize": crop * 8 // 7, "crop": crop}
    sizes = construct(Preprocessing, preprocessing or {}, "model.preprocessing")
    return MODELS.build_as(Backbone, backbone, crop_size=sizes.crop), sizes


def clip_batches(
    video: VideoReader, indices: np.ndarray, backbone: Backbone, preprocessing: Preprocessing, most: int = 4096
) -> Iterator[Tensor]:
    """The clips with these (N, frames) `indices`, in the batches that suit the backbone's device."""
    device = backbone.pixel_mean.device
    pixels = backbone.layout.frames * preprocessing.crop**2 * preprocessing.crops
    size = max(_BATCH_PIXELS.get(device.type, _BATCH_PIXELS["cpu"]) // pixels, 1)
    allocate = partial(torch.empty, dtype=torch.uint8, pin_memory=device.type == "cuda")  # then copies need no waiting
    return stream_clips(video, indices, preprocessing, min(size, most), allocate)


def describe_clips(backbone: Backbone, preprocessing: Preprocessing) -> dict[str, Any]:
    pixels = {"colours": "RGB", "pixel_mean": backbone.pixel_mean.tolist(), "pixel_std": backbone.pixel_std.tolist()}
    return {**asdict(preprocessing), **asdict(backbone.layout), **pixels}


class ClipModel(VideoModel):
    backbone: Backbone

    def __init__(
        self,
        backbone: Settings,
        heads: Mapping[str, Settings | None],
        neck: Settings | None = None,
        preprocessing: Settings | None = None,
        **model: Any,
    ) -> None:
        super().__init__(**model)
        self.backbone, self.preprocessing = build_backbone(backbone, preprocessing)
        self.attach(self.backbone.shapes, neck, heads)

    def features(self, inputs: Tensor) -> dict[str, Tensor]:
        return self.backbone(self.backbone.normalize(inputs))

    def dataset_context(self) -> dict[str, Any]:
        return {"preprocessing": self.preprocessing, "reader": self.reader, "layout": self.backbone.layout}

    def describe_input(self) -> dict[str, Any]:
        return describe_clips(self.backbone, self.preprocessing)

    def clip_fields(self, clips: Tensor) -> dict[str, Tensor]:
        """The heads' fields for uint8 (clips, frames, height, width, 3)."""
        return self(clips)

    def fields_by_clip(self, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        """The fields of every clip in batches of (clips, crops, frames, height, width, 3), averaged over its crops."""
        pieces: dict[str, list[Tensor]] = {}
        for batch in batches:
            fields = self.clip_fields(batch.to(self.device, non_blocking=True).flatten(0, 1))
            for name, values in fields.items():
                pieces.setdefault(name, []).append(values.unflatten(0, batch.shape[:2]).mean(dim=1))
                if len(pieces[name]) == 64:  # many small lasting tensors would fragment the heap
                    pieces[name] = [torch.cat(pieces[name])]
        return {name: torch.cat(values) for name, values in pieces.items()}
