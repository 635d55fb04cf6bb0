"""The steps that choose settings before anything is trained. Each returns its settings, and changes nothing."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from vidtoolbox.config import AUTO, completed_from, sections_in, setting_at, with_settings
from vidtoolbox.engine.fit import Run
from vidtoolbox.inference.card import read_card
from vidtoolbox.models import build_model, task_of
from vidtoolbox.models.backbones import WeightsUnavailableError
from vidtoolbox.models.building import is_backbone
from vidtoolbox.recipes.effort import (
    affordable_probes,
    streams_in_time,
    streams_worth_training,
    without_unreachable_probe,
)
from vidtoolbox.recipes.mirroring import sides_matter
from vidtoolbox.recipes.open_settings import Recipe, beside, keys_of, open_settings
from vidtoolbox.recipes.stream_weights import is_probe
from vidtoolbox.recipes.subject_size import subject_zoom
from vidtoolbox.recipes.time_scales import time_scales
from vidtoolbox.recipes.tuning import untuned
from vidtoolbox.regions import region_of
from vidtoolbox.registry import MODELS
from vidtoolbox.runtime import processes
from vidtoolbox.tasks.several_labels import EVEN_CHANCE
from vidtoolbox.video.feature_reader import FeatureInfo
from vidtoolbox.video.survey import require_readable

logger = logging.getLogger(__name__)

Config = Mapping[str, Any]

_MANY_ACTIONS = 200  # with fewer, a network learns a backbone's features by heart


def chosen_from_data(config: Config, run: Run) -> dict[str, Any]:
    """The config, with only those settings left open that take cross-validation."""
    steps = (
        _several_labels,
        _as_in_start,
        _regions,
        _ready_features,
        streams_worth_training,
        streams_in_time,
        affordable_probes,
        _pinned_weights,
        _zoom,
        _probe_network,
        _time_scales,
        _mirroring,
        _same_mirroring,
    )
    for step in steps:
        settings = step(config, run)
        config = with_settings(config, settings)
        if step not in (_as_in_start, _pinned_weights):  # which choose nothing
            announce({key: value for key, value in settings.items() if value not in (None, AUTO)})
    return dict(config)


def announce(settings: Config) -> None:
    for key, value in settings.items():
        logger.info("Chosen from the data: %s = %s", key, value)


def _several_labels(config: Config, run: Run) -> dict[str, Any]:
    """A classifier that may give several labels also needs a threshold."""
    if not run.data.multi_label:
        return {}
    model, settings = config["model"], dict[str, Any]({"model.multi_label": True})
    if task_of({**model, "multi_label": True}).needs_threshold and "min_score" not in model:
        is_fitted = model.get("calibration") == AUTO and Recipe.of(config).folds
        settings["model.min_score"] = AUTO if is_fitted else EVEN_CHANCE
    return settings


def _regions(config: Config, run: Run) -> dict[str, Any]:
    """Regions are saved with the model where every training video has the same ones, in frames of one size."""
    by_file = defaultdict(set)
    for record in run.split.train:
        by_file[record.file].add(region_of(record.path))
    own = next(iter(by_file.values()))
    if None not in own and all(regions == own for regions in by_file.values()):
        sizes = {(info.width, info.height) for info in require_readable(list(by_file))}
        if len(sizes) == 1:
            return {"model.regions": sorted(map(list, filter(None, own))), "model.frame_size": list(sizes.pop())}
    return {"model.regions": [], "model.frame_size": None} if config["model"].get("regions") else {}


def _as_in_start(config: Config, run: Run) -> dict[str, Any]:
    """The weights of `load_from` fit only the settings of their training. The steps after them are chosen anew."""
    left_open = open_settings(config)
    if not (config.get("load_from") and keys_of("stream_weights", left_open) + keys_of("step_rate", left_open)):
        return {}
    reopened = keys_of("threshold", left_open) + keys_of("calibration", left_open)
    reopened += ["model.post_processors"] if "post_processors" in config["model"] else []
    model = completed_from(config["model"], read_card(config["load_from"]).config["model"])
    return {"model": model, **{key: setting_at(config, key) for key in reopened}}


def inherited_threshold(config: Config) -> dict[str, Any]:
    """The threshold and calibration of `load_from`, where the config leaves them open."""
    if not config.get("load_from"):
        return {}
    left_open, start = open_settings(config), read_card(config["load_from"]).config
    keys = keys_of("threshold", left_open) + keys_of("calibration", left_open)
    return {key: setting_at(start, key) for key in keys if setting_at(start, key)}


def _ready_features(config: Config, run: Run) -> dict[str, Any]:
    """Data that is `.npy` features has no frames for the usual streams."""
    infos = [run.data.infos[record.path] for record in run.split.train]
    channels = [info.channels for info in infos if isinstance(info, FeatureInfo)]
    if len(channels) < len(infos):
        return {}
    streams = {"features": {"type": "StoredFeatures", "channels": channels[0], "dropout": 0.2}}
    return {beside(key, "streams"): streams for key in keys_of("stream_weights", open_settings(config))}


def _pinned_weights(config: Config, run: Run) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, backbone in sections_in(config["model"], "model"):
        try:
            pins = MODELS.find(backbone["type"]).pinned(backbone) if is_backbone(backbone) else {}
            settings |= {f"{key}.{name}": value for name, value in pins.items()}
        except WeightsUnavailableError as error:
            settings |= without_unreachable_probe(config, key, error)
    return settings


def _zoom(config: Config, run: Run) -> dict[str, Any]:
    keys = keys_of("subject_zoom", open_settings(config))
    return dict.fromkeys(keys, subject_zoom(run.split.train, config["model"].get("reader", "pyav"))) if keys else {}


def _probe_network(config: Config, run: Run) -> dict[str, Any]:
    actions = sum(len(record.actions) for record in run.split.train)
    return dict.fromkeys(keys_of("probe_network", open_settings(config)), actions >= _MANY_ACTIONS)


def _time_scales(config: Config, run: Run) -> dict[str, Any]:
    left_open = open_settings(config)
    if not left_open:
        return {}
    stated_rates = [s["rate"] for _, s in sections_in(config["model"]) if isinstance(s.get("rate"), int | float)]
    batch_size = (setting_at(config, "train_dataloader.batch_size") or 8) * processes.process_count()
    scales = time_scales(
        *(run.split.train, run.data.infos, run.data.class_names, Recipe.of(config), batch_size),
        rate=stated_rates[0] if stated_rates else None,
        may_stride=bool(keys_of("class_strides", left_open)),
    )
    return {key: scales[quantity] for key, quantity in left_open.items() if quantity in scales}


def _mirroring(config: Config, run: Run) -> dict[str, Any]:
    keys = keys_of("mirroring", open_settings(config))
    if not keys:
        return {}
    streams = {key: key.split(".")[-2] for key in keys}
    others = {name for key in keys for name in setting_at(config, key.rsplit(".", 2)[0])} - set(streams.values())
    flow_only = {f"{key.rsplit('.', 2)[0]}.{name}": None for key in keys for name in others}
    flow_only |= {f"{key.rsplit('.', 3)[0]}.stream_weights": None for key in keys}
    probed = with_settings(with_settings(config, untuned(config)), flow_only | dict.fromkeys(keys, True))
    model = build_model(probed["model"], run.data.class_names)
    run.data.prepare(model, run.split.train)
    return {key: not sides_matter(model.store, name, run.split.train) for key, name in streams.items()}


def _same_mirroring(config: Config, run: Run) -> dict[str, Any]:
    """As the streams beside it do. Without one that says, left and right are taken to matter."""
    settings = {}
    for key in keys_of("same_mirroring", open_settings(config)):
        streams = setting_at(config, key.rsplit(".", 2)[0]).values()
        stated = [stream["mirror"] for stream in streams if stream and "mirror" in stream and not is_probe(stream)]
        settings[key] = True in stated and False not in stated
    return settings
