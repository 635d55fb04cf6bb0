"""Inference on a GPU: BatchNorms folded in, weights cast once, and sums and activations inside cuDNN's kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.models.backbones.c3d import ConvPool
from vidtoolbox.models.backbones.resnet import ConvNorm
from vidtoolbox.models.backbones.temporal_difference import LongTermMotion
from vidtoolbox.models.fast.eval_forms import FusedLongTermMotion, folded, max_pooled
from vidtoolbox.models.fast.training import as_maps, as_volume

HALF = torch.bfloat16
PAD = 8
FUSE = True


def _prepared(x: Tensor) -> Tensor:
    """Channels last, and with zeros up to the multiple of channels that tensor cores take."""
    layout = torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    if x.shape[1] % PAD == 0:
        return x.to(HALF).contiguous(memory_format=layout)
    shape = (len(x), -(-x.shape[1] // PAD) * PAD, *x.shape[2:])
    padded = torch.empty(shape, dtype=HALF, device=x.device, memory_format=layout).zero_()
    padded[:, : x.shape[1]] = x
    return padded


class FusedConvNorm(nn.Module):
    def __init__(self, unit: Any) -> None:
        super().__init__()
        weight, bias = folded(unit.conv, unit.norm)
        self.weight, self.bias, self.relu = _prepared(weight), bias.to(HALF), unit.relu
        self.geometry = unit.conv.stride, unit.conv.padding, (1, 1), 1

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        x = _prepared(x)
        if self.relu and FUSE and x.is_cuda and len(self.weight) % PAD == 0:
            if shortcut is None:
                return torch.cudnn_convolution_relu(x, self.weight, self.bias, *self.geometry)
            return torch.cudnn_convolution_add_relu(x, self.weight, _prepared(shortcut), 1, self.bias, *self.geometry)
        if self.weight.shape[2] == 1:  # a matrix product takes the bias in, and a convolution does not
            stride = self.geometry[0][0]
            pixels = x.permute(0, 2, 3, 1)[:, ::stride, ::stride].contiguous()
            x = F.linear(pixels, self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)
        else:
            x = F.conv2d(x, self.weight, self.bias, *self.geometry)
        x = x if shortcut is None else x.add_(shortcut)
        return x.relu_() if self.relu else x


class FusedConvPool(nn.Module):
    def __init__(self, layer: ConvPool) -> None:
        super().__init__()
        weight, bias = folded(layer.conv, layer.norm)
        self.weight, self.bias, self.pool = _prepared(weight), bias.to(HALF), layer.pool

    def forward(self, x: Tensor) -> Tensor:
        pooled = max_pooled(as_volume(F.conv3d(_prepared(x), self.weight, padding=1)), self.pool)
        return as_maps(pooled.add_(self.bias).relu_(), 5)


def _long_term(plain: Any) -> nn.Module:
    return FusedLongTermMotion(plain, lambda x: plain.expand(x).sigmoid_()) if plain.fusion == "gate" else plain


RULES: dict[type, Callable[[Any], nn.Module]] = {
    ConvNorm: FusedConvNorm,
    ConvPool: FusedConvPool,
    LongTermMotion: _long_term,
}
