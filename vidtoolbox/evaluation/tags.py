"""Scores of videos that may have several labels."""

from typing import Any

import numpy as np

from vidtoolbox.evaluation.average_precision import ranking_precision
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.registry import METRICS


def true_tags(comparison: Comparison) -> np.ndarray:
    """(videos, classes) booleans."""
    return np.array([np.isin(comparison.class_names, record.labels) for record in comparison.records])


@METRICS.register_module()
class TagMAP(Metric):
    """The mean over classes of the average precision with which the videos that have the label are ranked first."""

    task = "classify"

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        truth, found = true_tags(comparison), comparison.found
        scores = np.full(truth.shape, -np.inf)
        np.maximum.at(scores, (found.fields["video"], found.label), found.score)
        per_class = {}
        for name, own, is_true in zip(comparison.class_names, scores.T, truth.T):
            is_scored = np.isfinite(own)  # a label that was never given is not found at any rank
            if is_true.any():
                share = float(is_scored[is_true].mean())
                per_class[name] = share and share * ranking_precision(own[is_scored], is_true[is_scored])
        return {
            "mAP": float(np.mean(list(per_class.values()) or [0])),
            "per_class": per_class,
            "classes_without_truth": [name for name in comparison.class_names if name not in per_class],
        }
