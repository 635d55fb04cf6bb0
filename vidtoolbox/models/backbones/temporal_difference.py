"""TDN's temporal modules. Their input holds the segments in the batch: (clips * segments, C, H, W)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.models.backbones.resnet import ConvNorm, Stage

FUSIONS = ("add", "gate")


def upsample_to(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[-2:], mode="nearest")


class ShortTermMotion(nn.Module):
    """S-TDM: the differences between a segment's frames, through a stem and a stage of their own."""

    weights: Tensor

    def __init__(self, depth: int, width: int, frames: int, fusion: str, weights: tuple[float, float]) -> None:
        super().__init__()
        self.fusion = fusion
        self.stem = ConvNorm(3 * (frames - 1), width, 7, stride=2, relu=True)
        self.stage = Stage(depth, width, 1)
        # Saved with the weights, so that testing with another segment count leaves them as they were trained.
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float32).view(2))

    def forward(self, segments: Tensor) -> tuple[Tensor, Tensor]:
        """(N, frames, H, W, 3) to the motion terms that join the RGB path after its stem and its first stage."""
        # Pooling and differences commute. Halving the rows first, as whole rows, leaves half to do at each later step.
        height = segments.shape[2] // 2 * 2
        rows = segments[:, :, 0:height:2] + segments[:, :, 1:height:2]
        stacked = (rows[:, 1:] - rows[:, :-1]).permute(0, 2, 3, 1, 4).flatten(3).permute(0, 3, 1, 2)
        differences = F.avg_pool2d(stacked, (1, 2)) / 2
        early = F.max_pool2d(self.stem(differences), 3, 2, 1)
        return early, self.stage(early)

    def fuse(self, x: Tensor, motion: Tensor) -> Tensor:
        if self.fusion == "gate":
            return x * upsample_to(motion.sigmoid() + 0.5, x)
        return torch.addcmul(upsample_to(motion * self.weights[1], x), x, self.weights[0])


class LongTermMotion(nn.Module):
    """L-TDM: the differences between neighbouring segments, at three scales, steer the features."""

    def __init__(self, channels: int, segments: int, fusion: str) -> None:
        super().__init__()
        self.segments, self.fusion = segments, fusion
        narrow = max(channels // 16, 1)
        self.squeeze = ConvNorm(channels, narrow, 1)
        self.align = nn.Conv2d(narrow, narrow, 3, padding=1, groups=narrow, bias=False)
        self.coarse = ConvNorm(narrow, narrow, 3)
        self.fine = ConvNorm(narrow, narrow, 3)
        self.expand = ConvNorm(narrow, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        # One call for each direction: in training, each has its own BatchNorm statistics.
        ahead, behind = (self.expand(self.multi_scale(difference)) for difference in self.differences(x))
        if self.fusion == "add":
            return x + (ahead + behind) / 2
        return x * (ahead.sigmoid() + behind.sigmoid()).add_(1).mul_(0.5)  # x + x * mean(sigmoid - 0.5)

    def differences(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """To the next segment and to the previous one; zero where there is none."""
        narrow = self.squeeze(x)
        here, aligned = (t.permute(0, 2, 3, 1).unflatten(0, (-1, self.segments)) for t in (narrow, self.align(narrow)))
        none = torch.zeros_like(here[:, :1])
        ahead = torch.cat([aligned[:, 1:] - here[:, :-1], none], dim=1)
        behind = torch.cat([none, aligned[:, :-1] - here[:, 1:]], dim=1)
        return ahead.flatten(0, 1).permute(0, 3, 1, 2), behind.flatten(0, 1).permute(0, 3, 1, 2)

    def multi_scale(self, difference: Tensor) -> Tensor:
        pooled = F.avg_pool2d(difference, [min(side, 2) for side in difference.shape[-2:]])
        return (difference + upsample_to(self.coarse(pooled), difference) + self.fine(difference)) / 3


class TemporalConv(nn.Module):
    """A depthwise convolution over the segments, which starts as a shift of a quarter of the channels."""

    def __init__(self, channels: int, segments: int) -> None:
        super().__init__()
        self.segments = segments
        taps, fold = torch.zeros(channels, 1, 3), channels // 8
        taps[:fold, 0, 2] = taps[fold : 2 * fold, 0, 0] = taps[2 * fold :, 0, 1] = 1
        self.weight = nn.Parameter(taps)

    def forward(self, x: Tensor) -> Tensor:
        channels, height, width = x.shape[1:]
        # With channels last, (clips, C, segments, H * W) is a view, so nothing is copied.
        by_time = x.permute(0, 2, 3, 1).reshape(-1, self.segments, height * width, channels).permute(0, 3, 1, 2)
        mixed = F.conv2d(by_time, self.weight[..., None], padding=(1, 0), groups=channels)
        return mixed.permute(0, 2, 3, 1).reshape(-1, height, width, channels).permute(0, 3, 1, 2)
