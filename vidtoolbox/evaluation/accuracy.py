"""Classification scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.errors import require, require_count
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.registry import METRICS


@METRICS.register_module()
class Accuracy(Metric):
    """Top-k, per-class and mean class accuracy, and the confusion matrix (rows are the truth)."""

    task = "classify"

    def __init__(self, top_k: Sequence[int] = (1, 5)) -> None:
        for k in top_k:
            require_count(top_k=k)
        self.top_k = sorted({1, *top_k})

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        names, found = list(comparison.class_names), comparison.found
        require(
            all(record.tags is None for record in comparison.records),
            "Accuracy needs one label for each video. For several, leave val_evaluator out, or name TagMAP.",
        )
        index = {name: number for number, name in enumerate(names)}
        truth = np.array([index[str(record.label)] for record in comparison.records])

        found = found[np.lexsort((-found.score, found.fields["video"]))]
        video = found.fields["video"]
        rank = np.arange(len(found)) - np.searchsorted(video, video)
        rank_of_truth = np.full(len(truth), np.inf)  # a video with no prediction is wrong
        np.minimum.at(rank_of_truth, video, np.where(found.label == truth[video], rank, np.inf))

        confusion = np.zeros((len(names), len(names)), dtype=np.int64)
        np.add.at(confusion, (truth[video[rank == 0]], found.label[rank == 0]), 1)
        counts = np.bincount(truth, minlength=len(names))
        per_class = {name: float(confusion[n, n] / counts[n]) for n, name in enumerate(names) if counts[n]}
        return {
            **{f"top{k}": float((rank_of_truth < k).mean()) for k in self.top_k if k == 1 or k < len(names)},
            "mean_class_accuracy": float(np.mean(list(per_class.values()))),
            "per_class": per_class,
            "classes_without_truth": [name for name in names if name not in per_class],
            "confusion_matrix": {"classes": names, "counts": confusion.tolist()},
        }
