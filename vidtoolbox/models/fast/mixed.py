"""Backbones in mixed precision. Heads stay in float32, so that scores keep their resolution."""

import copy

import torch
from torch import Tensor, nn

from vidtoolbox.models.backbones.base import Backbone


def exchange(module: nn.Module) -> nn.Module:
    if not isinstance(module, Backbone):
        return module

    def forward(clips: Tensor) -> dict[str, Tensor]:
        with torch.autocast(clips.device.type, torch.bfloat16):
            outputs = type(module).forward(twin, clips)
        return {name: values.float() for name, values in outputs.items()}

    twin = copy.copy(module)
    twin.forward = forward  # type: ignore[method-assign]
    return twin
