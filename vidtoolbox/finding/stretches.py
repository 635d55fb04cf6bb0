"""The best stretches of many videos, from a score for each window of their steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Stretch(NamedTuple):
    video: int
    query: int
    first: int  # step
    stop: int
    score: float


def window_means(rows: np.ndarray, length: int) -> np.ndarray:
    """For each window of `length` rows; for fewer rows than that, of all of them."""
    length = min(length, len(rows))
    totals = np.concatenate([np.zeros_like(rows[:1]), rows.cumsum(axis=0, dtype=np.float64)])
    return ((totals[length:] - totals[:-length]) / length).astype(np.float32)


def best_stretches(
    scores: Sequence[np.ndarray], is_free: Sequence[np.ndarray], most_steps: int = 0
) -> Iterator[Stretch]:
    """Best first, and none on a step that is taken. Each video has (windows, queries) `scores`, and `is_free` by step.

    A stretch grows up to `most_steps`, over the windows that score nearer to its own score than to the usual one.
    """
    if not scores:
        return
    joined, offsets = np.concatenate(scores), np.cumsum([0, *map(len, scores)])
    usual, is_free = np.median(joined, axis=0), [steps.copy() for steps in is_free]
    for row, query in zip(*np.unravel_index(np.argsort(-joined, axis=None, kind="stable"), joined.shape)):
        video = int(np.searchsorted(offsets, row, side="right")) - 1
        own, free, first = scores[video][:, query], is_free[video], int(row - offsets[video])
        length, least = len(free) - len(own) + 1, (joined[row, query] + usual[query]) / 2
        stop = first + length
        if not free[first:stop].all():
            continue
        while stop - first < most_steps:
            earlier = own[first - 1] if first and free[first - 1] else -np.inf
            later = own[stop - length + 1] if stop < len(free) and free[stop] else -np.inf
            if max(earlier, later) <= least:
                break
            first, stop = (first - 1, stop) if earlier > later else (first, stop + 1)
        free[first:stop] = False
        yield Stretch(video, int(query), first, stop, float(joined[row, query]))
