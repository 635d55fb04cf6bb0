"""oneDNN's 8-bit convolutions and dense layers. Inputs are unsigned, since signed ones have no quick kernel."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from vidtoolbox.ops import onednn

_LEAST_RANGE = 1e-6
_MIDDLE = 128


@cache
def is_usable() -> bool:
    """Without VNNI, sums of 8-bit products overflow, and are no quicker than float32's."""
    return onednn.is_usable() and torch.cpu._is_vnni_supported()


class Grid(NamedTuple):
    """The byte `zero` stands for 0, and each next one for a `step` more."""

    step: float
    zero: int

    @classmethod
    def spanning(cls, low: float, high: float) -> "Grid":
        step = max(max(high, 0) - min(low, 0), _LEAST_RANGE) / 255
        return cls(step, round(-min(low, 0) / step))


class Codes(NamedTuple):
    """A tensor as bytes."""

    values: Tensor
    grid: Grid

    @classmethod
    def of(cls, x: "Tensor | Codes", grid: Grid) -> "Codes":
        """Codes stay on the grid that they have."""
        return x if isinstance(x, Codes) else cls(_to_bytes(x * (1 / grid.step), grid.zero), grid)

    def to(self, dtype: torch.dtype) -> Tensor:
        values = self.values.to(dtype)
        return (values.sub_(self.grid.zero) if self.grid.zero else values).mul_(self.grid.step)


def _to_bytes(steps: Tensor, zero: int) -> Tensor:
    # By way of int16, which is several times quicker. Negative numbers wrap around, and adding `zero` wraps them back.
    values = steps.round_().clamp_(-zero, 255 - zero).to(torch.int16).to(torch.uint8)
    return values.add_(zero) if zero else values


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weights as int8, and each output's step and zero."""
    steps = weight.flatten(1).abs().amax(dim=1).clamp(min=1e-12) / 127
    codes = (weight / steps.view(-1, *[1] * (weight.ndim - 1))).round().to(torch.int8)
    return codes.contiguous(), steps, torch.zeros(len(weight), dtype=torch.int64)


class Conv:
    """A 2-D or 3-D convolution on channels-last codes."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: Sequence[int], padding: Sequence[int]) -> None:
        self._weight, self._steps, self._zeros = _rounded(weight)
        self._bias, self._geometry = bias, (list(stride), list(padding), [1] * len(stride), 1)
        self._packed: Tensor | None = None

    def _operands(self, x: Codes) -> tuple[object, ...]:
        if self._packed is None:  # the best layout depends on the input's size
            shape = list(x.values.shape)
            self._packed = torch.ops.onednn.qconv_prepack(self._weight, self._steps, *x.grid, *self._geometry, shape)
        return x.values, *x.grid, self._packed, self._steps, self._zeros

    def to_codes(self, x: Codes, grid: Grid, added: Codes | None = None) -> Codes:
        """Written over `added`, if that is given. A grid that starts at 0 does the work of a ReLU."""
        ops, settings = torch.ops.onednn, (self._bias, *self._geometry, *grid, None)
        if added is None:
            return Codes(ops.qconv_pointwise.default(*self._operands(x), *settings, "none", [], ""), grid)
        after: tuple[object, ...] = *added.grid, "sum", 1.0, "none", [], ""
        return Codes(ops.qconv2d_pointwise.binary(*self._operands(x), added.values, *settings, *after), grid)

    def to_floats(self, x: Codes, dtype: torch.dtype) -> Tensor:
        """With a ReLU."""
        settings = self._bias, *self._geometry, 1.0, 0, dtype
        return torch.ops.onednn.qconv_pointwise.default(*self._operands(x), *settings, "relu", [], "")


class Linear:
    """A dense layer whose input channels lie between `low` and `high`.

    A transformer has a few channels that are far larger than the rest. So each is centred, and the difference in size
    is shared equally between the inputs and the weights (SmoothQuant: Xiao and others, ICML 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, low: Tensor, high: Tensor) -> None:
        middle, reach = (high + low) / 2, ((high - low) / 2).clamp(min=_LEAST_RANGE)
        shares = (reach / weight.abs().amax(dim=0).clamp(min=_LEAST_RANGE)).sqrt()
        steps = shares * (reach / shares).max() / 127
        self._scale, self._shift = 1 / steps, -middle / steps
        self._bias = weight @ middle + (0 if bias is None else bias)
        codes, self._steps, self._zeros = _rounded(weight * steps)
        self._packed = torch.ops.onednn.qlinear_prepack(codes, None)

    def __call__(self, x: Tensor) -> Tensor:
        codes = _to_bytes(torch.addcmul(self._shift, x, self._scale), _MIDDLE)
        weights = self._packed, self._steps, self._zeros, self._bias
        return torch.ops.onednn.qlinear_pointwise.default(
            codes, 1.0, _MIDDLE, *weights, 1.0, 0, x.dtype, "none", [], ""
        )
