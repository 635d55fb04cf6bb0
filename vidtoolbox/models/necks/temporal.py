"""Necks over time. They read "steps" (C, time) and "mask" (1, time), and keep padding at zero."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.errors import require_count
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.shapes import ANY_LENGTH, Shapes, shape_of
from vidtoolbox.registry import MODELS


class StepConv(nn.Module):
    """A convolution over three steps, LayerNorm and ReLU."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.norm(self.conv(x).transpose(1, 2)).transpose(1, 2).relu() * mask


@MODELS.register_module()
class TemporalPooling(Neck):
    """Dilated convolutions, then the mean and the maximum over time, as "features"."""

    def __init__(self, shapes: Shapes, layers: int = 3) -> None:
        super().__init__()
        require_count(layers=layers)
        width = shape_of("steps", shapes, self, dimensions=2)[0]
        self.layers = nn.ModuleList(StepConv(width, 2**number) for number in range(layers))
        self.shapes = {"features": (2 * width,)}

    def forward(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        x, mask = outputs["steps"], outputs["mask"]
        for layer in self.layers:
            x = layer(x, mask)
        return {"features": torch.cat([x.sum(dim=2) / mask.sum(dim=2), x.amax(dim=2)], dim=1)}


@MODELS.register_module()
class DilatedSteps(Neck):
    """Residual convolutions whose reach doubles with each of the `layers`. They keep every step, as "steps"."""

    auto_settings: ClassVar[Mapping[str, str]] = {"layers": "dilated_layers"}

    def __init__(self, shapes: Shapes, layers: int = 6, dropout: float = 0.1) -> None:
        super().__init__()
        require_count(layers=layers)
        width = shape_of("steps", shapes, self, dimensions=2)[0]
        self.stem, self.dropout = StepConv(width), nn.Dropout(dropout)
        self.layers = nn.ModuleList(StepConv(width, 2**number) for number in range(layers))
        self.last = StepConv(width)
        self.context = 2**layers + 1  # steps to either side that can change a step
        self.shapes = {"steps": (width, ANY_LENGTH)}

    def forward(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        mask = outputs["mask"]
        x = self.stem(outputs["steps"], mask)
        for layer in self.layers:
            x = x + self.dropout(layer(x, mask))
        return {"steps": self.last(x, mask)}


@MODELS.register_module()
class TemporalPyramid(Neck):
    """TemporalMaxer's pyramid: `levels` rates, each max-pooled from the one before, under two towers that all share.

    "class_tower" and "boundary_tower" hold the points of all levels, and "points" their time, stride and validity.
    `level_convs` adds a residual convolution to each level, for encoders whose steps see only a moment.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {"levels": "pyramid_levels"}

    def __init__(
        self, shapes: Shapes, levels: int = 6, tower_layers: int = 2, level_convs: bool = False, dropout: float = 0.0
    ) -> None:
        super().__init__()
        require_count(levels=levels, tower_layers=tower_layers)
        width = shape_of("steps", shapes, self, dimensions=2)[0]
        self.levels, self.dropout = levels, nn.Dropout(dropout)
        self.stem = nn.ModuleList(StepConv(width) for _ in range(2))
        self.level_convs = nn.ModuleList(StepConv(width) for _ in range(levels - 1 if level_convs else 0))
        self.towers = nn.ModuleDict(
            {
                name: nn.ModuleList(StepConv(width) for _ in range(tower_layers))
                for name in ("class_tower", "boundary_tower")
            }
        )
        self.stride = 2 ** (levels - 1)
        self.context = self.stride * (tower_layers + 4)  # steps to either side that can change a point
        self.shapes = {**dict.fromkeys(self.towers, (width, ANY_LENGTH)), "points": (3, ANY_LENGTH)}

    def forward(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        x, mask = outputs["steps"], outputs["mask"]
        for layer in self.stem:
            x = layer(x, mask)
        levels, points = [], []
        for level in range(self.levels):
            if level:
                x, mask = (_halve(values) for values in (x, mask))
                x = x + self.level_convs[level - 1](x, mask) if self.level_convs else x
            stride = torch.full_like(mask, 2**level, dtype=torch.float32)
            times = stride.cumsum(dim=2) - stride / 2
            # An empty point after each level lets the towers run on all levels at once.
            levels.append(F.pad(x, (0, 1)))
            points.append(F.pad(torch.cat([times, stride, mask.float()], dim=1), (0, 1)))
        joined, table = self.dropout(torch.cat(levels, dim=2)), torch.cat(points, dim=2)
        made = {"points": table}
        for name, tower in self.towers.items():
            x = joined
            for layer in tower.children():
                x = layer(x, table[:, 2:])
            made[name] = x
        return made


def _halve(x: Tensor) -> Tensor:
    """The greater of each two steps. ReLU has left x no lower than the padding. max_pool1d exports one length only."""
    return F.max_pool2d(F.pad(x, (0, 1))[:, :, None], (1, 2))[:, :, 0]
