"""Inference on a CPU: BatchNorms folded in, activations and sums fused, and Winograd's algorithm where it wins."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from vidtoolbox.models.backbones.c3d import ConvPool
from vidtoolbox.models.backbones.resnet import Block, ConvNorm
from vidtoolbox.models.backbones.temporal_difference import LongTermMotion
from vidtoolbox.models.fast.eval_forms import FusedLongTermMotion, folded, max_pooled, with_neighbours
from vidtoolbox.models.fast.training import as_maps, as_volume, suits_winograd
from vidtoolbox.ops import onednn, winograd
from vidtoolbox.ops.onednn import PackedConv

# Pixels in a batch from which Winograd's algorithm pays for transforming and loading small and large weights.
_LEAST_PIXELS, _LEAST_PIXELS_IF_LARGE, _LARGE = 700, 6000, 2_500_000
_FRAME_PIXELS = 20_000  # that C3D's first layer takes at a time, so that they are pooled while still in the cache


class Folded(nn.Module):
    """A convolution with its BatchNorm in its weights."""

    def __init__(self, conv: Any, norm: Any) -> None:
        super().__init__()
        self.weight, self.bias = folded(conv, norm)
        self._suits_winograd = suits_winograd(conv)
        self._plans: dict[torch.Size, tuple[winograd.Plan, list[PackedConv]]] = {}

    def by_winograd(self, x: Tensor) -> Tensor | None:
        """(N, depth, H, W, O) without the bias, or None where the direct way is quicker."""
        least = _LEAST_PIXELS_IF_LARGE if self.weight.numel() > _LARGE else _LEAST_PIXELS
        if not self._suits_winograd or x.numel() < least * x.shape[1]:
            return None
        volume, weight = as_volume(x), self.weight if x.ndim == 5 else self.weight[:, :, None]
        if (size := volume.shape[1:3]) not in self._plans:
            plan = winograd.Plan(size[0], size[1], weight.shape[2])
            self._plans = {size: (plan, plan.pack(weight))}
        plan, kernels = self._plans[size]
        return plan.convolve(volume, kernels)


class FusedConvNorm(Folded):
    def __init__(self, unit: Any) -> None:
        super().__init__(unit.conv, unit.norm)
        self.relu, self.consumes_shortcut = unit.relu, False
        self.direct = PackedConv(
            self.weight, self.bias, unit.conv.stride, unit.conv.padding, "relu" if unit.relu else "none"
        )  # type: ignore[arg-type]

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if (volume := self.by_winograd(x)) is None:
            return self.direct(x.contiguous(memory_format=torch.channels_last), shortcut, self.consumes_shortcut)
        x = as_maps(volume.add_(self.bias), 4)
        x = x if shortcut is None else x.add_(shortcut)
        return x.relu_() if self.relu else x


class FusedConvPool(Folded):
    """The bias and the ReLU come after the pool, where there is up to eight times less to do."""

    def __init__(self, layer: ConvPool) -> None:
        super().__init__(layer.conv, layer.norm)
        self.pool: Any = layer.pool
        self.direct = PackedConv(self.weight, stride=(1, 1, 1), padding=(1, 1, 1))
        self.is_first = layer.conv.in_channels == 3 and getattr(self.pool, "kernel_size", (1,))[0] == 1
        if self.is_first:
            self.direct = PackedConv(self.weight.transpose(1, 2).flatten(1, 2), padding=(1, 1))

    def forward(self, x: Tensor) -> Tensor:
        if self.is_first:
            pooled = self._from_pixels(as_volume(x))
        elif (volume := self.by_winograd(x)) is not None:
            pooled = max_pooled(volume, self.pool)
        else:
            pooled = max_pooled(as_volume(self.direct(x.contiguous(memory_format=torch.channels_last_3d))), self.pool)
        return as_maps(pooled.add_(self.bias).relu_(), 5)

    def _from_pixels(self, volume: Tensor) -> Tensor:
        pieces = with_neighbours(volume).split(max(_FRAME_PIXELS // (volume.shape[2] * volume.shape[3]), 1))
        pooled = torch.cat([max_pooled(as_volume(self.direct(piece)), self.pool)[:, 0] for piece in pieces])
        return pooled.unflatten(0, volume.shape[:2])


class FusedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return onednn.linear(x.contiguous(), self.weight, self.bias)


def _reuse_shortcut(block: Any) -> nn.Module:
    """A bottleneck's shortcut is a fresh tensor or the block before's output, and nothing else reads either."""
    block.last.consumes_shortcut = not isinstance(block.middle, nn.Identity)
    return block


def _long_term(plain: Any) -> nn.Module:
    gates = PackedConv(plain.expand.weight, plain.expand.bias, activation="sigmoid")
    return FusedLongTermMotion(plain, gates) if plain.fusion == "gate" else plain


RULES: dict[type, Callable[[Any], nn.Module]] = {
    ConvNorm: FusedConvNorm,
    Block: _reuse_shortcut,
    ConvPool: FusedConvPool,
    LongTermMotion: _long_term,
    nn.Linear: lambda module: FusedLinear(module) if module.weight.numel() > 1 << 22 else module,
}
