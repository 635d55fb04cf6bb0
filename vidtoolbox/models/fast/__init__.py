"""Fast paths. Each is a twin of a built model that shares its weights, with some modules exchanged.

The plain model stays the definition, the thing that is saved, and the tests' oracle.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import nn

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.fast import inference, int8, mixed, training
from vidtoolbox.ops import onednn
from vidtoolbox.runtime.precision import has_native_bfloat16

Rules = Mapping[type, Callable[[Any], nn.Module]]


def for_inference[Module: nn.Module](model: Module) -> Module:
    """For the weights as they are now, in eval mode and without gradients."""
    with torch.no_grad():
        return _rewrite(_with_rules(model.eval(), inference.RULES), _in_its_precision)  # type: ignore[return-value]


def for_training[Module: nn.Module](model: Module) -> Module:
    if any(map(_is_halved, model.modules())):
        return _rewrite(model, lambda module: mixed.exchange(module) if _is_halved(module) else module)  # type: ignore[return-value, arg-type]
    return _with_rules(model, training.RULES)


def _is_halved(module: nn.Module) -> bool:
    """A CPU does not choose bfloat16 by itself, since that changes the label of about one clip in a hundred.

    A device that lacks the format keeps to float32 even if asked: oneDNN refuses it there, and torch is far slower.
    """
    if not isinstance(module, Backbone) or _keeps_plain_form(module):
        return False
    device = module.pixel_mean.device
    chooses = module.precision == "int8" or (module.precision == "auto" and device.type == "cuda")
    return (chooses or module.precision == "bfloat16") and has_native_bfloat16(device)


def _in_its_precision(module: Any) -> nn.Module:
    is_int8, is_halved = isinstance(module, Backbone) and module.precision == "int8", _is_halved(module)
    dtype = torch.bfloat16 if is_halved else torch.float32
    module = _rewrite(module, inference.halve, inner_first=True) if is_halved else module
    module = int8.exchange(module, dtype) if is_int8 else module
    return mixed.exchange(module, dtype) if is_halved or is_int8 else module


def _with_rules[Module: nn.Module](model: Module, cpu_rules: Rules) -> Module:
    weight = next(model.parameters(), torch.empty(0))
    if weight.device.type != "cpu" or weight.dtype != torch.float32 or not onednn.is_usable():
        return model
    # By exact type: a plugin's subclass may compute something else.
    return _rewrite(model, lambda module: cpu_rules.get(type(module), _unchanged)(module), inner_first=True)  # type: ignore[return-value]


def _keeps_plain_form(module: nn.Module) -> bool:
    return getattr(module, "keeps_plain_form", False)


def _unchanged(module: nn.Module) -> nn.Module:
    return module


def _rewrite(module: nn.Module, exchange: Callable[[nn.Module], nn.Module], inner_first: bool = False) -> nn.Module:
    if not inner_first and (exchanged := exchange(module)) is not module:
        return exchanged
    if _keeps_plain_form(module):
        return module
    twin = copy.copy(module)
    twin._modules = {
        name: None if child is None else _rewrite(child, exchange, inner_first)
        for name, child in module._modules.items()
    }
    return exchange(twin) if inner_first else twin
