"""The model file: one safetensors file with the weights and, as JSON, all else that prediction needs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

import vidtoolbox
from vidtoolbox import plugins, registry
from vidtoolbox.config import sections_in
from vidtoolbox.errors import PluginError, WeightsError
from vidtoolbox.evaluation.thresholds import OperatingPoint, threshold_for
from vidtoolbox.models import VideoModel, build_model
from vidtoolbox.models.weights import State, load_exactly
from vidtoolbox.runtime.files import replacing
from vidtoolbox.splits.source import DataSource

FORMAT_VERSION = 2
_KEY = "vidtoolbox"
_PREDICTING = (registry.MODELS, registry.POST_PROCESSORS, registry.FRAME_SAMPLERS, registry.READERS)


@dataclass(frozen=True)
class ModelCard:
    """Everything in a model file but the weights."""

    config: dict[str, Any]  # `model`, and the `data` and `val_evaluator` that `test` starts from
    class_names: list[str]  # empty for a backbone without heads
    preprocessing: dict[str, Any] = field(default_factory=dict)  # for other programs; ours follow `config`
    packages: dict[str, str] = field(default_factory=dict)  # where each part comes from
    trained_on: list[str] = field(default_factory=list)  # marks of all that it and its ancestors have seen; no names
    operating_points: list[list[float]] = field(default_factory=list)  # out of fold: threshold, precision, recall
    history: dict[str, list[list[float]]] = field(default_factory=dict)  # (iteration, value) of losses and scores
    written_by: str = f"vidtoolbox {vidtoolbox.__version__}"
    format_version: int = FORMAT_VERSION

    def threshold_for(self, recall: float | None, precision: float | None) -> float:
        return threshold_for([OperatingPoint(*point) for point in self.operating_points], recall, precision)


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
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        safetensors.torch.save_file(state, scratch, {_KEY: json.dumps(asdict(card))})
        scratch.chmod(mode)  # safetensors makes files that only their owner can read


def model_path(path: str | Path) -> Path:
    """A work folder stands for the model file in it."""
    path = Path(path).expanduser()
    return path / "model.safetensors" if path.is_dir() else path


def read_model_file(path: str | Path) -> tuple[ModelCard, State]:
    return read_card(path), safetensors.torch.load_file(model_path(path))


def read_card(path: str | Path) -> ModelCard:
    """The card of a file in any released format, as the present format has it."""
    path = model_path(path)
    if not path.is_file():
        raise WeightsError(f"There is no model file at {path}. `vidtoolbox train` leaves one in its work folder.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            fields = json.loads((file.metadata() or {})[_KEY])
        if fields["format_version"] > FORMAT_VERSION:
            raise WeightsError(f"{path} was written by {fields['written_by']} in a newer format. Upgrade vidtoolbox.")
        card = ModelCard(**fields)
        if not (isinstance(card.config["model"], dict) and isinstance(card.packages, dict)):
            raise ValueError("its model or its packages are not a dict")
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RecursionError) as error:
        raise WeightsError(
            f"{path} is damaged, or not a vidtoolbox model file. "
            "`vidtoolbox convert` makes one from a TDN or C3D checkpoint."
        ) from error
    if card.format_version == 1:
        card = replace(card, config={**card.config, "model": from_format_1(card.config["model"])})
    return card


def from_format_1(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's settings. Format 1 models were trained on untagged video read as BT.601, whatever its size."""
    reader = model.get("reader", "pyav")
    reader = reader if isinstance(reader, Mapping) else {"type": reader}
    return {**model, "reader": {"untagged_colours": "bt601", **reader}} if reader.get("type") == "pyav" else dict(model)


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
