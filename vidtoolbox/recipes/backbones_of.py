"""The backbones of a model file or of a config, ready to extract features."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vidtoolbox.config import load_config, setting_at
from vidtoolbox.errors import require, suggest
from vidtoolbox.features import FeatureStore
from vidtoolbox.inference.card import model_path
from vidtoolbox.inference.predictor import load
from vidtoolbox.models import VideoModel, build_model
from vidtoolbox.recipes.open_settings import open_settings
from vidtoolbox.runtime.device import choose_device, place


def backbones_of(
    source: str | Path,
    every: float,
    span: float | None = None,
    names: Sequence[str] = (),
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> FeatureStore:
    """A store with a step `every` so many seconds, of the streams with these `names`, or of all that have backbones."""
    is_saved = model_path(source).suffix == ".safetensors"
    model = load(source, device, options=options).model if is_saved else _untrained(source, options)
    offered = model.front_end.backbone_extractors()
    require(offered, f"{source} has no backbone, so it gives no features. Flow and ready features are not written.")
    for name in names:
        require(name in offered, f"{source} has no stream {name!r} with a backbone. {suggest(name, offered)}")
    extractors = {name: offered[name].paced(every, span) for name in names or offered}
    for name, extractor in () if is_saved else extractors.items():
        require(
            extractor.backbone.starts_trained,
            f"In {source}, {name} has no pretrained weights, so its features would be random. Give a trained model.",
        )
        extractor.backbone.init_weights()
        place(extractor.backbone, choose_device(device)).eval()
    return FeatureStore(extractors, 1 / every, model.reader)


def _untrained(source: str | Path, options: Mapping[str, Any] | None) -> VideoModel:
    """With the parts' defaults for all that the config leaves to the data."""
    config = load_config(source, options).to_dict()
    for key in open_settings(config):
        owner, _, name = key.rpartition(".")
        setting_at(config, owner).pop(name, None)
    model = {**config.get("model", {}), "post_processors": []}
    return build_model(model, model.get("class_names") or list(map(str, range(model.get("num_classes") or 2))))
