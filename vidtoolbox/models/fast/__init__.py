"""Fast paths. Each is a twin of a built model that shares its weights, with some modules exchanged.

The plain model stays the definition, the thing that is saved, and the tests' oracle.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import nn

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.fast import gpu, gpu_inference, inference, replay, training
from vidtoolbox.ops import onednn

__all__ = ["for_inference", "for_training", "replay"]

Module = TypeVar("Module", bound=nn.Module)
Rules = Mapping[type, Callable[[Any], nn.Module]]


def for_inference(model: Module) -> Module:
    """For the weights as they are now, in eval mode and without gradients."""
    with torch.no_grad():
        return _twin(model.eval(), inference.RULES, gpu_inference.RULES)


def for_training(model: Module) -> Module:
    return _twin(model, training.RULES, {})


def _twin(model: Module, cpu_rules: Rules, gpu_rules: Rules) -> Module:
    weight = next(model.parameters(), torch.empty(0))
    if weight.dtype != torch.float32:
        return model
    if weight.is_cuda and gpu.has_bfloat16(weight.device):
        return _with_gpu_backbones(model, gpu_rules)
    return _rewrite(model, cpu_rules) if weight.is_cpu and onednn.is_usable() else model


def _with_gpu_backbones(module: Any, rules: Rules) -> Any:
    if isinstance(module, Backbone):
        return gpu.accelerate(_rewrite(module, rules))
    return _with_children(module, lambda child: _with_gpu_backbones(child, rules))


def _rewrite(module: Any, rules: Rules) -> Any:
    """Inner modules first, and by exact type: a plugin's subclass may compute something else."""
    twin = _with_children(module, lambda child: _rewrite(child, rules))
    return rules[type(twin)](twin) if type(twin) in rules else twin


def _with_children(module: nn.Module, exchange: Callable[[nn.Module], nn.Module]) -> nn.Module:
    if getattr(module, "keeps_plain_form", False):
        return module
    twin = copy.copy(module)
    twin._modules = {name: None if child is None else exchange(child) for name, child in module._modules.items()}
    return twin
