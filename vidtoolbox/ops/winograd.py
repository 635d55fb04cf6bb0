"""Convolution with kernel 3 and padding 1, by Winograd's algorithm over time and height.

Those two axes are outermost in channels-last memory, so their transforms are a few large matrix products. What remains
is a short convolution along the width at each transformed position, which the library runs at full speed. That takes
about a fifth of the multiplications in 3-D, and under half in 2-D, which is 3-D with a time kernel of 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.ops.onednn import PackedConv, weight_gradient

_BLOCK_BYTES = 24 << 20  # of transformed values at a time, to stay near the cache
_BLOCK_PIXELS = 400  # but no fewer at each position, or loading its weights would cost more than using them


@dataclass(frozen=True)
class Axis:
    """The transforms along one axis, as dense matrices that take in the padding. Their rows are (position, tile)."""

    into: Tensor  # (positions, tiles, length)
    kernel: Tensor  # (positions, taps)
    back: Tensor  # (positions, tiles, length), transposed
    tile: int

    def rows(self, number: int, halo: int) -> slice:
        return slice(max(number * self.tile - halo, 0), (number + 1) * self.tile + halo)


@cache
def axis(length: int, taps: int, tiles: tuple[int, ...]) -> Axis:
    """With whichever of these tile sizes needs the fewest products."""
    with torch.inference_mode(False):
        if taps == 1:
            return Axis(torch.ones(1, 1, 1), torch.ones(1, 1), torch.ones(1, 1, 1), 1)
        tile = min(tiles, key=lambda size: math.ceil(length / size) * (size + 2))
        count = math.ceil(length / tile)
        angles = np.arange(tile + 2)[:, None] * np.pi / (tile + 2)

        def powers(terms: int) -> np.ndarray:
            """Polynomials are sampled at points spread evenly round a circle, which keeps rounding errors small."""
            return np.cos(angles) ** np.arange(terms)[::-1] * np.sin(angles) ** np.arange(terms)

        into, back = np.zeros((2, tile + 2, count, count * tile + 2))
        for number in range(count):
            into[:, number, number * tile : (number + 1) * tile + 2] = np.linalg.inv(powers(tile + 2)).T
            back[:, number, number * tile : (number + 1) * tile] = powers(tile)
        matrices = (into[..., 1 : length + 1], powers(3), back[..., :length])
        inward, kernel, outward = (torch.tensor(matrix, dtype=torch.float32) for matrix in matrices)
        return Axis(inward, kernel, outward, tile)


class Plan:
    """For inputs (N, depth, height, width, channels) and a time kernel of 1 or 3."""

    def __init__(self, depth: int, height: int, time_taps: int) -> None:
        self.time, self.down = axis(depth, time_taps, (2, 4)), axis(height, 3, (4, 7))
        self.positions = len(self.down.kernel) * len(self.time.kernel)
        self.to_positions = torch.kron(self.down.kernel, self.time.kernel)  # (positions, height taps * time taps)

    def blocks(self, x: Tensor, outputs: int, least_pixels: int = _BLOCK_PIXELS) -> Iterator[tuple[slice, range]]:
        """Ranges of samples and of tile rows."""
        samples, _, _, width, channels = x.shape
        rows, pixels = self.down.into.shape[1], self.time.into.shape[1] * width
        fitting = max(_BLOCK_BYTES // (4 * self.positions * pixels * (channels + outputs)), -(-least_pixels // pixels))
        row_step, sample_step = _even_step(rows, fitting), _even_step(samples, max(fitting // rows, 1))
        for sample in range(0, samples, sample_step):
            for row in range(0, rows, row_step):
                yield slice(sample, sample + sample_step), range(row, min(row + row_step, rows))

    def spread(self, x: Tensor, rows: range, gradient: bool = False) -> Tensor:
        """Inputs, or output gradients, to (positions, 1, C, tiles, width), each channels last."""
        samples, depth, _, width, channels = x.shape
        down, time = (a.back if gradient else a.into for a in (self.down, self.time))
        staged = x.new_empty(len(down), depth, len(rows), samples, width * channels)
        for place, row in enumerate(rows):
            span = self.down.rows(row, halo=0 if gradient else 1)
            matrix = down[:, row, span]
            for source, target in zip(x[:, :, span].flatten(3).unbind(0), staged[:, :, place].unbind(2)):
                torch.bmm(matrix.expand(depth, -1, -1), source, out=target.transpose(0, 1))
        if time.numel() > 1:
            staged = time.flatten(0, 1) @ staged.flatten(2)
        return staged.view(self.positions, 1, -1, width, channels).permute(0, 1, 4, 2, 3)

    def gather(self, products: Tensor, rows: range, out: Tensor) -> None:
        """From (positions, tiles, width, O) into these tile rows of `out`."""
        samples, depth = out.shape[:2]
        down, time = self.down.back, self.time.back
        if time.numel() > 1:
            products = time.flatten(0, 1).T @ products.view(len(down), len(time) * time.shape[1], -1)
        staged = products.view(len(down), depth, len(rows), samples, -1)
        for place, row in enumerate(rows):
            span = self.down.rows(row, halo=0)
            matrix = down[:, row, span].T
            for source, target in zip(staged[:, :, place].unbind(2), out[:, :, span].flatten(3).unbind(0)):
                torch.bmm(matrix.expand(depth, -1, -1), source.transpose(0, 1), out=target)

    def pack(self, weight: Tensor) -> list[PackedConv]:
        """(O, C, time, 3, 3) as a convolution along the width for each position."""
        outputs, channels = weight.shape[:2]
        by_tap = weight.permute(3, 2, 0, 4, 1).reshape(self.to_positions.shape[1], -1)
        # A few positions at a time: all of them together are four times the size of the weight.
        groups = (rows @ by_tap for rows in self.to_positions.split(len(self.time.kernel)))
        kernels = (kernel for group in groups for kernel in group.view(-1, outputs, 1, 3, channels))
        return [PackedConv(k.permute(0, 3, 1, 2), padding=(0, 1), input_shape=(1, channels, 16, 28)) for k in kernels]

    def convolve(self, x: Tensor, kernels: Sequence[PackedConv]) -> Tensor:
        outputs = kernels[0].outputs
        out = x.new_empty(*x.shape[:-1], outputs)
        for samples, rows in self.blocks(x, outputs):
            spread = self.spread(x[samples], rows)
            products = x.new_empty(self.positions, 1, *spread.shape[-2:], outputs)
            for kernel, values, target in zip(kernels, spread, products.permute(0, 1, 4, 2, 3)):
                target.copy_(kernel(values))
            self.gather(products, rows, out[samples])
        return out

    def weight_gradient(self, x: Tensor, gradient: Tensor) -> Tensor:
        """(O, C, time, 3, 3), from the input and the output's gradient."""
        outputs, channels = gradient.shape[-1], x.shape[-1]
        sums = x.new_zeros(self.positions, outputs, 1, 3, channels)
        for samples, rows in self.blocks(x, outputs, least_pixels=4 * _BLOCK_PIXELS):
            pairs = zip(self.spread(x[samples], rows), self.spread(gradient[samples], rows, gradient=True))
            for total, (values, gradients) in zip(sums.permute(0, 1, 4, 2, 3), pairs):
                total += weight_gradient(gradients, values, total, padding=(0, 1))
        by_tap = self.to_positions.T @ sums.flatten(1)
        return by_tap.view(3, -1, outputs, 3, channels).permute(2, 4, 1, 0, 3)


class Convolution(torch.autograd.Function):
    """Channels-last (N, depth, height, width, C) with a weight (O, C, 1 or 3, 3, 3), and its gradients."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.plan = plan = Plan(x.shape[1], x.shape[2], weight.shape[2])
        context.save_for_backward(x, weight)
        return plan.convolve(x, plan.pack(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:  # type: ignore[override]
        (x, weight), plan, gradient = context.saved_tensors, context.plan, gradient.contiguous()
        for_x, for_weight = context.needs_input_grad
        return (
            plan.convolve(gradient, plan.pack(weight.flip(2, 3, 4).transpose(0, 1))) if for_x else None,
            plan.weight_gradient(x, gradient) if for_weight else None,
        )


def _even_step(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / most))
