"""Preferring detections that fit together as the actions of the training videos did."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from vidtoolbox.errors import require, some
from vidtoolbox.ops import namespace, overlapping_pairs, tiou, to_numpy
from vidtoolbox.ops.chains import JOINT, chain_chances
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Segments, VideoRecord

logger = logging.getLogger(__name__)

_LEAST_JOINED, _MOST_OVERLAPPING = 0.25, 0.05  # shares of all neighbours
_LEAST_TOLD = 0.2  # nats that a class tells of the next, on average
_LEAST_FACTOR = 0.05  # so that what training never showed is unlikely, but not ruled out
_LEAST_SCORE = 0.1  # of a candidate that takes part in chains
_LEAST_KEPT = 0.1  # of a candidate's own score


@POST_PROCESSORS.register_module()
class ActionOrder(PostProcessor):
    """Where actions come in an order, it raises the candidates that join up in that order, and lowers the others.

    It goes before any NMS. Training gives `follows`, which has a row (class, next class, count) for the actions that
    start as another ends, and the number of neighbours that lie `apart`. It gives no rows where actions overlap, seldom
    join, or come in any order. The scores then stay as they are.
    """

    def __init__(self, follows: Sequence[Sequence[int]] | None = (), apart: int = 0, num_classes: int = 1) -> None:
        follows = follows or ()
        require(
            apart >= 0 and all(_is_row(row, num_classes) for row in follows),
            f"follows is [] for no order, or rows of [class, next class, count] with classes numbered from 0 to "
            f"{num_classes - 1}, and apart is a count. They are {follows!r} and {apart!r}.",
        )
        counts = _counts(follows, num_classes)
        self.apart = max(apart / max(apart + counts.sum(), 1), _LEAST_FACTOR)
        joined = (1 - self.apart) * num_classes * _shares(counts)
        self.joined = np.maximum(joined, _LEAST_FACTOR) if counts.any() else None

    @classmethod
    def derive(cls, records: Sequence[VideoRecord], class_names: Sequence[str]) -> dict[str, Any]:
        index = {name: number for number, name in enumerate(class_names)}
        neighbours = [pair for record in records for pair in _neighbours(record)]
        joints = Counter((index[first], index[second]) for kind, first, second in neighbours if kind == "joined")
        kinds, follows = Counter(kind for kind, *_ in neighbours), [[*pair, n] for pair, n in sorted(joints.items())]
        has_order = (
            kinds["joined"] > _LEAST_JOINED * len(neighbours)
            and kinds["overlapping"] <= _MOST_OVERLAPPING * len(neighbours)
            and _told(_counts(follows, len(class_names))) >= _LEAST_TOLD
        )
        if not has_order:
            return {"follows": [], "apart": 0}
        usual = [f"{class_names[first]} then {class_names[second]}" for (first, second), _ in joints.most_common()]
        logger.info("The actions come in an order, with the commonest first: %s.", some(usual))
        return {"follows": follows, "apart": kinds["apart"]}

    def __call__(self, found: Segments, duration: float) -> Segments:
        if self.joined is None:
            return found
        # Each link waits for those before it, which is work for the host.
        segments, scores = (to_numpy(values).astype(np.float64) for values in (found.segment, found.score))
        labels = to_numpy(found.label)
        (links,) = np.nonzero((scores >= _LEAST_SCORE) & (segments[:, 1] > segments[:, 0]))
        # A focal loss leaves scores nearer to a half than the chances are, and squaring the odds undoes that.
        odds = (scores[links] / np.maximum(1 - scores[links], 1e-3)) ** 2
        chances = chain_chances(segments[links], labels[links], odds, self.joined, self.apart)
        support = _chance_of_a_match(segments, labels, segments[links], labels[links], chances)
        rescored = np.maximum(np.sqrt(scores * support), _LEAST_KEPT * scores)
        return found.replace(score=namespace(found.score).asarray(rescored, dtype=found.score.dtype))


def _neighbours(record: VideoRecord) -> Iterator[tuple[str, str, str]]:
    """For each action and the next: whether they are "joined", "apart" or "overlapping", and their classes."""
    actions = sorted((action for action in record.actions if action.end > action.start), key=lambda a: a.start)
    latest_end = -math.inf
    for first, second in pairwise(actions):
        latest_end = max(latest_end, first.end)
        tolerance = JOINT * math.sqrt((first.end - first.start) * (second.end - second.start))
        if second.start < latest_end - tolerance:
            yield "overlapping", first.label, second.label
        else:
            yield "joined" if second.start <= first.end + tolerance else "apart", first.label, second.label


def _is_row(row: Sequence[int], num_classes: int) -> bool:
    return len(row) == 3 and all(isinstance(n, int) and n >= 0 for n in row) and max(row[:2]) < num_classes


def _counts(follows: Sequence[Sequence[int]], num_classes: int) -> np.ndarray:
    counts = np.zeros((num_classes, num_classes))
    for before, after, count in follows:
        counts[before, after] = count
    return counts


def _shares(counts: np.ndarray, left_out: int = 0) -> np.ndarray:
    """Of each row, as if it had three more, of any class. With `left_out`, each is without so many of its own."""
    return (counts - left_out + 3 / counts.shape[1]) / (counts.sum(axis=1, keepdims=True) - left_out + 3)


def _told(counts: np.ndarray) -> float:
    """How much better the next class is guessed if the one before is known. No pair counts towards its own guess."""
    knowing, blind = _shares(counts, left_out=1), _shares(counts.sum(axis=0, keepdims=True), left_out=1)
    before, after = np.nonzero(counts)
    return float(np.average(np.log(knowing[before, after] / blind[0, after]), weights=counts[before, after]))


def _chance_of_a_match(
    segments: np.ndarray, labels: np.ndarray, links: np.ndarray, link_labels: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """That the chain has a link like each segment. Near copies share one chance, so theirs are added up."""
    (likely,) = np.nonzero(chances > 1e-4)
    link, own = overlapping_pairs(links[likely], link_labels[likely], segments, labels, min_tiou=0.25)
    likeness = np.clip(2 * tiou(links[likely[link]], segments[own]) - 0.5, 0, 1)  # from a tIoU of 0.25 to one of 0.75
    return np.minimum(np.bincount(own, likeness * chances[likely[link]], len(segments)), 1)
