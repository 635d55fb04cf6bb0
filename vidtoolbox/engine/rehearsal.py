"""Choosing settings by how trial models do on the videos that they were not trained on."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vidtoolbox.evaluation import Accuracy, Comparison, DetectionMAP
from vidtoolbox.evaluation.matching import match_activitynet
from vidtoolbox.inference.predictor import load
from vidtoolbox.inference.scoring import analyse_shared, results_of
from vidtoolbox.structures import VideoRecord, VideoResult

logger = logging.getLogger(__name__)

_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_MARGIN = 0.05  # a smaller gain, on so few videos, is as likely luck
_HIGHEST_THRESHOLD = 0.5  # what is more likely than not is shown, however well a few held-back videos scored


class Rehearsal:
    """A trial model with its held-back videos."""

    def __init__(self, folder: Path, records: Sequence[VideoRecord], device: torch.device) -> None:
        self.predictor, self.records = load(folder, str(device)), records
        self.model: Any = self.predictor.model

    def results(self, weights: Mapping[str, float] | None) -> list[VideoResult | None]:
        self.model.stream_weights = dict(weights or self.model.stream_weights)
        return results_of(analyse_shared(self.predictor.analyse_many, [record.path for record in self.records]))


def _pooled(trials: Sequence[Rehearsal], weights: Mapping[str, float] | None) -> Comparison:
    records = [record for trial in trials for record in trial.records]
    results = [result for trial in trials for result in trial.results(weights)]
    return Comparison.of_results(records, trials[0].model.class_names, results)


def choose_stream_weights(trials: Sequence[Rehearsal], preferred: str) -> dict[str, float]:
    """The least share for the other stream that comes near the best score."""
    model = trials[0].model
    (other,) = set(model.encoders) - {preferred}
    metric, name = (Accuracy(), "mean_class_accuracy") if model.task == "classify" else (DetectionMAP(), "average_mAP")
    scores = {share: metric(_pooled(trials, {preferred: 1 - share, other: share}))[name] for share in _SHARES}
    shown = ", ".join(f"{share:.0%}: {score:.2f}" for share, score in scores.items())
    logger.info("On held-back videos, %s by the share of %s: %s", name, other, shown)
    share = next(share for share, score in scores.items() if score >= max(scores.values()) - _MARGIN)
    return {preferred: 1 - share, other: share}


def choose_min_score(trials: Sequence[Rehearsal], weights: Mapping[str, float] | None) -> float:
    return threshold_for(_pooled(trials, weights))


def threshold_for(comparison: Comparison) -> float:
    """The middle of the thresholds whose F1 at tIoU 0.5 is near the best. The very best would hang on one segment."""
    found, claims = match_activitynet(comparison, [0.5])
    thresholds = np.arange(1, 100) / 100
    shown = np.searchsorted(-found.score, -thresholds, side="right")
    f1 = 2 * np.append(0, np.cumsum(claims[0] >= 0))[shown] / (shown + len(comparison.truth))
    if not f1.any():
        return 0.0
    middle = float(np.average(thresholds, weights=np.exp((f1 - f1.max()) / _MARGIN)))
    return round(min(middle, _HIGHEST_THRESHOLD), 2)
