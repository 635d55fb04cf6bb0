"""Training stretches of steps, for the models that encode a video once."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from vidtoolbox.data.dataset import Sample, TrainingSet
from vidtoolbox.errors import require, require_count
from vidtoolbox.features import FeatureStore, StepClock
from vidtoolbox.registry import DATASETS
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video.survey import require_readable

Augmentation = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
"""Changes a stretch's values, given the speed at which it is played."""


class StepDataset(TrainingSet):
    """Stretches of `length` steps, played up to exp(`stretch`) times faster or slower, and padded where short.

    The `store` must have been filled with the records' videos.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {"length": "stretch_steps"}

    def __init__(
        self,
        records: Sequence[VideoRecord],
        class_names: Sequence[str],
        store: FeatureStore,
        augmentations: Mapping[str, Augmentation | None],
        length: int = 64,
        stretch: float = 0.25,
    ) -> None:
        super().__init__(records, class_names)
        require_count(length=length)
        require(stretch >= 0, f"stretch must not be negative, not {stretch}.")
        self.length, self.stretch, self.augmentations = length, stretch, augmentations
        paths = [record.path for record in records]
        self.infos = require_readable(paths, store.reader)
        self.features = store.for_workers(paths)
        self.clocks = [StepClock(info, store.rate) for info in self.infos]
        self.ranges = [_step_range(record, clock) for record, clock in zip(records, self.clocks)]

    def speed(self, rng: np.random.Generator) -> float:
        return math.exp(rng.uniform(-self.stretch, self.stretch))

    def steps_taken(self, video: int, first: float, speed: float, stride: int = 1) -> np.ndarray:
        """The numbers of a stretch's steps, counted from the record's first. There are fewer where the record ends."""
        count = len(self.ranges[video])
        steps = (first + (np.arange(self.length) + 0.5) * speed * stride).astype(np.int64)
        return steps[steps < count] if steps[0] < count else np.array([count - 1])

    def inputs(
        self, video: int, first: float, speed: float, rng: np.random.Generator, stride: int = 1
    ) -> dict[str, np.ndarray]:
        """Each stream's values from step `first` of the record on, and the `mask` of the steps that are not padding."""
        usable, steps = self.ranges[video], self.steps_taken(video, first, speed, stride)
        inputs = {"mask": np.arange(self.length) < len(steps)}
        for name, augmentation in self.augmentations.items():
            values = self.features.read(name, self.records[video].path, usable.start + steps).astype(np.float32)
            inputs[name] = np.zeros((self.length, *values.shape[1:]), dtype=np.float32)
            inputs[name][: len(steps)] = augmentation(values, speed, rng) if augmentation else values
        return inputs


def _step_range(record: VideoRecord, clock: StepClock) -> range:
    if record.within is None:
        return range(len(clock))
    start, end = clock.steps_at(np.array(record.within))
    first = min(round(start), len(clock) - 1)
    return range(first, min(max(round(end), first + 1), len(clock)))


@DATASETS.register_module()
class LabelledSteps(StepDataset):
    """One stretch from each labelled video."""

    def __init__(self, **steps: Any) -> None:
        super().__init__(**steps)
        self.label_whole_videos()

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        speed, count = self.speed(rng), len(self.ranges[index])
        first = rng.uniform(0, max(count - self.length * speed, 0.1 * count))
        return self.inputs(index, first, speed, rng), self.whole_clip_labels(
            index, self.labels[index], self.infos[index].duration
        )
