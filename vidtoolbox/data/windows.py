"""Multi-scale sliding windows, and what each should learn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidtoolbox.data.dataset import UNLABELLED
from vidtoolbox.errors import require, require_count, require_share
from vidtoolbox.ops import coverage, overlapping_pairs, tiou
from vidtoolbox.structures import Segments

_TIE = 1e-9


@dataclass(frozen=True)
class SlidingWindows:
    """Windows of each of `lengths` frames. They move on by their length or, if that is less, by `strides`.

    The default stride is the paper's: 16 for windows of up to 32 frames, and 32 for longer ones.
    """

    lengths: Sequence[int] = (16, 32, 64, 128, 256, 512)
    strides: Sequence[int] | None = None

    def __post_init__(self) -> None:
        require(
            self.lengths and len(self.strides or self.lengths) == len(self.lengths), "Give a stride for each length."
        )
        for value in (*self.lengths, *(self.strides or ())):
            require_count(**{"A window's length or stride": value})

    @property
    def steps(self) -> list[int]:
        """The frames by which the windows of each length move on."""
        return list(map(min, self.lengths, self.strides or [16 if size <= 32 else 32 for size in self.lengths]))

    def over(self, count: int, least_end: int = 0) -> np.ndarray:
        """(N, 2) frame spans that cover all of `count` frames, ordered by their ends, from `least_end` on."""
        spans = [np.array([[0, count]])] if count < min(self.lengths) else []
        for length, step in zip(self.lengths, self.steps):
            if length <= count:
                first = max(math.ceil((least_end - length) / step), 0) * step
                starts = np.append(np.arange(first, count - length, step), count - length)
                spans.append(np.stack([starts, starts + length], axis=1))
        joined = np.concatenate(spans)
        return joined[np.lexsort((joined[:, 0], joined[:, 1]))]


@dataclass(frozen=True)
class WindowLabelling:
    """S-CNN's rule, by each window's best tIoU with an action.

    Above `positive` it takes that action's class; below `negative` it is background. An action with no positive window
    gets its best one, if that is above `rescue`. The rest are UNLABELLED.
    """

    positive: float = 0.7
    negative: float = 0.3
    rescue: float = 0.5

    def __post_init__(self) -> None:
        require_share(positive=self.positive, negative=self.negative, rescue=self.rescue)
        require(self.negative <= self.positive, "The negative threshold must not be above the positive one.")

    def __call__(self, windows: np.ndarray, actions: Segments, ambiguous: np.ndarray, background: int) -> Segments:
        """A row for each sample: `window` (an index), `label`, `overlap`, `actionness`, `action` and `action_label`."""
        window, action = _touching(windows, actions.segment)
        overlap = tiou(windows[window], actions.segment[action])
        usable = np.ones(len(windows), dtype=bool)
        usable[_touching(windows, ambiguous)[0]] = False
        window, action, overlap = (values[usable[window]] for values in (window, action, overlap))

        best = np.zeros(len(windows))
        np.maximum.at(best, window, overlap)
        is_best = overlap >= best[window] - _TIE
        positive = is_best & (overlap > self.positive)
        ranked = np.lexsort((window, -overlap))
        best_of_action = ranked[np.unique(action[ranked], return_index=True)[1]]
        neglected = ~np.isin(action[best_of_action], action[positive])
        positive[best_of_action[neglected & (overlap[best_of_action] > self.rescue)]] = True

        # A window gives one sample for each label that it is positive for, or else a single one.
        pairs = ranked[positive[ranked]]
        pairs = pairs[np.unique(window[pairs] * background + actions.label[action[pairs]], return_index=True)[1]]
        nearest = np.full(len(windows), -1)
        nearest[window[is_best]] = action[is_best]
        usable[window[pairs]] = False
        rest = np.flatnonzero(usable)
        rows, matched = np.concatenate([window[pairs], rest]), np.concatenate([action[pairs], nearest[rest]])
        action_label = np.append(actions.label, background)[matched]
        rest_label = np.where(best[rest] < self.negative, background, UNLABELLED)
        return Segments(
            window=rows,
            label=np.concatenate([action_label[: len(pairs)], rest_label]),
            overlap=np.concatenate([overlap[pairs], best[rest]]),
            actionness=coverage(windows[rows], actions.segment),
            action=np.concatenate([actions.segment, np.zeros((1, 2))])[matched],
            action_label=action_label,
        )


def _touching(windows: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return overlapping_pairs(windows, np.zeros(len(windows)), spans, np.zeros(len(spans)))
