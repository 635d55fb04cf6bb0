"""Metrics. They need no videos and no torch."""

from vidtoolbox.evaluation.accuracy import Accuracy
from vidtoolbox.evaluation.average_precision import DetectionMAP
from vidtoolbox.evaluation.average_recall import ProposalRecall
from vidtoolbox.evaluation.base import Comparison, Metric, headline, score
from vidtoolbox.evaluation.spotting import CorrectEvents, SpottingMAP
from vidtoolbox.evaluation.states import StateScores
from vidtoolbox.evaluation.tags import TagMAP

__all__ = [
    "Accuracy",
    "Comparison",
    "CorrectEvents",
    "DetectionMAP",
    "Metric",
    "ProposalRecall",
    "SpottingMAP",
    "StateScores",
    "TagMAP",
    "headline",
    "score",
]
