"""From a score for every step and class to instants, or to bouts."""

from abc import abstractmethod

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.feeds.base import Piece
from vidtoolbox.ops import namespace, spans, to_numpy
from vidtoolbox.ops.paths import steadiest_path
from vidtoolbox.readouts.base import Readout, Rows
from vidtoolbox.structures import Curve, Segments, middles

_LEAST_PEAK = 0.005
_LEAST_CHANCE = 1e-4


class StepReadout(Readout):
    """Has a row for each step. A subclass says what the rows amount to."""

    def rows(self, fields: Rows, piece: Piece) -> Rows:
        require(piece.classes is not None and piece.classes.all(), f"{type(self).__name__} takes no class_strides.")
        first, count = round((piece.spans[0, 0] - piece.offset) / piece.step_seconds), int(piece.lengths[0])
        steps = np.arange(first, first + count)[:, None] + np.array([0, 1])
        own = {name: values[0, first : first + count] for name, values in fields.items()}
        return {**own, "segment": piece.offset + steps * piece.step_seconds}

    def candidates(self, raw: Segments) -> Segments:
        fields, xp = dict(raw.fields), namespace(raw.segment)
        step, found = self.find(to_numpy(fields.pop("class_scores")), to_numpy(raw.segment))
        return Segments(**fields)[xp.asarray(step)].replace(**{n: xp.asarray(v) for n, v in found.fields.items()})

    @abstractmethod
    def find(self, scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Segments]:
        """From (steps, classes) scores and the steps' spans: the step whose other fields each candidate takes, and the
        candidates."""

    def curves(self, raw: Segments, duration: float) -> dict[str, Curve]:
        times, scores = to_numpy(raw.segment).mean(axis=1), to_numpy(raw.fields["class_scores"])
        return {"class_scores": Curve(times, scores), "actionness": Curve(times, scores.max(axis=1))}


class PeakReadout(StepReadout):
    settings = ("radius",)
    radius: int

    def find(self, scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Segments]:
        is_peak = scores >= np.minimum(scores.max(axis=0), _LEAST_PEAK)  # each class keeps its best, however low
        for shift in range(1, self.radius + 1):
            is_peak[shift:] &= scores[shift:] > scores[:-shift]
            is_peak[:-shift] &= scores[:-shift] >= scores[shift:]
        step, label = is_peak.nonzero()
        times = steps[step].mean(axis=1, keepdims=True)
        return step, Segments(segment=times.repeat(2, axis=1), label=label, score=scores[step, label])

    def on_frames(self, spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return edges[np.clip(np.searchsorted(edges, spans + 1e-6, side="right") - 1, 0, len(edges) - 2)]


class BoutReadout(StepReadout):
    settings = ("change_costs", "multi_label")
    change_costs: list[list[float]]  # from each state to each other, with background last
    multi_label: bool

    def find(self, scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Segments]:
        choices = scores[..., None] if self.multi_label else scores[:, None]  # (steps, paths, states)
        chances = np.concatenate([choices, 1 - choices.sum(axis=2, keepdims=True)], axis=2)  # with having none
        path = steadiest_path(np.log(chances.clip(min=_LEAST_CHANCE)), np.array(self.change_costs))
        holds = path == 0 if self.multi_label else path == np.arange(scores.shape[1])
        by_class = [spans.runs(column) for column in holds.T]
        label, (first, stop) = np.repeat(np.arange(len(by_class)), list(map(len, by_class))), np.concatenate(by_class).T
        totals = np.concatenate([np.zeros_like(scores[:1]), scores.cumsum(axis=0, dtype=np.float64)])
        means = (totals[stop, label] - totals[first, label]) / (stop - first)
        segment = np.stack([steps[first, 0], steps[stop - 1, 1]], axis=1)
        # The steps can fall short of the video's end by half a step, which a state that lasts until then covers.
        segment[stop == len(steps), 1] += np.ptp(steps[-1])
        return (first + stop) // 2, Segments(segment=segment, label=label, score=means.clip(0, 1))

    def on_frames(self, spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return edges[np.searchsorted(middles(edges), spans + 1e-6)]
