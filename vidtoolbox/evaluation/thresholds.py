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
        "best_f1": float(_f1(judged, int(truth_counts.sum()), judged.score).max(initial=0)),
        "per_class": per_class,
    }


def _f1(judged: Segments, truth_count: int, thresholds: np.ndarray) -> np.ndarray:
    shown = np.searchsorted(-judged.score.astype(np.float64), -thresholds, side="right")
    return 2 * np.append(0, np.cumsum(judged.fields["right"]))[shown] / (shown + truth_count)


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


def default_threshold(judged: Segments, truth_count: int) -> float:
    """Half the best F1, which is where F1 peaks for calibrated scores (Lipton, Elkan and Naryanaswamy, 2014).

    Unlike the score at which F1 happened to peak, it does not hang on one prediction. It is lowered to that score
    where calibration has left it under, so the right predictions that gave the best F1 are always shown. Actions
    score lower in new places, so it is then lowered for as long as that costs less F1 than chance could.
    """
    if not judged.fields["right"].any():
        return 0.0
    at_scores = _f1(judged, truth_count, judged.score)
    best_score = math.floor(float(judged.score[at_scores.argmax()]) * 1e4) / 1e4
    highest = min(round(float(at_scores.max()) / 2, 2), best_score)
    thresholds = np.append(highest, np.arange(math.ceil(highest * 100) - 1, 0, -1) / 100)
    f1 = _f1(judged, truth_count, thresholds)
    half_a_standard_error = 0.25 / math.sqrt(truth_count)  # of a share, at its largest
    return float(thresholds[np.logical_and.accumulate(f1 >= f1[0] - half_a_standard_error)].min())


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
