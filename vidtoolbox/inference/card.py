"""What a model file says of its model. Reading it needs no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import safetensors

import vidtoolbox
from vidtoolbox.errors import WeightsError, require
from vidtoolbox.evaluation.thresholds import OperatingPoint, threshold_for

FORMAT_VERSION = 2
KEY = "vidtoolbox"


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


def model_path(path: str | Path) -> Path:
    """A work folder stands for the model file in it."""
    path = Path(path).expanduser()
    return path / "model.safetensors" if path.is_dir() else path


def read_card(path: str | Path) -> ModelCard:
    """The card of a file in any released format, as the present format has it."""
    path = model_path(path)
    if not path.is_file():
        raise WeightsError(f"There is no model file at {path}. `vidtoolbox train` leaves one in its work folder.")
    try:
        fields = json.loads(_metadata(path)[KEY])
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


def is_exported(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def _metadata(path: Path) -> Mapping[str, str]:
    if is_exported(path):
        return {entry.key: entry.value for entry in read_graph(path).metadata_props}
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata() or {}


def read_graph(path: Path) -> Any:
    """An exported model."""
    require(find_spec("onnx") and find_spec("onnxruntime"), f"{path} needs: pip install onnx onnxruntime")
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, load_external_data=False)
    except DecodeError as error:
        raise WeightsError(f"{path} is damaged, or not an ONNX file.") from error
    if not any(entry.key == KEY for entry in graph.metadata_props):
        raise WeightsError(f"{path} does not say how to run it. Write it with this version's `vidtoolbox export`.")
    return graph


def from_format_1(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's settings. Format 1 models were trained on untagged video read as BT.601, whatever its size."""
    reader = model.get("reader", "pyav")
    reader = reader if isinstance(reader, Mapping) else {"type": reader}
    return {**model, "reader": {"untagged_colours": "bt601", **reader}} if reader.get("type") == "pyav" else dict(model)
