"""Training a widening 1x1 convolution and its BatchNorm as one convolution.

The output's mean and variance follow from the input's mean and covariance. So the BatchNorm can be folded into the
weights as in inference, and the wide output is written once, in place of five passes and a saved copy.
"""

from typing import Any

import torch
from torch import Tensor, nn

from vidtoolbox.models.backbones.layers import is_foldable
from vidtoolbox.models.backbones.resnet import ConvNorm
from vidtoolbox.ops.onednn import PackedConv, weight_gradient

_LEAST_VALUES = 1 << 20  # in the output: a smaller one stays in the cache, where passes are cheap
_PIXELS_FOR_EACH_CHANNEL = 16  # or the covariance would cost more than the passes


class FoldedBatchNorm(ConvNorm):
    def __init__(self, unit: ConvNorm) -> None:
        nn.Module.__init__(self)
        self.conv, self.norm, self.relu, self.activation = unit.conv, unit.norm, unit.relu, None

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        norm: Any = self.norm
        pixels = x.numel() // x.shape[1]
        pays = pixels * norm.num_features >= _LEAST_VALUES and pixels >= _PIXELS_FOR_EACH_CHANNEL * x.shape[1]
        if not (pays and norm.training):
            return super().forward(x, shortcut)
        x, weight = x.contiguous(memory_format=torch.channels_last), self.conv.weight.flatten(1)
        input_mean, covariance = _Moments.apply(x)
        mean, variance = weight @ input_mean, (weight @ covariance * weight).sum(dim=1).clamp(min=0)
        with torch.no_grad():
            norm.running_mean.lerp_(mean, norm.momentum)
            norm.running_var.lerp_(variance * (pixels / (pixels - 1)), norm.momentum)
            norm.num_batches_tracked += 1
        scale = norm.weight * (variance + norm.eps).rsqrt()
        return _Pointwise.apply(x, weight * scale[:, None], norm.bias - mean * scale, shortcut, self.relu)


def exchange(unit: ConvNorm) -> nn.Module:
    conv, norm = unit.conv, unit.norm
    is_pointwise = type(conv) is nn.Conv2d and conv.kernel_size == conv.stride == (1, 1) and conv.bias is None
    is_usual = type(norm) is nn.BatchNorm2d and norm.affine and is_foldable(unit) and norm.momentum is not None
    return FoldedBatchNorm(unit) if is_pointwise and is_usual and conv.out_channels >= 4 * conv.in_channels else unit


def _summed_products(first: Tensor, second: Tensor) -> Tensor:
    """(channels of first, channels of second), over all pixels. It is quickest with the narrower first."""
    return weight_gradient(first, second, first.new_empty(first.shape[1], second.shape[1], 1, 1)).flatten(1)


def _pixels(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


class _Moments(torch.autograd.Function):
    """The mean and covariance of the channels."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        mean = _pixels(x).mean(dim=0)
        centred = x - mean[:, None, None]
        context.save_for_backward(x, mean)
        return mean, _summed_products(centred, centred) * (x.shape[1] / x.numel())

    @staticmethod
    def backward(context: Any, for_mean: Tensor, for_covariance: Tensor) -> Tensor:  # type: ignore[override]
        x, mean = context.saved_tensors
        share = x.shape[1] / x.numel()
        weight = (for_covariance + for_covariance.T) * share
        return PackedConv(weight[..., None, None], for_mean * share - weight @ mean)(x)


class _Pointwise(torch.autograd.Function):
    """A 1x1 convolution with its bias, the shortcut and the ReLU in one pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, shortcut: Tensor | None, relu: bool) -> Tensor:
        out = PackedConv(weight[..., None, None], bias, activation="relu" if relu else "none")(x, shortcut)
        context.save_for_backward(x, weight, out if relu else None)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, weight, out = context.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        if out is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, out, 0)
        for_x = PackedConv(weight.T[..., None, None])(gradient)
        for_shortcut = gradient if context.needs_input_grad[3] else None
        return for_x, _summed_products(x, gradient).T, _pixels(gradient).sum(dim=0), for_shortcut, None
