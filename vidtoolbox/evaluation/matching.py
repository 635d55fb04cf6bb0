"""Which detections are hits, by each official protocol."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vidtoolbox.evaluation.base import Comparison
from vidtoolbox.ops import overlapping_pairs, tiou
from vidtoolbox.ops.overlap import intersection
from vidtoolbox.structures import Segments, VideoRecord

MISS, IGNORED = -1, -2


def match_activitynet(comparison: Comparison, thresholds: Sequence[float]) -> tuple[Segments, np.ndarray]:
    """The detections best first, and for each threshold and detection the truth that it claims, or MISS.

    Detections choose in turn, each the free truth that it overlaps most.
    """
    found, truth = comparison.found[np.argsort(-comparison.found.score, kind="stable")], comparison.truth
    detection, action = _same_class_pairs(found, truth, len(comparison.class_names), min(thresholds))
    overlap = tiou(found.segment[detection], truth.segment[action])
    instants = _same_instants(found, truth)
    detection, action = np.append(detection, instants[:, 0]), np.append(action, instants[:, 1])
    overlap = np.append(overlap, np.ones(len(instants)))
    turn = np.lexsort((-action, -overlap, detection))
    claims = [
        claim_in_turn(detection, action, turn[overlap[turn] >= threshold], len(found)) for threshold in thresholds
    ]
    return found, np.stack(claims)


def match_thumos14(comparison: Comparison, thresholds: Sequence[float]) -> tuple[Segments, np.ndarray]:
    """As `match_activitynet`, but the truths choose, and a miss that touches an ambiguous span is IGNORED."""
    name_rank = np.argsort(np.argsort([record.name for record in comparison.records], kind="stable"))
    found = comparison.found[np.lexsort((name_rank[comparison.found.fields["video"]], -comparison.found.score))]
    found, truth = (table.replace(segment=np.sort(table.segment, axis=1)) for table in (found, comparison.truth))
    detection, action = _same_class_pairs(found, truth, len(comparison.class_names), min(thresholds))
    ours, theirs = found.segment[detection], truth.segment[action]
    # The kit divides by the span, which rounds differently from the union right at a threshold.
    overlap = intersection(ours, theirs) / (np.maximum(ours, theirs)[:, 1] - np.minimum(ours, theirs)[:, 0])
    turn = np.lexsort((detection, -overlap, action))
    claims = np.stack(
        [claim_in_turn(detection, action, turn[overlap[turn] > limit], len(found)) for limit in thresholds]
    )
    return found, np.where((claims == MISS) & touches_ambiguous(found, comparison.records), IGNORED, claims)


def touches_ambiguous(found: Segments, records: Sequence[VideoRecord]) -> np.ndarray:
    """For each detection, whether it overlaps a span that is neither an action nor background."""
    spans = np.array([(n, *sorted(span)) for n, r in enumerate(records) for span in r.ambiguous]).reshape(-1, 3)
    touches = np.zeros(len(found), dtype=bool)
    touches[overlapping_pairs(found.segment, found.fields["video"], spans[:, 1:], spans[:, 0])[0]] = True
    return touches


def _same_class_pairs(found: Segments, truth: Segments, classes: int, min_tiou: float) -> tuple[np.ndarray, np.ndarray]:
    groups = [table.fields["video"] * classes + table.label for table in (found, truth)]
    return overlapping_pairs(found.segment, groups[0], truth.segment, groups[1], min_tiou)


def _same_instants(found: Segments, truth: Segments) -> np.ndarray:
    """(N, 2) pairs of an empty detection and an empty truth at the very same time, which count as a match.

    The official evaluator matches any two empty segments, by dividing 0 by 0. ActivityNet has a few.
    """

    def empty(table: Segments) -> list[tuple[int, tuple[float, ...]]]:
        rows = np.flatnonzero(table.segment[:, 0] == table.segment[:, 1]).tolist()
        return [(row, (table.fields["video"][row], table.label[row], table.segment[row, 0])) for row in rows]

    truths = defaultdict(list)
    for row, place in empty(truth):
        truths[place].append(row)
    return np.array([(row, other) for row, place in empty(found) for other in truths[place]], dtype=np.int64).reshape(
        -1, 2
    )


def claim_in_turn(detection: np.ndarray, action: np.ndarray, turn: np.ndarray, count: int) -> np.ndarray:
    """Go through the pairs in `turn`, joining those where both sides are still free."""
    claimed: dict[int, int] = {}
    taken = set()
    for one, other in zip(detection[turn].tolist(), action[turn].tolist()):
        if other not in taken and one not in claimed:
            claimed[one] = other
            taken.add(other)
    claims = np.full(count, MISS)
    claims[list(claimed)] = list(claimed.values())
    return claims


PROTOCOLS = {"activitynet": match_activitynet, "thumos14": match_thumos14}
