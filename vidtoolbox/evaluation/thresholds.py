"""What a threshold shows and costs, and which threshold to choose.

All of it works on judged predictions: `Segments`, best first, with a `label`, a `score`, and whether each is `right`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vidtoolbox.errors import ConfigError, require
from vidtoolbox.structures import Segments

_MOST_POINTS = 200


class OperatingPoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


def at_threshold(
    judged: Segments, truth_counts: np.ndarray, class_names: Sequence[str], threshold: float, seconds: float
) -> dict[str, Any]:
    """The counts and rates of the predictions that reach `threshold`, in all and by class."""
    shown = judged[judged.score >= threshold]
    right = shown.fields["right"]
    hits, misses = (np.bincount(shown.label[rows], minlength=len(class_names)) for rows in (right, ~right))

    def rates(found: int, false_alarms: int, actions: int) -> dict[str, Any]:
        return {
            "actions": actions,
            "found": found,
            "false_alarms": false_alarms,
            "precision": found / max(found + false_alarms, 1),
            "recall": found / max(actions, 1),
            "f1": 2 * found / max(found + false_alarms + actions, 1),
            "false_alarms_per_hour": 3600 * false_alarms / seconds if seconds else None,
        }

    table = np.stack([hits, misses, truth_counts], axis=1)
    per_class = {name: rates(*row) for name, row in zip(class_names, table.tolist())}
    return {
        "threshold": threshold,
        "seconds": seconds,
        **rates(*table.sum(axis=0).tolist()),
        "best_f1": _best_f1(judged, int(truth_counts.sum())),
        "per_class": per_class,
    }


def _best_f1(judged: Segments, truth_count: int) -> float:
    shown = np.searchsorted(-judged.score, -judged.score, side="right")  # equal scores are shown together
    found = np.cumsum(judged.fields["right"])[shown - 1]
    return float((2 * found / (shown + truth_count)).max(initial=0))


def operating_points(judged: Segments, truth_count: int) -> list[OperatingPoint]:
    """At the scores of the right predictions, highest first. Between two of those, nothing more is found."""
    right = judged.fields["right"]
    thresholds = np.floor(judged.score[right].astype(np.float64) * 1e4) / 1e4  # down, so that each stays shown
    thresholds = np.unique(thresholds)[::-1]
    shown = np.searchsorted(-judged.score.astype(np.float64), -thresholds, side="right")
    found = np.cumsum(right)[shown - 1] if len(shown) else shown
    kept = np.unique(np.linspace(0, len(shown) - 1, min(len(shown), _MOST_POINTS)).round().astype(np.int64))
    table = np.stack([thresholds, found / np.maximum(shown, 1), found / truth_count], axis=1)[kept]
    return [OperatingPoint(*row) for row in table.round(4).tolist()]


def default_threshold(judged: Segments, points: Sequence[OperatingPoint]) -> float:
    """Half the best F1, which is where F1 peaks for calibrated scores (Lipton, Elkan and Naryanaswamy, 2014).

    Unlike the score at which F1 happened to peak, it does not hang on one prediction. It is lowered to that score
    where calibration has left it under, so the right predictions that gave the best F1 are always shown. Actions
    score lower in new places, so it is then lowered as far as that adds no false alarm.
    """
    if not points:
        return 0.0

    def f1(point: OperatingPoint) -> float:
        return 2 * point.precision * point.recall / max(point.precision + point.recall, 1e-9)

    best = max(points, key=f1)
    threshold = min(round(f1(best) / 2, 2), best.threshold)
    next_wrong = judged.score[~judged.fields["right"] & (judged.score < threshold)].max(initial=0)
    return min(threshold, (math.floor(next_wrong * 100) + 1) / 100)


def threshold_for(points: Sequence[OperatingPoint], recall: float | None, precision: float | None) -> float:
    """The highest threshold with this recall, or the lowest with this precision."""
    require((recall is None) != (precision is None), "Give either a recall or a precision.")
    name, wanted = ("recall", recall) if precision is None else ("precision", precision)
    require(wanted is not None and 0 < wanted <= 1, f"The {name} is a share above 0 and up to 1, not {wanted}.")
    require(
        points,
        f"This model was not cross-validated in training, so no threshold is known for a {name}. Use --min-score.",
    )
    fitting = [point.threshold for point in points if getattr(point, name) >= wanted]
    if not fitting:
        best = max(getattr(point, name) for point in points)
        raise ConfigError(f"No threshold gave a {name} of {wanted:g} in cross-validation. The highest was {best:g}.")
    return max(fitting) if precision is None else min(fitting)
