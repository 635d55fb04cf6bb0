"""Rewrites that hold in eval mode, on any device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from vidtoolbox.models.fast.training import as_maps, as_volume


def folded(conv: Any, norm: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias of a convolution with its BatchNorm, if it has one, taken in."""
    weight, bias = conv.weight, conv.bias
    if not isinstance(norm, nn.Identity):
        statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        weight, bias = fuse_conv_bn_weights(weight, bias, *statistics)
    return weight.detach(), bias.detach()


def max_pooled(volume: Tensor, pool: Any) -> Tensor:
    """One of C3D's pools, or none, on (N, depth, H, W, C)."""
    if isinstance(pool, nn.Identity):
        return volume
    if any(pool.padding):
        return as_volume(pool(as_maps(volume, 5)))
    for dimension in (number for number, kernel in enumerate(pool.kernel_size, 1) if kernel == 2):
        pairs = volume.narrow(dimension, 0, volume.shape[dimension] // 2 * 2).unflatten(dimension, (-1, 2))
        volume = torch.maximum(*pairs.unbind(dimension + 1))  # max_pool3d would also find the indices
    return volume


def with_neighbours(volume: Tensor) -> Tensor:
    """(N, depth, H, W, 3) as (N * depth, 9, H, W). Three channels leave a 3-D kernel idle, so it is applied in 2-D."""
    padded = F.pad(volume, (0, 0, 0, 0, 0, 0, 1, 1))
    return torch.cat([padded[:, :-2], volume, padded[:, 2:]], dim=4).flatten(0, 1).permute(0, 3, 1, 2)


class FusedLongTermMotion(nn.Module):
    """Both directions in one batch. `gates` is the last convolution with its sigmoid."""

    def __init__(self, plain: Any, gates: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.plain, self.gates = plain, gates

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.plain.multi_scale(torch.cat(self.plain.differences(x)))
        ahead, behind = self.gates(narrow.contiguous(memory_format=torch.channels_last)).chunk(2)
        return torch.lerp(ahead, behind, 0.5, out=ahead).add_(0.5).mul_(x)
