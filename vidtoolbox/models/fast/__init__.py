"""Fast paths. Each is a twin of a built model that shares its weights, with some modules exchanged.

The plain model stays the definition, the thing that is saved, and the tests' oracle.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import nn

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.fast import inference, mixed, training
from vidtoolbox.ops import onednn
from vidtoolbox.runtime.precision import has_native_bfloat16

Module = TypeVar("Module", bound=nn.Module)
Rules = Mapping[type, Callable[[Any], nn.Module]]


def for_inference(model: Module, precision: str = "auto") -> Module:
    """For the weights as they are now, in eval mode and without gradients."""
    with torch.no_grad():
        twin = _with_rules(model.eval(), inference.RULES)
        return _rewrite(twin, _in_bfloat16) if _is_halved(model, precision) else twin  # type: ignore[return-value]


def for_training(model: Module, precision: str = "auto") -> Module:
    if _is_halved(model, precision):
        return _rewrite(model, mixed.exchange)  # type: ignore[return-value]
    return _with_rules(model, training.RULES)


def _is_halved(model: nn.Module, precision: str) -> bool:
    """A CPU does not choose bfloat16 by itself, since that changes the label of about one clip in a hundred."""
    weight = next(model.parameters(), torch.empty(0))
    return precision == "bfloat16" or (precision == "auto" and weight.is_cuda and has_native_bfloat16(weight.device))


def _in_bfloat16(module: nn.Module) -> nn.Module:
    if isinstance(module, Backbone):
        return mixed.exchange(_rewrite(module, inference.halve, inner_first=True))
    return module


def _with_rules(model: Module, cpu_rules: Rules) -> Module:
    weight = next(model.parameters(), torch.empty(0))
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
