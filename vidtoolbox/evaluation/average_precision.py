"""Mean average precision of detections."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.errors import require, require_choice
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.evaluation.matching import IGNORED, PROTOCOLS
from vidtoolbox.registry import METRICS

DEFAULT_TIOU = (0.3, 0.4, 0.5, 0.6, 0.7)


def precision_at_ranks(claims: np.ndarray, interpolate: bool) -> np.ndarray:
    """(thresholds, detections) precision after each of one class's detections, best first."""
    precision = np.cumsum(claims >= 0, axis=1) / np.maximum(np.cumsum(claims != IGNORED, axis=1), 1)
    return np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1] if interpolate else precision


def average_precision(claims: np.ndarray, truth_count: int, interpolate: bool) -> np.ndarray:
    return (precision_at_ranks(claims, interpolate) * (claims >= 0)).sum(axis=1) / truth_count


def mean_precisions(
    comparison: Comparison, labels: np.ndarray, claims: np.ndarray, keys: Sequence[str], interpolate: bool
) -> dict[str, Any]:
    """The mAP under each of the `keys`, which name the rows of `claims`, and each class's share in it."""
    counts = np.bincount(comparison.truth.label, minlength=len(comparison.class_names))
    by_class = np.argsort(labels, kind="stable")
    groups = np.split(by_class, np.searchsorted(labels[by_class], np.arange(1, len(counts))))
    table = {
        name: average_precision(claims[:, rows], count, interpolate)
        for name, rows, count in zip(comparison.class_names, groups, counts.tolist())
        if count
    }
    mean = np.mean(list(table.values()), axis=0)
    return {
        "mAP": dict(zip(keys, mean.tolist())),
        "average_mAP": float(mean.mean()),
        "per_class": {name: dict(zip(keys, values.tolist())) for name, values in table.items()},
        "classes_without_truth": [name for name in comparison.class_names if name not in table],
    }


def ranking_precision(scores: np.ndarray, is_true: np.ndarray) -> float:
    """The average precision of items that each have a score, not interpolated. Equal scores share their last rank."""
    ranked, true = np.sort(-scores), np.sort(-scores[is_true])
    return float((np.searchsorted(true, true, side="right") / np.searchsorted(ranked, true, side="right")).mean())


@METRICS.register_module()
class DetectionMAP(Metric):
    """mAP at each `tiou`, exactly as the official `activitynet` or `thumos14` evaluator gives it."""

    task = "detect"

    def __init__(self, protocol: str = "activitynet", tiou: Sequence[float] | float = DEFAULT_TIOU) -> None:
        require_choice("protocol", protocol, PROTOCOLS)
        self.protocol = protocol
        self.tiou = [tiou] if isinstance(tiou, int | float) else list(dict.fromkeys(tiou))
        require(self.tiou and all(0 < t <= 1 for t in self.tiou), f"tIoU thresholds lie above 0, up to 1, not {tiou}.")

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        found, claims = PROTOCOLS[self.protocol](comparison, self.tiou)
        keys = [f"{threshold:g}" for threshold in self.tiou]
        values = mean_precisions(comparison, found.label, claims, keys, interpolate=self.protocol == "activitynet")
        return values | {"protocol": self.protocol}
