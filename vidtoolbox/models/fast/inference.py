"""Inference on a CPU: BatchNorms folded in, activations and sums fused, and Winograd's algorithm where it wins."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from vidtoolbox.models.backbones.c3d import C3D, ConvPool
from vidtoolbox.models.backbones.layers import is_foldable
from vidtoolbox.models.backbones.resnet import Block, ConvNorm
from vidtoolbox.models.backbones.temporal_difference import LongTermMotion
from vidtoolbox.models.fast.training import as_maps, as_volume, suits_winograd
from vidtoolbox.ops import onednn, winograd
from vidtoolbox.ops.onednn import PackedConv

# Pixels in a batch from which Winograd's algorithm pays for transforming and loading small and large weights.
_LEAST_PIXELS, _LEAST_PIXELS_IF_LARGE, _LARGE = 700, 6000, 2_500_000
_UNPOOLED_VALUES = 1 << 24  # at a time in a C3D layer: a whole batch's would be the peak of memory
_FRAME_PIXELS = 20_000  # that C3D's first layer takes at a time, so that they are pooled while still in the cache


class Folded(nn.Module):
    """A convolution with its BatchNorm in its weights."""

    def __init__(self, conv: Any, norm: Any) -> None:
        super().__init__()
        self.weight, self.bias = conv.weight.detach(), None if conv.bias is None else conv.bias.detach()
        if not isinstance(norm, nn.Identity):
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            self.weight, self.bias = (
                value.detach() for value in fuse_conv_bn_weights(self.weight, self.bias, *statistics)
            )
        self.stride, self.padding = conv.stride, conv.padding
        self._suits_winograd = suits_winograd(conv)
        self._plans: dict[torch.Size, tuple[winograd.Plan, list[PackedConv]]] = {}

    def by_winograd(self, x: Tensor) -> Tensor | None:
        """(N, depth, H, W, O) without the bias, or None where the direct way is quicker, or x is too coarse for it."""
        least = _LEAST_PIXELS_IF_LARGE if self.weight.numel() > _LARGE else _LEAST_PIXELS
        if not self._suits_winograd or x.dtype != torch.float32 or x.numel() < least * x.shape[1]:
            return None
        volume, weight = as_volume(x), self.weight if x.ndim == 5 else self.weight[:, :, None]
        plans = self._plans  # which another thread may replace
        if (size := volume.shape[1:3]) not in plans:
            plan = winograd.Plan(size[0], size[1], weight.shape[2])
            plans = self._plans = {size: (plan, plan.pack(weight))}
        plan, kernels = plans[size]
        return plan.convolve(volume, kernels)


class FusedConvNorm(Folded):
    def __init__(self, unit: Any) -> None:
        super().__init__(unit.conv, unit.norm)
        self.relu, self.consumes_shortcut = unit.relu, False
        self.direct = PackedConv(
            self.weight, self.bias, unit.conv.stride, unit.conv.padding, "relu" if unit.relu else "none"
        )  # type: ignore[arg-type]

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        x = x.to(self.direct.dtype)
        if (volume := self.by_winograd(x)) is None:
            return self.direct(x.contiguous(memory_format=torch.channels_last), shortcut, self.consumes_shortcut)
        x = as_maps(volume.add_(self.bias), 4)  # type: ignore[arg-type]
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
        clips = max(_UNPOOLED_VALUES // (len(self.weight) * x[0, 0].numel()), 1)
        pieces = [self._layer(piece) for piece in x.to(self.direct.dtype).split(clips)]
        return as_maps(torch.cat(pieces) if len(pieces) > 1 else pieces[0], 5)

    def _layer(self, x: Tensor) -> Tensor:
        if self.is_first:
            volume = self._from_pixels(as_volume(x))
        elif (convolved := self.by_winograd(x)) is not None:
            volume = pooled(convolved, self.pool)
        else:
            volume = pooled(as_volume(self.direct(x.contiguous(memory_format=torch.channels_last_3d))), self.pool)
        return volume.add_(self.bias).relu_()  # type: ignore[arg-type]

    def _from_pixels(self, volume: Tensor) -> Tensor:
        """Three channels leave a 3-D kernel idle, so each frame is joined by its neighbours and convolved in 2-D."""
        padded = F.pad(volume, (0, 0, 0, 0, 0, 0, 1, 1))
        frames = torch.cat([padded[:, :-2], volume, padded[:, 2:]], dim=4).flatten(0, 1)
        pieces = frames.permute(0, 3, 1, 2).split(max(_FRAME_PIXELS // (frames.shape[1] * frames.shape[2]), 1))
        maps = torch.cat([pooled(as_volume(self.direct(piece)), self.pool)[:, 0] for piece in pieces])
        return maps.unflatten(0, volume.shape[:2])


def pooled(volume: Tensor, pool: Any) -> Tensor:
    """A C3D layer's max pool, if it has one, on (N, depth, H, W, C)."""
    if isinstance(pool, nn.Identity):
        return volume
    if any(pool.padding):
        return as_volume(pool(as_maps(volume, 5).float())).to(volume.dtype)
    for dimension in (number for number, kernel in enumerate(pool.kernel_size, 1) if kernel == 2):
        pairs = volume.narrow(dimension, 0, volume.shape[dimension] // 2 * 2).unflatten(dimension, (-1, 2))
        volume = torch.maximum(*pairs.unbind(dimension + 1))  # max_pool3d would also find the indices
    return volume


class FusedLongTermMotion(nn.Module):
    """Both directions in one batch, which is exact in eval mode, with the sigmoid inside the last convolution."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain = plain
        self.gates = PackedConv(plain.expand.weight, plain.expand.bias, activation="sigmoid")

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.plain.multi_scale(torch.cat(self.plain.differences(x)))
        ahead, behind = self.gates(narrow.contiguous(memory_format=torch.channels_last)).chunk(2)
        return torch.lerp(ahead, behind, 0.5, out=ahead).add_(0.5).mul_(x)


class FusedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight.detach(), linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return onednn.linear(x.to(self.weight.dtype).contiguous(), self.weight, self.bias)


def halve(module: nn.Module) -> nn.Module:
    """Puts a fused module's weights into bfloat16, after they have been folded in float32."""
    if isinstance(module, FusedLinear):
        module.weight, module.bias = module.weight.bfloat16(), module.bias.bfloat16()
    vars(module).update({name: own.halved() for name, own in vars(module).items() if isinstance(own, PackedConv)})
    return module


def _reuse_shortcut(block: Any) -> nn.Module:
    """A bottleneck's shortcut is a fresh tensor or the block before's output, and nothing else reads either."""
    block.last.consumes_shortcut = not isinstance(block.middle, nn.Identity)
    return block


def _fuse_gates(motion: Any) -> nn.Module:
    return FusedLongTermMotion(motion) if motion.fusion == "gate" and isinstance(motion.expand, Folded) else motion


def _fuse_dense_layers(network: Any) -> nn.Module:
    for name in ("fc6", "fc7"):
        if (layer := getattr(network, name)).weight.numel() > 1 << 22:
            setattr(network, name, FusedLinear(layer))
    return network


RULES: dict[type, Callable[[Any], nn.Module]] = {
    ConvNorm: lambda unit: FusedConvNorm(unit) if is_foldable(unit) else unit,
    Block: _reuse_shortcut,
    ConvPool: lambda unit: FusedConvPool(unit) if is_foldable(unit) else unit,
    LongTermMotion: _fuse_gates,
    C3D: _fuse_dense_layers,
}
