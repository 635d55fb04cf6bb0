"""Choosing between NumPy and CuPy, and moving arrays between them and torch."""

import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from vidtoolbox.errors import ConfigError, require_choice
from vidtoolbox.structures import Array


def namespace(array: Array) -> Any:
    """The module, `numpy` or `cupy`, whose functions take `array`."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_numpy(array: Array) -> np.ndarray:
    return np.asarray(array) if namespace(array) is np else array.get()


def choose_namespace(name: str, device: Any) -> Any:
    """The module for the results of a network on the torch `device`. "auto" is CuPy wherever it can run."""
    require_choice("arrays", name, ("auto", "numpy", "cupy"))
    if name == "numpy":
        return np
    obstacle = f"the model is on {device}, and CuPy needs an NVIDIA GPU"
    if device.type == "cuda":
        try:
            cupy = import_module("cupy")
            cupy.arange(2).sum().item()  # a wheel for another CUDA version fails only at its first kernel
        except Exception as error:
            obstacle = f"{error}. Install the extra that matches your CUDA: vidtoolbox[cuda12] or vidtoolbox[cuda13]"
        else:
            return cupy
    if name == "cupy":
        raise ConfigError(f"CuPy was asked for but cannot run: {obstacle}. Or leave model.arrays at 'auto'.")
    return np


def on_device(xp: Any, device: Any) -> AbstractContextManager[Any]:
    """Make CuPy work on the torch `device`, which need not be the first GPU."""
    return nullcontext() if xp is np else xp.cuda.Device(device.index)


def from_torch(tensor: Any, xp: Any) -> Array:
    """A tensor as an array of `xp`. CuPy shares the tensor's memory."""
    tensor = tensor.detach()
    return xp.from_dlpack(tensor) if xp is not np and tensor.is_cuda else xp.asarray(tensor.cpu().numpy())
