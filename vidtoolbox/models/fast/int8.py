"""Backbones in int8, from the ranges that their layers' values had on sample clips."""

import copy
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.c3d import C3D
from vidtoolbox.models.backbones.layers import is_foldable
from vidtoolbox.models.backbones.pretrained import Pretrained
from vidtoolbox.models.backbones.resnet import Block, ConvNorm, Stage
from vidtoolbox.models.fast.inference import FusedConvPool, pooled
from vidtoolbox.models.fast.training import as_maps, as_volume
from vidtoolbox.models.weights import State
from vidtoolbox.ops import int8
from vidtoolbox.ops.int8 import Codes, Grid

_FEWEST_TOKENS = 16  # of a clip. A layer that gets fewer costs little, and the sample shows too little of its range


def measure_ranges(backbone: Backbone, batches: Iterable[Tensor]) -> State:
    """By layer, the lowest and the highest values that these uint8 clips give, as two rows.

    A convolution has a column for its input and one for its output. A dense layer has one for each input channel.
    """
    ranges: State = {}

    def observe(name: str, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if not isinstance(layer, nn.Linear):
            seen = torch.tensor([torch.aminmax(inputs[0]), torch.aminmax(output)]).T
        elif inputs[0].ndim == 3 and inputs[0].shape[1] >= _FEWEST_TOKENS:
            seen = torch.stack(torch.aminmax(inputs[0].flatten(0, 1).float(), dim=0))
        else:
            return
        ranges[name] = torch.stack(torch.aminmax(torch.cat([ranges.get(name, seen), seen]), dim=0))

    hooks = [layer.register_forward_hook(partial(observe, name)) for name, layer in int8_layers(backbone).items()]
    try:
        with torch.inference_mode():
            for clips in batches if hooks else ():
                backbone(backbone.normalize(clips))
    finally:
        for hook in hooks:
            hook.remove()
    return ranges


def int8_layers(backbone: Backbone) -> dict[str, nn.Module]:
    """Those that may run in int8. The first layer is not one: it gains little, and all else rests on it."""
    if isinstance(backbone, Pretrained):
        # A layer that narrows follows an activation, whose rare large values would leave no steps for the others.
        dense = ((name, layer) for name, layer in backbone.network().named_modules() if isinstance(layer, nn.Linear))
        return {name: layer for name, layer in dense if layer.in_features <= layer.out_features}
    units: dict[str, nn.Module] = {}
    if type(backbone) is C3D:
        units = {f"layers.{name}": layer for name, layer in list(backbone.layers.items())[1:]}
    for path, stage in backbone.named_modules():
        for name, block in stage.named_children() if type(stage) is Stage else ():
            units |= {f"{path}.{name}.{part}": unit for part, unit in block.named_children() if type(unit) is ConvNorm}
    return units if all(map(is_foldable, units.values())) else {}


def exchange(fused: Backbone, dtype: torch.dtype) -> Backbone:
    """For a backbone's fused twin. What stays in floats is in `dtype`."""
    twin = copy.copy(fused)
    if isinstance(twin, Pretrained):
        twin.exchanged_layers = {name: _Linear(fused, name) for name in fused.int8_ranges}
        return twin
    for name, ranges in fused.int8_ranges.items():
        unit = twin.get_submodule(name)
        kind: type[_Unit] = _ConvPool if isinstance(unit, FusedConvPool) else _ConvNorm
        twin.set_submodule(name, kind(unit, *(Grid.spanning(*column) for column in ranges.T.tolist())))
    for module in twin.modules():
        if isinstance(module, Block) and isinstance(module.first, _ConvNorm) and list(module.temporal.children()):
            module.first.float_dtype = dtype
        elif isinstance(module, Stage) and isinstance(module[0].first, _ConvNorm):
            module.forward = partial(_run_stage, list(module), dtype)  # type: ignore[method-assign]
        elif isinstance(module, C3D):
            module.layers["conv5b"].float_dtype = dtype  # type: ignore[assignment]
    return twin


def _run_stage(blocks: list[Any], dtype: torch.dtype, x: Tensor) -> Tensor:
    """Bytes pass from block to block."""
    codes = Codes.of(x.contiguous(memory_format=torch.channels_last), blocks[0].first.takes)
    for block in blocks:
        codes = block(codes)
    return codes.to(dtype)


class _Unit(nn.Module):
    """It gives codes, unless it has a `float_dtype`."""

    def __init__(self, folded: Any, takes: Grid, gives: Grid) -> None:
        super().__init__()
        self.conv = int8.Conv(folded.weight, folded.bias, folded.stride, folded.padding)
        self.takes, self.gives = takes, gives
        self.float_dtype: torch.dtype | None = None


class _ConvNorm(_Unit):
    def forward(self, x: Tensor | Codes, shortcut: Codes | None = None) -> Tensor | Codes:
        codes = Codes.of(x, self.takes)
        if self.float_dtype is not None:  # a block's first unit, which has a ReLU
            return self.conv.to_floats(codes, self.float_dtype)
        return self.conv.to_codes(codes, self.gives, shortcut)


class _ConvPool(_Unit):
    def __init__(self, folded: FusedConvPool, takes: Grid, gives: Grid) -> None:
        super().__init__(folded, takes, gives)
        self.pool = folded.pool

    def forward(self, x: Tensor | Codes) -> Tensor | Codes:
        values = self.conv.to_codes(Codes.of(x, self.takes), self.gives).values
        codes = Codes(as_maps(pooled(as_volume(values), self.pool), 5), self.gives)
        return codes if self.float_dtype is None else codes.to(self.float_dtype)


class _Linear(nn.Module):
    """It waits for its first input, as the frozen weights do."""

    def __init__(self, backbone: Any, name: str) -> None:
        super().__init__()
        self._source = backbone, name

    @cached_property
    def _layer(self) -> int8.Linear:
        backbone, name = self._source
        plain = backbone.network().get_submodule(name)
        bias = None if plain.bias is None else plain.bias.detach().float()
        return int8.Linear(plain.weight.detach().float(), bias, *backbone.int8_ranges[name])

    def forward(self, x: Tensor) -> Tensor:
        return self._layer(x)
