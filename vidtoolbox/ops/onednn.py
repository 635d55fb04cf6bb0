"""oneDNN's fused operators, as torch carries them. Weights are laid out once, and not on every call."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor


@cache
def is_usable() -> bool:
    """On x86 with AVX2 or later, where they were measured. This depends on the machine alone, never on a timing."""
    names = ("_convolution_pointwise", "_reorder_convolution_weight", "_linear_pointwise")
    is_there = torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in names)
    return is_there and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class PackedConv:
    """A convolution on channels-last input, with no gradient. `activation` is "none", "relu" or "sigmoid"."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        activation: str = "none",
        input_shape: Sequence[int] | None = None,
    ) -> None:
        self.outputs, self.bias, self.activation = len(weight), bias, activation
        self._geometry = list(padding), list(stride), [1] * len(stride), 1
        self._weight = weight
        if input_shape is not None:
            self._pack(input_shape)

    @property
    def dtype(self) -> torch.dtype:
        return self._weight.dtype

    def halved(self) -> "PackedConv":
        """The same in bfloat16. It must not have been called yet."""
        padding, stride, *_ = self._geometry
        bias = None if self.bias is None else self.bias.bfloat16()
        return PackedConv(self._weight.bfloat16(), bias, stride, padding, self.activation)

    def _pack(self, input_shape: Sequence[int]) -> None:
        """The best layout depends on the input's size, so without one this waits for the first call."""
        weight = self._weight
        if not weight.is_mkldnn:  # another thread may just have done it
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *self._geometry, list(input_shape))

    def __call__(self, x: Tensor, added: Tensor | None = None, in_place: bool = False) -> Tensor:
        """activation(convolution + added), written over `added` if `in_place`."""
        ops = torch.ops.mkldnn
        if not self._weight.is_mkldnn:
            self._pack(x.shape)
        if added is None:
            return ops._convolution_pointwise.default(
                x, self._weight, self.bias, *self._geometry, self.activation, [], ""
            )
        after = None if self.activation == "none" else self.activation
        # Older torch cannot allocate the output of this operator's other form for some shapes.
        target = added if in_place else added.clone()
        return ops._convolution_pointwise_.binary(
            target, x, self._weight, self.bias, *self._geometry, "add", 1.0, after, [], ""
        )


def weight_gradient(gradient: Tensor, x: Tensor, like: Tensor, padding: Sequence[int] = (0, 0)) -> Tensor:
    """Of a 2-D convolution with stride 1, whose weight has the shape and layout of `like`."""
    settings = None, [1, 1], list(padding), [1, 1], False, [0, 0], 1, [False, True, False]
    return torch.ops.aten.convolution_backward(gradient, x, like, *settings)[1]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
