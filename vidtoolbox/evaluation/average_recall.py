"""Average recall against the average number of proposals (AR@AN), and its area."""

from typing import Any

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.ops import overlapping_pairs, tiou
from vidtoolbox.registry import METRICS

_THRESHOLDS = np.linspace(0.5, 0.95, 10)


@METRICS.register_module()
class ProposalRecall(Metric):
    """ActivityNet's AR@AN and AUC, ignoring labels, up to `max_proposals` a video (None: as many as there are)."""

    task = "detect"

    def __init__(self, max_proposals: float | None = 100) -> None:
        require(max_proposals is None or max_proposals > 0, f"max_proposals must be positive, not {max_proposals}.")
        self.max_proposals = max_proposals

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        truth, found = comparison.truth, comparison.found
        found = found[np.lexsort((-found.score, found.fields["video"]))]
        video, truth_video = found.fields["video"], truth.fields["video"]
        annotated = np.unique(truth_video)
        budget = self.max_proposals or len(found) / len(annotated)
        offered = np.bincount(video, minlength=len(comparison.records))
        kept = np.minimum((offered * (budget * len(annotated) / max(len(found), 1))).astype(np.int64), offered)
        total = kept[annotated].sum()
        if total == 0:
            return {"AUC": 0.0, "AR@AN": {}}

        # For each threshold and truth, the rank in its video of the first proposal that recalls it.
        proposal, action = overlapping_pairs(found.segment, video, truth.segment, truth_video, _THRESHOLDS[0])
        overlap = tiou(found.segment[proposal], truth.segment[action])
        rank = proposal - np.searchsorted(video, video[proposal])
        first_hit = np.full((len(_THRESHOLDS), len(truth)), np.inf)
        for row, threshold in zip(first_hit, _THRESHOLDS):
            np.minimum.at(row, action[overlap >= threshold], rank[overlap >= threshold])

        shares = np.arange(1, 101) / 100 * (budget * len(annotated) / total)
        available = kept[truth_video]
        recall = np.array([(first_hit < np.minimum(np.floor(available * share), available)).mean() for share in shares])
        number = shares * (total / len(annotated))
        area = (np.diff(number) * (recall[1:] + recall[:-1]) / 2).sum()
        return {
            "AUC": float(area / number[-1]),
            "AR@AN": {f"{round(n, 7):.12g}": r for n, r in zip(number, recall.tolist())},
        }
