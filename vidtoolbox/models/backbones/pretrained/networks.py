"""Building transformers' networks and reading their weights. transformers is imported only when one is built."""

import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from vidtoolbox.errors import WeightsError, some
from vidtoolbox.models.backbones.pretrained import attention
from vidtoolbox.models.backbones.pretrained.families import Family
from vidtoolbox.models.weights import State, entries_under

LOCK = threading.RLock()
"""Held for all building and loading, during which transformers changes global settings."""


def empty_network(family: Family) -> nn.Module:
    """Its weights are not initialised, and so take neither time nor memory."""
    with _building():
        from transformers.initialization import no_init_weights

        model_class, config = _class_and_config(family)
        with no_init_weights():
            network = model_class(config, **family.model_arguments())
        family.adapt(network)
        return network.eval()


def read_weights(family: Family, files: Sequence[Path], source: str) -> State:
    """The float32 state of `empty_network`. transformers knows the older names that checkpoints use."""
    with _building():
        model_class, config = _class_and_config(family)
        try:
            stored = {key: value for path in files for key, value in safetensors.torch.load_file(path).items()}
        except safetensors.SafetensorError as error:
            raise WeightsError(f"The weights of {source} are damaged: {error}") from error
        tower = entries_under("vision_model.", stored)  # of a model that also reads text
        if tower and not hasattr(empty_network(family), "vision_model"):
            stored = tower
        network, report = model_class.from_pretrained(
            None,
            config=config,
            state_dict=stored,
            dtype=torch.float32,
            attn_implementation=config._attn_implementation,
            ignore_mismatched_sizes=True,  # in the parts that `adapt` removes; the others are refused below
            output_loading_info=True,
            **family.model_arguments(),
        )
        family.adapt(network)
        state = network.state_dict()
    left_random = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    if faulty := [key for key in state if key in left_random]:
        raise WeightsError(
            f"The weights of {source} do not fit its config: {len(faulty)} are missing or of another shape "
            f"({some(faulty, 3)})."
        )
    return state


def frozen_network(family: Family, state: State, dtype: torch.dtype, device: torch.device) -> nn.Module:
    """`state` may lack the layers that `with_layers` will replace."""
    with _building():
        network = empty_network(family)
        network.load_state_dict(state, strict=False, assign=True)
        return network.requires_grad_(False).to(device, dtype)


def text_tower(config: Mapping[str, Any], files: Sequence[Path]) -> nn.Module:
    """SigLIP's. Its weights stay mapped from their files, so only the words that are used are ever read."""
    with _building():
        from transformers import SiglipTextConfig, SiglipTextModel
        from transformers.initialization import no_init_weights

        with no_init_weights():
            network = SiglipTextModel(SiglipTextConfig(**config))
        stored = {key: value for path in files for key, value in safetensors.torch.load_file(path).items()}
        tower: Any = network.text_model if hasattr(network, "text_model") else network
        tower.load_state_dict(entries_under("text_model.", stored), assign=True)
        return network.eval()


def last_layers(family: Family, network: nn.Module, blocks: int) -> list[str]:
    """The paths of the last `blocks`, and of the layers after them."""
    modules = dict(network.named_modules())
    stack = next(path for path, module in modules.items() if isinstance(module, nn.ModuleList))
    paths = [f"{stack}.{number}" for number in range(family.depth - blocks, family.depth)]
    for name in family.after_blocks:
        matches = [path for path in modules if path.rpartition(".")[2] == name]
        paths += sorted(matches, key=len)[:1]
    return paths


def with_layers(network: nn.Module, layers: Mapping[str, nn.Module]) -> nn.Module:
    """A twin that has these layers at these paths, and shares all others. `network` stays as it is."""
    for path, layer in layers.items():
        network = _with_layer(network, path, layer)
    return network


def _with_layer(parent: nn.Module, path: str, layer: nn.Module) -> nn.Module:
    if not path:
        return layer
    name, _, rest = path.partition(".")
    twin = copy.copy(parent)
    twin._modules = {**parent._modules, name: _with_layer(parent.get_submodule(name), rest, layer)}
    return twin


def _class_and_config(family: Family) -> tuple[Any, Any]:
    import transformers

    model_class = getattr(transformers, family.class_name)
    values = {key: value for key, value in family.config.items() if key != "model_type"}
    attention.register()
    kind = attention.NAME if model_class._supports_sdpa else "eager"
    return model_class, model_class.config_class(**values | family.config_changes(), attn_implementation=kind)


@contextmanager
def _building() -> Iterator[None]:
    """Quietly, and so that it does not matter when: the run's random numbers and autograd's mode play no part."""
    with LOCK, torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.no_grad():
        from transformers.utils import logging

        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging._tqdm_active = False  # `disable_progress_bar` would also switch off the bars of downloads
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            logging._tqdm_active = had_bars
