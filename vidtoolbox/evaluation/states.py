"""Scores of the states of frames, as in Lea and others (2017) and MS-TCN."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vidtoolbox.errors import DataError, require
from vidtoolbox.evaluation.average_precision import ranking_precision
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.ops import overlapping_pairs, spans, tiou
from vidtoolbox.registry import METRICS
from vidtoolbox.structures import Segments, VideoRecord, middles

_SLIGHT_OVERLAP = 0.02  # of the labelled time: people's times overlap a little where they mean to touch


class KnownFrames(NamedTuple):
    """One video's, each (frames, classes)."""

    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray


def states_overlap(records: Sequence[VideoRecord]) -> bool:
    """Whether a frame may be in several states at once."""
    covered, by_class = 0.0, 0.0
    for record in records:
        covered += spans.total((action.start, action.end) for action in record.actions)
        for label in set(record.labels):
            by_class += spans.total((action.start, action.end) for action in record.actions if action.label == label)
    return by_class - covered > _SLIGHT_OVERLAP * covered


def known_frames(comparison: Comparison, video: int, may_overlap: bool) -> KnownFrames:
    """A frame is in a bout that holds its middle. Where states exclude each other, the best or the latest bout wins."""
    record, result, names = comparison.records[video], comparison.result_of(video), list(comparison.class_names)
    times = middles(result.edges)
    is_known = spans.holds(spans.outside(record.untaught, *(record.within or ())), times)

    def painted(bouts: Sequence[tuple[Sequence[float], int, float]], is_exclusive: bool) -> np.ndarray:
        table = np.full((len(times), len(names)), -np.inf, dtype=np.float32)
        for span, label, score in bouts:
            frames = slice(*np.searchsorted(times, span))
            if is_exclusive:
                table[frames] = -np.inf
            table[frames, label] = score
        return table[is_known]

    in_order = sorted(record.actions, key=lambda action: action.start)
    truth = painted([((a.start, a.end), names.index(a.label), 1.0) for a in in_order], not may_overlap)
    found = result.found[np.argsort(result.found.score, kind="stable")]
    bouts = painted(list(zip(found.segment, found.label, found.score)), not may_overlap)
    own_scores = result.frame_scores if may_overlap else None
    return KnownFrames(truth > 0, np.isfinite(bouts), bouts if own_scores is None else own_scores[is_known])


def bouts_of(states: np.ndarray) -> Segments:
    """The runs in (frames, classes) booleans, in the order of their starts."""
    by_class = [spans.runs(column) for column in states.T]
    labels = np.repeat(np.arange(len(by_class)), [len(runs) for runs in by_class])
    bouts = Segments(segment=np.concatenate(by_class).astype(np.float64), label=labels)
    return bouts[np.argsort(bouts.segment[:, 0], kind="stable")]


def edit_score(first: np.ndarray, second: np.ndarray) -> float:
    """One less the Levenshtein distance over the longer length."""
    row = places = np.arange(len(second) + 1)
    for number, label in enumerate(first, 1):
        without_insertions = np.append(number, np.minimum(row[1:] + 1, row[:-1] + (second != label)))
        row = np.minimum.accumulate(without_insertions - places) + places
    return 1 - float(row[-1]) / max(len(first), len(second), 1)


def hit_bouts(found: Segments, truth: Segments, least_overlaps: Sequence[float]) -> list[int]:
    """For each IoU, how many true bouts are the best match of a predicted one, by that much."""
    ours, theirs = overlapping_pairs(found.segment, found.label, truth.segment, truth.label)
    overlap = tiou(found.segment[ours], truth.segment[theirs])
    ranked = np.lexsort((theirs, -overlap, ours))
    best = ranked[np.unique(ours[ranked], return_index=True)[1]]
    return [len(np.unique(theirs[best][overlap[best] >= least])) for least in least_overlaps]


@METRICS.register_module()
class StateScores(Metric):
    """The share of frames that are right, the edit score, and the F1 of bouts at each `iou`.

    Where states overlap, a frame is right if all its states are, and there is also `frame_mAP`.
    """

    task = "segment"

    def __init__(self, iou: Sequence[float] = (0.1, 0.25, 0.5)) -> None:
        require(iou and all(0 < least <= 1 for least in iou), f"IoU thresholds lie above 0, up to 1, not {iou}.")
        self.iou = list(iou)

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        may_overlap = states_overlap(comparison.records)
        videos = [known_frames(comparison, video, may_overlap) for video in range(len(comparison.records))]
        videos = [frames for frames in videos if len(frames.truth)]
        if not videos:
            raise DataError(f"The {len(comparison.records)} scored videos have no known frames to score.")
        bouts = [(bouts_of(frames.predicted), bouts_of(frames.truth)) for frames in videos]
        hits = np.sum([hit_bouts(found, truth, self.iou) for found, truth in bouts], axis=0)
        f1 = 2 * hits / max(sum(len(found) + len(truth) for found, truth in bouts), 1)
        truth, predicted, scores = (np.concatenate(parts) for parts in zip(*videos))
        present = {name: n for n, name in enumerate(comparison.class_names) if truth[:, n].any()}
        values = {
            "frame_accuracy": float((truth == predicted).all(axis=1).mean()),
            "edit": float(np.mean([edit_score(found.label, truth.label) for found, truth in bouts])),
            "F1": {f"{least:g}": float(value) for least, value in zip(self.iou, f1)},
            "frames_per_class": {name: _frame_rates(truth[:, n], predicted[:, n]) for name, n in present.items()},
            "classes_without_truth": [name for name in comparison.class_names if name not in present],
        }
        if may_overlap:
            precisions = [ranking_precision(scores[:, n], truth[:, n]) for n in present.values()]
            values["frame_mAP"] = float(np.mean(precisions or [0]))
        return values


def _frame_rates(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    right, true, shown = (int(frames.sum()) for frames in (truth & predicted, truth, predicted))
    return {"precision": right / max(shown, 1), "recall": right / true, "f1": 2 * right / (true + shown)}
