"""Making dark clips look more like the footage that public models were trained on."""

import math

import torch
from torch import Tensor

# Mean brightness, from 0 to 1. The correction fades in between the first two, so that like clips get like features.
_DIM, _DARK, _BRIGHTENED = 0.2, 0.15, 0.45
_CLIPPED = 0.005  # the share of the pixels at either end that becomes black or white, such as a lamp's
_LEAST_RANGE = 16 / 255  # a narrower one is mostly noise, and is not stretched all the way

IDENTITY = [_DIM, _DARK, _BRIGHTENED, _CLIPPED, _LEAST_RANGE]


def brightened(frames: Tensor) -> Tensor:
    """(batch, frames, height, width, 3) on the scale of 0 to 255, with each dark clip's levels stretched and lifted.

    A camera's black lies above zero, so lifting alone would leave a flat grey picture.
    """
    levels = frames.float() / 255
    greys = levels.mean(dim=4).flatten(1)
    count = math.ceil(_CLIPPED * greys.shape[1])
    black, white = (_each(greys.topk(count, largest=is_white).values[:, -1]) for is_white in (False, True))
    stretched = ((levels - black) / (white - black).clamp(min=_LEAST_RANGE)).clamp(0, 1)
    gamma = math.log(_BRIGHTENED) / _each(stretched.flatten(1).mean(dim=1)).clamp(1 / 255, _BRIGHTENED).log()
    strength = ((_DIM - _each(greys.mean(dim=1))) / (_DIM - _DARK)).clamp(0, 1)
    return torch.lerp(frames.float(), 255 * stretched.pow(gamma), strength)


def _each(values: Tensor) -> Tensor:
    """One value for each clip, shaped to meet its pixels."""
    return values[:, None, None, None, None]
