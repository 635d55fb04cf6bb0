"""Where a pretrained backbone's weights are: shared by the process, or embedded or trained and so the model's own."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import torch
from torch import nn

from vidtoolbox.errors import WeightsError
from vidtoolbox.models.backbones.pretrained import networks
from vidtoolbox.models.backbones.pretrained.families import Family
from vidtoolbox.models.weights import State, entries_under
from vidtoolbox.runtime.hub import Repository

_shared: dict[tuple[object, ...], Any] = {}


class PublicWeights:
    """The weights as published. They are read when first needed, and once in a process."""

    def __init__(self, family: Family, repository: Repository | None, sha256: str | None) -> None:
        self.family, self._repository, self._sha256 = family, repository, sha256

    @property
    def repository(self) -> Repository:
        if self._repository is None:
            raise WeightsError(
                "These weights came from a local folder, and these settings no longer say which. "
                "Give the folder as the backbone's name, or the model file as its `pretrained`."
            )
        return self._repository

    @property
    def sha256(self) -> str:
        self._sha256 = self._sha256 or self.repository.sha256()
        return self._sha256

    def read(self) -> State:
        files = self.repository.verified_weight_files(self.sha256)
        return networks.read_weights(self.family, files, self.repository.name)

    def shared_state(self) -> State:
        return self._once("state", self.read)

    def shared_network(self, dtype: torch.dtype, device: torch.device) -> nn.Module:
        return self._once((dtype, device), lambda: networks.frozen_network(self.family, self.read(), dtype, device))

    def _once[Value](self, form: object, make: Callable[[], Value]) -> Value:
        config = json.dumps(self.family.config | self.family.config_changes(), sort_keys=True)
        key = self._repository, self.sha256, config, form
        if key not in _shared:
            with networks.LOCK:
                if key not in _shared:
                    _shared[key] = make()
        return _shared[key]


class Weights(nn.Module):
    """Gives the network to run. Its state is the `trained` layers and, if `embed`, the others under "frozen.".

    `may_be_saved` says that a model file may be about to fill it. Loading one starts by asking for the state, to
    compare names and shapes, and that must not fetch the public weights. So until `start` or the first run, the state
    then holds placeholders.
    """

    def __init__(self, public: PublicWeights, fine_tune: int | Literal["all"], embed: bool, may_be_saved: bool) -> None:
        super().__init__()
        self.public, self.family = public, public.family
        self.has_frozen_layers = fine_tune != "all"
        self.embeds = embed and self.has_frozen_layers
        self.trained = nn.ModuleList()
        self.is_trained_filled = False
        self._trained_paths: list[str] = []
        self._gives_placeholders = may_be_saved
        self._embedded: State | None = None  # from a model file; always float32 on the CPU
        self._embedded_networks: dict[tuple[torch.dtype, torch.device], nn.Module] = {}
        if fine_tune:
            network = networks.empty_network(self.family)
            self._trained_paths = [""] if fine_tune == "all" else networks.last_layers(self.family, network, fine_tune)
            self.trained.extend(network.get_submodule(path).train() for path in self._trained_paths)
            for parameter in self.trained.parameters():
                nn.init.zeros_(parameter)

    def start(self) -> None:
        """Begin from the public weights. The frozen ones still wait until they are needed."""
        self._gives_placeholders = False
        if self.trained:
            state = self.public.read()
            with torch.inference_mode(False):
                for path, layer in zip(self._trained_paths, self.trained):
                    layer.load_state_dict(entries_under(_prefix(path), state))
        self.is_trained_filled = True

    def network(self, dtype: torch.dtype, device: torch.device) -> nn.Module:
        """With its frozen layers in `dtype` on `device`."""
        self._start_if_empty()
        if not self.has_frozen_layers:
            return self.trained[0]
        return networks.with_layers(self._frozen_network(dtype, device), dict(zip(self._trained_paths, self.trained)))

    def _start_if_empty(self) -> None:
        if not self.is_trained_filled:
            with networks.LOCK:
                if not self.is_trained_filled:
                    self.start()

    def _frozen_network(self, dtype: torch.dtype, device: torch.device) -> nn.Module:
        if self._embedded is None:
            return self.public.shared_network(dtype, device)
        # Not shared: nothing proves that a file holds the weights that its settings name.
        if (dtype, device) not in self._embedded_networks:
            with networks.LOCK:
                if (dtype, device) not in self._embedded_networks:
                    network = networks.frozen_network(self.family, self._embedded, dtype, device)
                    self._embedded_networks = {(dtype, device): network}
        return self._embedded_networks[dtype, device]

    @cached_property
    def _placeholders(self) -> State:
        """The frozen weights' names and shapes, with no values that could be saved by mistake."""
        state = self._frozen_part(networks.empty_network(self.family).state_dict())
        return {key: value.to("meta") for key, value in state.items()}

    def _frozen_part(self, state: State) -> State:
        trained = tuple(_prefix(path) for path in self._trained_paths)
        return {key: value for key, value in state.items() if not key.startswith(trained)}

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if not self._gives_placeholders:
            self._start_if_empty()
        if not self.embeds:
            return
        if self._embedded is not None:
            frozen = self._embedded
        elif self._gives_placeholders:
            frozen = self._placeholders
        else:
            frozen = self._frozen_part(self.public.shared_state())
        destination.update({f"{prefix}frozen.{key}": value for key, value in frozen.items()})

    def _load_from_state_dict(  # type: ignore[override]
        self, state: State, prefix: str, metadata: Any, strict: bool, missing: list[str], *faults: list[str]
    ) -> None:
        frozen_prefix = f"{prefix}frozen."
        if self.embeds:
            given = {key: value for key, value in entries_under(frozen_prefix, state).items() if not value.is_meta}
            absent = [key for key in self._placeholders if key not in given]
            missing.extend(frozen_prefix + key for key in absent)
            if not absent:
                self._embedded = {key: given[key].detach().to("cpu", torch.float32) for key in self._placeholders}
                self._embedded_networks = {}
            state = {key: value for key, value in state.items() if not key.startswith(frozen_prefix)}
        if self.trained and all(key in state for key in self.trained.state_dict(prefix=f"{prefix}trained.")):
            self.is_trained_filled = True
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *faults)


def _prefix(path: str) -> str:
    return f"{path}." if path else ""
