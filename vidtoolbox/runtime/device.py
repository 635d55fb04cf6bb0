"""Choosing the device, and putting a model on it."""

import os

import torch
from torch import Tensor, nn

from vidtoolbox.errors import ConfigError, require
from vidtoolbox.runtime.allocator import reuse_freed_memory


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or by default this process's GPU if there is one."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)  # type: ignore[arg-type]
    except RuntimeError as error:
        raise ConfigError(f"There is no device {name!r}. Write cpu, cuda, cuda:1 or mps.") from error
    if device.type == "cuda":
        index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
        count = torch.cuda.device_count()
        require(index < count, f"The device cuda:{index} was asked for, but torch sees {count} GPUs. Use --device cpu.")
        return torch.device("cuda", index)
    usable = device.type == "cpu" or (device.type == "mps" and torch.backends.mps.is_available())
    require(usable, f"The device {name} is not available. Use --device cpu.")
    return device


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Only CUDA copies without waiting. On Apple's MPS, such a copy may read memory that has been freed."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def place[Module: nn.Module](model: Module, device: torch.device) -> Module:
    """Move a model, with its convolutions in the channels-last layout that frames arrive in."""
    if device.type == "cpu":
        reuse_freed_memory()
    for module in model.to(device).modules():
        if isinstance(module, nn.Conv2d | nn.Conv3d):
            layout = torch.channels_last if isinstance(module, nn.Conv2d) else torch.channels_last_3d
            module.weight.data = module.weight.data.contiguous(memory_format=layout)
    return model
