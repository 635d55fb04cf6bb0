"""Training stretches of steps, for the models that encode a video once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.data.dataset import UNLABELLED, Sample, TrainingSet, whole_clip_labels
from vidtoolbox.data.step_store import StepStore, step_times
from vidtoolbox.errors import VideoError, require, require_count
from vidtoolbox.ops.overlap import intersection
from vidtoolbox.registry import DATASETS, Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import open_video
from vidtoolbox.video.feature_reader import stored_steps
from vidtoolbox.video.survey import require_readable


class StepDataset(TrainingSet):
    """Stretches of `length` steps, played up to exp(`stretch`) times faster or slower, and padded where short."""

    def __init__(
        self,
        records: Sequence[VideoRecord],
        class_names: Sequence[str],
        store: StepStore,
        reader: str | Settings = "pyav",
        length: int = 64,
        stretch: float = 0.25,
    ) -> None:
        super().__init__(records, class_names)
        require_count(length=length)
        require(stretch >= 0, f"stretch must not be negative, not {stretch}.")
        self.length, self.stretch, self.rate, self.reader = length, stretch, store.rate, reader
        paths = [record.path for record in records]
        self.infos = require_readable(paths, reader)
        store.fill(paths, self.infos)
        # Workers get keys and plain functions, and no network.
        self._cache = store.cache
        self._keys = {name: [store.key(name, path) for path in paths] for name in store.sources}
        self._augmentations = {name: source.augmentation for name, source in store.sources.items()}
        self.counts = [len(step_times(info, self.rate)) for info in self.infos]

    def speed(self, rng: np.random.Generator) -> float:
        return math.exp(rng.uniform(-self.stretch, self.stretch))

    def inputs(self, video: int, first: float, speed: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each stream's values from step `first` on, and the `mask` of the steps that are not padding."""
        steps = (first + (np.arange(self.length) + 0.5) * speed).astype(np.int64)
        steps = (
            steps[steps < self.counts[video]] if steps[0] < self.counts[video] else np.array([self.counts[video] - 1])
        )
        inputs = {"mask": np.arange(self.length) < len(steps)}
        for name, augmentation in self._augmentations.items():
            values = self._values(name, video, steps).astype(np.float32)
            inputs[name] = np.zeros((self.length, *values.shape[1:]), dtype=np.float32)
            inputs[name][: len(steps)] = augmentation(values, speed, rng) if augmentation else values
        return inputs

    def _values(self, name: str, video: int, steps: np.ndarray) -> np.ndarray:
        if (key := self._keys[name][video]) is None:
            with open_video(self.records[video].path, self.reader) as opened:
                return stored_steps(opened, (steps + 0.5) / self.rate)
        if (kept := self._cache.load(key)) is None:
            raise VideoError(f"{self.records[video].path}: it is damaged, or its features were removed from the cache.")
        return kept[steps]


@DATASETS.register_module()
class LabelledSteps(StepDataset):
    """One stretch from each labelled video."""

    def __init__(self, **steps: Any) -> None:
        super().__init__(**steps)
        self.videos = np.arange(len(self.records))
        self.labels = np.array([self.class_index[str(record.label)] for record in self.records])

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        speed, count = self.speed(rng), self.counts[index]
        first = rng.uniform(0, max(count - self.length * speed, 0.1 * count))
        return self.inputs(index, first, speed, rng), whole_clip_labels(self.labels[index], self.infos[index].duration)


@DATASETS.register_module()
class ActionSteps(StepDataset):
    """A stretch around each action, and stretches from anywhere, which count as background for the sampler."""

    def __init__(self, **steps: Any) -> None:
        super().__init__(**steps)
        background = len(self.class_names)
        self.actions, rows = [], []
        for video, (record, info) in enumerate(zip(self.records, self.infos)):
            require(
                not record.trimmed and record.label is None,
                f"{record.name} is a trimmed clip, which only WindowDetector learns from.",
            )
            actions = self.actions_of(record, info.duration)
            self.actions.append(actions[actions.label < background])
            rows += [(video, label, number) for number, label in enumerate(self.actions[-1].label)]
            rows += [(video, background, -1)] * math.ceil(self.counts[video] / self.length)
        self.videos, self.labels, self._action = np.array(rows).T
        self._most_actions = max(self._most_in_a_stretch(actions.segment) for actions in self.actions)

    def _most_in_a_stretch(self, spans: np.ndarray) -> int:
        reach = self.length * math.exp(self.stretch) / self.rate
        starts, ends = np.sort(spans, axis=0).T
        return int((np.searchsorted(starts, ends + reach, side="right") - np.searchsorted(ends, ends)).max(initial=1))

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        video, speed = int(self.videos[index]), self.speed(rng)
        actions, reach, count = self.actions[video], self.length * speed, self.counts[video]
        spans = actions.segment * self.rate
        low, high = -0.2 * reach, count - 0.8 * reach  # wider than the video, or its ends would seldom be seen
        if (number := self._action[index]) >= 0:
            low, high = spans[number, 1] - reach, spans[number, 0]
        # A short video too starts at different steps, so that no action keeps one place in the pyramid.
        first = min(
            max(low + rng.random() * (high - low), 0), max(count - reach, 0) + rng.uniform(0, 0.1 * min(count, reach))
        )
        inputs = self.inputs(video, first, speed, rng)

        spans, seen = (spans - first) / speed, np.array([0, inputs["mask"].sum()])
        shown = intersection(spans, seen)
        # An action cut to under half is neither found nor held against the model.
        labels = np.where(shown >= 0.5 * np.minimum(spans[:, 1] - spans[:, 0], seen[1]), actions.label, UNLABELLED)
        ambiguous = (np.array(self.records[video].ambiguous).reshape(-1, 2) * self.rate - first) / speed
        middles = np.arange(self.length)[:, None] + 0.5
        doubtful = np.concatenate([spans[labels == UNLABELLED], ambiguous])
        kept = np.flatnonzero(labels != UNLABELLED)
        padded_spans, padded_labels = np.zeros((self._most_actions, 2)), np.full(self._most_actions, UNLABELLED)
        padded_spans[: len(kept)], padded_labels[: len(kept)] = spans[kept].clip(*seen), labels[kept]
        ignored = ((middles > doubtful[:, 0]) & (middles < doubtful[:, 1])).any(axis=1)
        return inputs, {"actions": padded_spans, "action_labels": padded_labels, "ignored": ignored}
