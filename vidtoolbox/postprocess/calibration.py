"""Turning scores into the chance of being right. Both keep the order of a video's predictions."""

from typing import Any

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.ops import namespace
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Array, Segments

_TINY = 1e-12


class Calibration(PostProcessor):
    """A model's last post-processor, fitted to predictions on videos that it was not trained on.

    This one leaves the scores as they are.
    """

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found

    @classmethod
    def fit(cls, judged: Segments) -> dict[str, Any]:
        """Its settings, from predictions with their `video`, their `score`, and whether each is `right`."""
        return {}

    def uncalibrated(self, score: float) -> float:
        """The score that becomes this one."""
        return score


@POST_PROCESSORS.register_module()
class PlattScaling(Calibration):
    """For scores that each stand alone: their log-odds times `slope`, plus `intercept` (Platt, 1999)."""

    def __init__(self, slope: float = 1.0, intercept: float = 0.0) -> None:
        require(slope > 0, f"slope must be positive, not {slope}.")
        self.slope, self.intercept = slope, intercept

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found.replace(score=_chance(self.slope * _log_odds(found.score) + self.intercept))

    def uncalibrated(self, score: float) -> float:
        return float(_chance((_log_odds(np.array(score)) - self.intercept) / self.slope))

    @classmethod
    def fit(cls, judged: Segments) -> dict[str, Any]:
        from sklearn.linear_model import LogisticRegression  # slow to import

        right = judged.fields["right"]
        if right.all() or not right.any():
            return {}
        # Platt's soft target, which keeps a few well-parted predictions from being called certain.
        chance = right * (right.sum() + 1) / (right.sum() + 2)
        odds = np.tile(_log_odds(judged.score), 2)[:, None]
        targets, weights = np.repeat([1, 0], len(right)), np.concatenate([chance, 1 - chance])
        line = LogisticRegression().fit(odds, targets, sample_weight=10 * weights)  # weights that outweigh its penalty
        slope, intercept = round(line.coef_.item(), 4), round(line.intercept_.item(), 4)
        return {"slope": slope, "intercept": intercept} if slope > 0.1 else {}


@POST_PROCESSORS.register_module()
class TemperatureScaling(Calibration):
    """For scores that sum to 1 over a video: flatter for a `temperature` above 1, and sharper below."""

    def __init__(self, temperature: float = 1.0) -> None:
        require(temperature > 0, f"temperature must be positive, not {temperature}.")
        self.temperature = temperature

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found.replace(score=self.chances(found.score, namespace(found.score).zeros(len(found), dtype=int)))

    def chances(self, scores: Array, video: Array) -> Array:
        """For the scores of any number of videos."""
        xp = namespace(scores)
        powers = xp.maximum(scores.astype(xp.float64), _TINY) ** (1 / self.temperature)
        return powers / xp.bincount(video, powers, minlength=1)[video]

    @classmethod
    def fit(cls, judged: Segments) -> dict[str, Any]:
        _, video = np.unique(judged.fields["video"], return_inverse=True)
        doubt = 1 / (video.max() + 2)  # a few videos, all right, do not make a model certain
        targets = judged.fields["right"] * (1 - doubt) + doubt / np.bincount(video)[video]
        logs = np.log(np.maximum(judged.score.astype(np.float64), _TINY))

        def cross_entropy(temperature: float) -> float:
            totals = np.bincount(video, np.exp(logs / temperature))[video]
            return float(-(targets * (logs / temperature - np.log(totals))).sum())

        return {"temperature": round(float(min(np.geomspace(0.1, 10, 81), key=cross_entropy)), 3)}


def _log_odds(scores: Array) -> Array:
    xp = namespace(scores)
    scores = xp.clip(scores.astype(xp.float64), _TINY, 1 - 1e-9)
    return xp.log(scores / (1 - scores))


def _chance(log_odds: Array) -> Array:
    return 1 / (1 + namespace(log_odds).exp(-log_odds))
