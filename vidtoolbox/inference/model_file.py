"""The model file: one safetensors file with the weights and, as JSON, all else that prediction needs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from vidtoolbox import plugins, registry
from vidtoolbox.config import sections_in
from vidtoolbox.errors import PluginError, WeightsError
from vidtoolbox.inference.card import FORMAT_VERSION, KEY, ModelCard, is_exported, model_path, read_card
from vidtoolbox.models import VideoModel, build_model
from vidtoolbox.models.weights import State, entries_under, load_exactly
from vidtoolbox.runtime.files import replacing
from vidtoolbox.splits.source import DataSource

_RANGES = "int8_ranges."
_PREDICTING = (registry.MODELS, registry.POST_PROCESSORS, registry.FRAME_SAMPLERS, registry.READERS)


def save_model(
    path: Path, model: VideoModel, config: Mapping[str, Any], heads: bool = True, **of_training: Any
) -> None:
    """`of_training` are the card's `trained_on`, `history` and `operating_points`."""
    settings = _without_weight_sources(config["model"])
    data = {
        key: value
        for key, value in config.get("data", {}).items()
        if key not in ("videos", "trimmed", "other_formats", "region")
    }
    if any(
        path.is_absolute() for path in DataSource(data.get("path")).paths
    ):  # a shared model should not tell of its author's folders
        del data["path"]
    card = ModelCard(
        config={"model": settings, "data": data, "val_evaluator": config.get("val_evaluator")},
        class_names=model.class_names if heads else [],
        preprocessing=model.front_end.describe(),
        packages={name: plugins.package_of(part) for name, part in _parts(settings) if part is not None},
        **of_training,
    )
    state = {
        key: value.detach().cpu().contiguous().clone()
        for key, value in model.state_dict().items()
        if heads or key.startswith("backbone.")
    }
    write_model_file(path, card, state, {})


def write_model_file(path: Path, card: ModelCard, state: State, int8_ranges: State) -> None:
    tensors = {**state, **{_RANGES + name: values.contiguous() for name, values in int8_ranges.items()}}
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        safetensors.torch.save_file(
            tensors, scratch, {KEY: json.dumps(asdict(replace(card, format_version=FORMAT_VERSION)))}
        )
        scratch.chmod(mode)  # safetensors makes files that only their owner can read


def read_model_file(path: str | Path) -> tuple[ModelCard, State, State]:
    """Its card, its weights, and the ranges that `quantize` measured, if any."""
    if is_exported(path):
        raise WeightsError(
            f"{path} is an export, which only predicts. Give the model.safetensors that it was made from."
        )
    card, tensors = read_card(path), safetensors.torch.load_file(model_path(path))
    weights = {key: value for key, value in tensors.items() if not key.startswith(_RANGES)}
    return card, weights, entries_under(_RANGES, tensors)


def restore_model(card: ModelCard, state: State, settings: Mapping[str, Any], source: object) -> VideoModel:
    """The model that `settings` describe, with the file's classes and weights."""
    if not card.class_names:
        raise WeightsError(
            f"{source} holds a backbone with no head, so it can only start a training: "
            f"vidtoolbox train CONFIG --cfg-options model.backbone.pretrained={source}"
        )
    for name, part in _parts(settings):
        if part is None and (package := card.packages.get(name, "vidtoolbox")) != "vidtoolbox":
            if package in plugins.failures:
                mend = f"which failed to import: {plugins.failures[package]}"
            elif package.endswith(".py"):
                mend = (
                    f"and a model never imports a file by itself. Add --plugin {package}, or plugins=[...] in Python."
                )
            else:
                mend = "which is not installed. Install it, and try again."
            raise PluginError(f"{source} needs the part {name} from the plugin {package}, {mend}")
    model = build_model(settings, card.class_names)
    load_exactly(model, state, source)
    return model


def _parts(settings: Any) -> Iterator[tuple[str, Any]]:
    """The name of each part that the settings use, with the part if it is registered."""
    for _, section in sections_in(settings):
        if isinstance(name := section.get("type"), str):
            built_in = (kind.get(name) for kind in _PREDICTING if name in kind.built_in())
            yield name, next(built_in, None) or next(filter(None, (kind.get(name) for kind in _PREDICTING)), None)
        for setting, kind in (("reader", registry.READERS), ("task", registry.TASKS)):
            if isinstance(name := section.get(setting), str):
                yield name, kind.get(name)


def _without_weight_sources(settings: Any) -> Any:
    if isinstance(settings, Mapping):
        return {key: _without_weight_sources(value) for key, value in settings.items() if key != "pretrained"}
    return [_without_weight_sources(value) for value in settings] if isinstance(settings, list | tuple) else settings
