"""Training stretches of uncut videos, with labels that have times."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vidtoolbox.data.dataset import UNLABELLED, Sample
from vidtoolbox.data.step_datasets import StepDataset
from vidtoolbox.errors import require
from vidtoolbox.ops import spans
from vidtoolbox.ops.overlap import intersection
from vidtoolbox.registry import DATASETS
from vidtoolbox.structures import Segments, frames_of_instants, middles


def _in_words(actions: Iterable[tuple[str, Any]]) -> str:
    in_order = sorted(actions, key=lambda action: action[1][0])
    return "; ".join(f"{name} in steps {first:.0f} to {stop:.0f}" for name, (first, stop) in in_order) or "background"


class TimedSteps(StepDataset):
    """A stretch around each action, and stretches from wherever is known, which count as background for the sampler.

    A stretch takes every so-manyth step, by one of the `class_strides`, and teaches only the classes of that stride.
    All spans here are in steps from the start of their record.
    """

    def __init__(self, class_strides: Sequence[int] | None = None, **steps: Any) -> None:
        super().__init__(**steps)
        background = len(self.class_names)
        self.class_strides = np.array(class_strides or [1] * background)
        self.actions, self.untaught, rows, places = [], [], [], []
        for video, record in enumerate(self.records):
            require(
                not record.trimmed and record.label is None,
                f"{record.name} is a trimmed clip, which only WindowDetector learns from.",
            )
            actions = self.action_steps(video)
            self.actions.append(actions)
            self.untaught.append(self.in_steps(video, record.untaught))
            rows += [(video, label, self.class_strides[label]) for label in actions.label]
            places += actions.segment.tolist()
            known = spans.outside(self.in_steps(video, record.unknown).tolist(), 0, len(self.ranges[video]))
            for stride in np.unique(self.class_strides):
                for first, stop in known:
                    count = math.ceil((stop - first) / (self.length * stride))
                    rows += [(video, background, stride)] * count
                    places += [(first, stop)] * count
        self.videos, self.labels, self._stride = np.array(rows).T
        self._place = np.array(places)

    def in_steps(self, video: int, seconds: Any) -> np.ndarray:
        seconds = np.reshape(seconds, (-1, 2)).clip(0, self.infos[video].duration)
        return self.clocks[video].steps_at(seconds) - self.ranges[video].start

    def action_steps(self, video: int) -> Segments:
        actions = self.actions_of(self.records[video], self.infos[video].duration)
        actions = actions[actions.label < len(self.class_names)]
        return actions.replace(segment=self.in_steps(video, actions.segment))

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        video, stride, speed = int(self.videos[index]), int(self._stride[index]), self.speed(rng)
        (start, end), reach, count = self._place[index], self.length * speed * stride, len(self.ranges[video])
        low, high = start - 0.2 * reach, end - 0.8 * reach  # wider than what is known, or its ends would seldom be seen
        if self.labels[index] < len(self.class_names):
            low, high = end - reach, start
        # A short video too starts at different steps, so that no action keeps one place in the pyramid.
        first = min(
            max(low + rng.random() * (high - low), 0), max(count - reach, 0) + rng.uniform(0, 0.1 * min(count, reach))
        )
        return self.inputs(video, first, speed, rng, stride), self.stretch_labels(video, first, speed, stride)

    @abstractmethod
    def stretch_labels(self, video: int, first: float, speed: float, stride: int) -> dict[str, np.ndarray]:
        """What is known of the stretch that `steps_taken` gives for these arguments."""


@DATASETS.register_module()
class ActionSteps(TimedSteps):
    """Stretches with the spans of their actions."""

    def __init__(self, **steps: Any) -> None:
        super().__init__(**steps)
        self._most_actions = max(
            self._most_in_a_stretch(actions.segment[self.class_strides[actions.label] == stride] / stride)
            for actions in self.actions
            for stride in np.unique(self.class_strides)
        )

    def caption(self, labels: Mapping[str, Any]) -> str:
        actions = zip(labels["action_labels"], labels["actions"])
        return _in_words((self.class_names[label], span) for label, span in actions if label != UNLABELLED)

    def _most_in_a_stretch(self, spans: np.ndarray) -> int:
        reach = self.length * math.exp(self.stretch)
        starts, ends = np.sort(spans, axis=0).T
        return int((np.searchsorted(starts, ends + reach, side="right") - np.searchsorted(ends, ends)).max(initial=1))

    def stretch_labels(self, video: int, first: float, speed: float, stride: int) -> dict[str, np.ndarray]:
        taught = self.class_strides == stride
        actions = self.actions[video][taught[self.actions[video].label]]
        spans, untaught = ((steps - first) / (speed * stride) for steps in (actions.segment, self.untaught[video]))
        seen = np.array([0, len(self.steps_taken(video, first, speed, stride))])
        shown = intersection(spans, seen)
        # An action cut to under half is neither found nor held against the model.
        is_kept = (shown > 0) & (shown >= 0.5 * np.minimum(spans[:, 1] - spans[:, 0], seen[1]))
        doubtful, middles = np.concatenate([spans[~is_kept], untaught]), np.arange(self.length)[:, None] + 0.5
        kept = np.flatnonzero(is_kept)
        padded_spans, padded_labels = np.zeros((self._most_actions, 2)), np.full(self._most_actions, UNLABELLED)
        padded_spans[: len(kept)], padded_labels[: len(kept)] = spans[kept].clip(*seen), actions.label[kept]
        ignored = ((middles > doubtful[:, 0]) & (middles < doubtful[:, 1])).any(axis=1)
        return {"actions": padded_spans, "action_labels": padded_labels, "ignored": ignored, "taught": taught}


@DATASETS.register_module()
class EveryStep(TimedSteps):
    """Stretches with each step's distance from the nearest instant or state of each class."""

    def caption(self, labels: Mapping[str, Any]) -> str:
        holds = [*zip(self.class_names, labels["distances"].T == 0), ("unknown or padding", ~labels["known"])]
        return _in_words((name, run) for name, steps in holds for run in spans.runs(steps))

    def action_steps(self, video: int) -> Segments:
        """An instant is the one step that holds the middle of its frame."""
        actions, edges = self.records[video].actions, self.infos[video].edges
        times = np.array([(action.start, action.end) for action in actions]).reshape(-1, 2)
        frame_middles = middles(edges)[frames_of_instants(edges, times)]
        own_step = np.floor(self.in_steps(video, frame_middles)) + np.array([0, 1])
        steps = np.where(times[:, :1] == times[:, 1:], own_step, self.in_steps(video, times))
        return Segments(segment=steps, label=np.array([self.class_index[a.label] for a in actions], dtype=np.int64))

    def stretch_labels(self, video: int, first: float, speed: float, stride: int) -> dict[str, np.ndarray]:
        steps, actions = self.steps_taken(video, first, speed, stride) + 0.5, self.actions[video]
        actions = actions[
            (actions.segment[:, 1] > steps[0] - self.length) & (actions.segment[:, 0] < steps[-1] + self.length)
        ]
        beyond = np.maximum(actions.segment[:, :1] - steps, steps - actions.segment[:, 1:])  # (actions, steps)
        distances = np.full((len(self.class_names), self.length), float(self.length), dtype=np.float32)
        np.minimum.at(distances[:, : len(steps)], actions.label, np.where(beyond > 0, beyond + 0.5, 0))
        known = np.zeros(self.length, dtype=bool)
        known[: len(steps)] = ~spans.holds(self.untaught[video].tolist(), steps)
        return {"distances": distances.T, "known": known}
