"""Sets of time, each given as any number of (start, end) spans. An end may be infinite."""

from collections.abc import Iterable, Sequence

import numpy as np

from vidtoolbox.ops.overlap import coverage

Spans = tuple[tuple[float, float], ...]
AnySpans = Iterable[Sequence[float]]


def union(spans: AnySpans) -> Spans:
    """The same time, as rising spans that neither touch nor are empty."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted((start, end) for start, end in spans if end > start):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return tuple(joined)


def outside(spans: AnySpans, start: float = 0.0, end: float = np.inf) -> Spans:
    """The time from `start` to `end` that is in none of the spans."""
    bounds = [start, *(min(max(time, start), end) for span in union(spans) for time in span), end]
    return union(zip(bounds[::2], bounds[1::2]))


def common(first: AnySpans, second: AnySpans) -> Spans:
    return outside([*outside(first), *outside(second)])


def total(spans: AnySpans) -> float:
    return float(sum(end - start for start, end in union(spans)))


def holds(spans: AnySpans, times: np.ndarray) -> np.ndarray:
    """For each time, whether a span has it. A span has its start, and not its end."""
    return np.searchsorted(np.ravel(union(spans)), times, side="right") % 2 == 1


def mostly_in(spans: AnySpans, segments: np.ndarray) -> np.ndarray:
    """For each of the (N, 2) segments, whether over half of it lies in the spans; for an instant, whether it does."""
    finite = np.minimum(np.reshape(union(spans), (-1, 2)), segments.max(initial=0) + 1)
    is_instant = segments[:, 0] == segments[:, 1]
    return np.where(is_instant, holds(finite, segments[:, 0]), coverage(segments, finite) > 0.5 + 1e-9)


def runs(is_set: np.ndarray) -> np.ndarray:
    """(N, 2): the first index of each run of True, and the one after its last."""
    return np.flatnonzero(np.diff(is_set, prepend=False, append=False)).reshape(-1, 2)
