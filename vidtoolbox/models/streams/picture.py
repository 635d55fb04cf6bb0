"""The picture stream, which also sees what holds still: where a hand, a tool or an animal is."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.data.map_jitter import PictureJitter
from vidtoolbox.features import PictureExtractor
from vidtoolbox.models.streams.maps import MapEncoder
from vidtoolbox.registry import MODELS

_CHANGE_GAIN = 3  # which brings the changes to about the size of the picture's own values


@MODELS.register_module()
class PictureEncoder(MapEncoder):
    """A grey picture of `grid` x `grid` pixels, with its changes from the step before and to the next.

    It learns the scene too, so it suits a camera that films one kind of place. `zoom`, `shadows` and `mirror` are its
    augmentation.
    """

    context = 1
    auto_settings: ClassVar[Mapping[str, str]] = {"mirror": "same_mirroring"}

    def __init__(
        self,
        width: int,
        grid: int = 32,
        channels: int = 16,
        zoom: float = 0.3,
        shadows: float = 0.4,
        mirror: bool = True,
    ) -> None:
        super().__init__(3, channels, width)
        self.extractor = PictureExtractor(grid)
        self.mirror, self.augmentation = mirror, PictureJitter(zoom, shadows, mirror)

    def views(self, values: Tensor) -> list[Tensor]:
        return [values, values.flip(4)] if self.mirror else [values]

    def pictures(self, values: np.ndarray) -> np.ndarray:
        return (128 + 48 * values[:, 0, :, :, None]).clip(0, 255).astype(np.uint8).repeat(3, axis=3)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        greys, real = F.pad(values[:, :, 0], (0, 0, 0, 0, 1, 1)), F.pad(mask.to(values.dtype), (1, 1))
        changes = (greys[:, 1:] - greys[:, :-1]) * (_CHANGE_GAIN * real[:, 1:] * real[:, :-1])[..., None, None]
        return self.embed(torch.stack([values[:, :, 0], changes[:, :-1], changes[:, 1:]], dim=4), mask)
