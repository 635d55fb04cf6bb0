"""The steps that turn out-of-fold predictions into settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vidtoolbox.evaluation.thresholds import OperatingPoint, default_threshold, operating_points
from vidtoolbox.models import task_of
from vidtoolbox.models.streams.probe import USUAL_C
from vidtoolbox.recipes.open_settings import keys_of, open_settings
from vidtoolbox.recipes.out_of_fold import Fold, Weights, pooled
from vidtoolbox.recipes.stream_weights import OpenStreams
from vidtoolbox.registry import POST_PROCESSORS, Settings

Config = Mapping[str, Any]

_UNTUNED = {"stream_weights": None, "calibration": None, "threshold": 0.0, "probe_c": USUAL_C}


@dataclass(frozen=True)
class Tuning:
    settings: dict[str, Any]  # for the final model, by dotted key
    calibration: Settings | None
    operating_points: list[OperatingPoint]


def untuned(config: Config) -> dict[str, Any]:
    """What takes cross-validation, as it is without: equal streams, usual probes, raw scores and no threshold."""
    return {key: _UNTUNED[quantity] for key, quantity in open_settings(config).items() if quantity in _UNTUNED}


def needs_folds(config: Config) -> bool:
    left_open, streams = open_settings(config), OpenStreams.of(config)
    has_choice = streams is not None and len(streams.names) > 1
    return has_choice or any(keys_of(quantity, left_open) for quantity in ("calibration", "threshold", "probe_c"))


def choose_weights(config: Config, folds: Sequence[Fold]) -> Weights:
    streams = OpenStreams.of(config)
    return streams.choose(task_of(config["model"]), folds) if streams else None


def tune(config: Config, folds: Sequence[Fold]) -> Tuning:
    task, left_open, streams = task_of(config["model"]), open_settings(config), OpenStreams.of(config)
    weights, calibration = choose_weights(config, folds), None
    settings = streams.settings(weights) if streams and weights else {}
    for key in keys_of("calibration", left_open):
        fitted = POST_PROCESSORS.find(task.calibration).fit(task.judged(pooled(folds, weights)))
        settings[key] = calibration = {"type": task.calibration, **fitted}
    comparison = pooled(folds, weights, calibration)
    judged, truth_count = task.judged(comparison), len(task.truth(comparison))
    settings |= dict.fromkeys(keys_of("threshold", left_open), default_threshold(judged, truth_count))
    return Tuning(settings, calibration, operating_points(judged, truth_count))
