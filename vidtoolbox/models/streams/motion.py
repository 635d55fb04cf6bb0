"""The motion stream: optical flow that is blind to the scene, and a small network on it."""

from collections.abc import Mapping
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.data.map_jitter import FlowJitter
from vidtoolbox.features import FlowExtractor
from vidtoolbox.models.streams.maps import MapEncoder
from vidtoolbox.registry import MODELS

_PEAK_STEPS = 9
_SLOW = 0.04  # short sides a second: about the speed where motion stands out from noise


@MODELS.register_module()
class MotionEncoder(MapEncoder):
    """Flow over `gap` seconds on frames of about `pixels` pixels, as `grid` x `grid` maps in short sides a second.

    `quick` flow takes under a third of the time. `zoom`, `noise` and `mirror` are its augmentation.
    """

    context = _PEAK_STEPS // 2 + 1
    auto_settings: ClassVar[Mapping[str, str]] = {"gap": "flow_gap", "mirror": "mirroring"}

    def __init__(
        self,
        width: int,
        gap: float = 0.1,
        pixels: int = 120 * 160,
        grid: int = 32,
        channels: int = 16,
        zoom: float = 0.5,
        noise: float = 0.1,
        mirror: bool = True,
        quick: bool = False,
    ) -> None:
        super().__init__(12, channels, width)
        self.extractor = FlowExtractor(gap, pixels, grid, quick)
        self.mirror, self.augmentation = mirror, FlowJitter(zoom, noise, mirror)

    def views(self, values: Tensor) -> list[Tensor]:
        mirrored = torch.cat([-values[:, :, :1], values[:, :, 1:]], dim=2).flip(4)
        return [values, mirrored] if self.mirror else [values]

    def pictures(self, values: np.ndarray) -> np.ndarray:
        """The hue is the direction, and the brightness the speed."""
        across, down = values[:, 0], values[:, 1]
        speed = np.log1p(np.hypot(across, down) / _SLOW)
        hue = np.arctan2(down, across) % (2 * np.pi) * (90 / np.pi)
        hsv = np.stack([hue, np.full_like(hue, 255), 255 * speed / max(speed.max(), 1)], axis=3).astype(np.uint8)
        return np.stack([cv2.cvtColor(step, cv2.COLOR_HSV2RGB) for step in hsv])

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        # A floor, and not a small sum, which ONNX's optimiser would take for zero and remove.
        speed = (values[:, :, :1].square() + values[:, :, 1:].square()).clamp(min=1e-12).sqrt()
        peak = F.avg_pool1d(speed.flatten(2).amax(dim=2)[:, None], _PEAK_STEPS, 1, _PEAK_STEPS // 2)[:, 0]
        # Two scales: how fast things move, compressed; and the pattern of motion, whatever its size.
        scaled = [values * (torch.log1p(speed / _SLOW) / speed), values * (3 / (peak + _SLOW))[..., None, None, None]]
        padded = F.pad(torch.cat(scaled, dim=2), (0, 0, 0, 0, 0, 0, 1, 1))
        if self.training:  # a view: (batch, steps, grid, grid, a step and both its neighbours, 4)
            return self.embed(padded.unfold(1, 3, 1).permute(0, 1, 3, 4, 5, 2), mask)
        threes = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=2)  # plain slices, for the export
        return self.embed(threes.permute(0, 1, 3, 4, 2), mask)
