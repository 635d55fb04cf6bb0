"""Fast paths. Each is a twin of a built model that shares its weights, with some modules exchanged.

The plain model stays the definition, the thing that is saved, and the tests' oracle.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import nn

from vidtoolbox.models.fast import gpu, inference, training
from vidtoolbox.ops import onednn

Module = TypeVar("Module", bound=nn.Module)
Rules = Mapping[type, Callable[[Any], nn.Module]]


def for_inference(model: Module) -> Module:
    """For the weights as they are now, in eval mode and without gradients."""
    with torch.no_grad():
        return _twin(model.eval(), inference.RULES)


def for_training(model: Module) -> Module:
    return _twin(model, training.RULES)


def _twin(model: Module, cpu_rules: Rules) -> Module:
    weight = next(model.parameters(), torch.empty(0))
    if weight.is_cuda:
        return _rewrite(model, gpu.exchange) if gpu.has_bfloat16(weight.device) else model  # type: ignore[return-value]
    if weight.device.type != "cpu" or weight.dtype != torch.float32 or not onednn.is_usable():
        return model
    # By exact type: a plugin's subclass may compute something else.
    return _rewrite(model, lambda module: cpu_rules.get(type(module), _unchanged)(module), inner_first=True)  # type: ignore[return-value]


def _unchanged(module: nn.Module) -> nn.Module:
    return module


def _rewrite(module: nn.Module, exchange: Callable[[nn.Module], nn.Module], inner_first: bool = False) -> nn.Module:
    if getattr(module, "keeps_plain_form", False):
        return module
    if not inner_first and (exchanged := exchange(module)) is not module:
        return exchanged
    twin = copy.copy(module)
    twin._modules = {
        name: None if child is None else _rewrite(child, exchange, inner_first)
        for name, child in module._modules.items()
    }
    return exchange(twin) if inner_first else twin
