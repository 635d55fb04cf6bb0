"""Where bfloat16 takes the place of float32. It has the same range, so it needs no loss scaling."""

from functools import cache

import torch

PRECISIONS = ("auto", "float32", "bfloat16")


def frozen_dtype(precision: str, device: torch.device) -> torch.dtype:
    is_halved = has_native_bfloat16(device) if precision in ("auto", "int8") else precision == "bfloat16"
    return torch.bfloat16 if is_halved else torch.float32


@cache
def has_native_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
