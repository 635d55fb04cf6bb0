"""Backbones in mixed precision. Heads stay in float32, so that scores keep their resolution."""

import copy
from collections import UserDict

import torch
from torch import Tensor

from vidtoolbox.models.backbones.base import Backbone


def exchange(backbone: Backbone, dtype: torch.dtype = torch.bfloat16) -> Backbone:
    def forward(clips: Tensor) -> _InFloat32:
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            return _InFloat32(type(backbone).forward(twin, clips))

    twin = copy.copy(backbone)
    twin.forward = forward  # type: ignore[method-assign, assignment]
    return twin


class _InFloat32(UserDict):
    """Outputs are converted as they are read, since no head reads most of them."""

    def __getitem__(self, name: str) -> Tensor:
        return self.data[name].to(torch.float32)
