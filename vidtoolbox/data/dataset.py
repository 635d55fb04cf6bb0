"""What every training set offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.structures import Segments, VideoRecord

UNLABELLED = -1
"""The label of a window that is neither an action nor background. Background is `len(class_names)`."""

Sample = tuple[Any, dict[str, Any]]
"""A model's input, and its labels by name. Arrays and numbers of all samples are stacked into a batch."""


class TrainingSet(ABC):
    """Numbered samples. A subclass sets `labels` and `videos` in its constructor and implements `sample`."""

    labels: np.ndarray
    """The class of each sample, by which samplers balance."""

    videos: np.ndarray
    """The record that each sample comes from."""

    def __init__(self, records: Sequence[VideoRecord], class_names: Sequence[str]) -> None:
        self.records, self.class_names = records, class_names
        self.class_index = {name: number for number, name in enumerate(class_names)}

    def __len__(self) -> int:
        return len(self.labels)

    @abstractmethod
    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        """One augmented sample. All randomness comes from `rng`."""

    def caption(self, labels: Mapping[str, Any]) -> str:
        """A sample's labels in words, for `browse`."""
        if "tags" in labels:
            return ", ".join(np.array(self.class_names)[labels["tags"]]) or "no label"
        name = [*self.class_names, "background", "neither an action nor background"][labels["label"]]
        return "{}, from {:.1f} to {:.1f} s".format(name, *labels["window"])

    def label_whole_videos(self) -> None:
        """One sample for each record. Of several labels, samplers see the rarest. Having none is background."""
        counts = Counter(label for record in self.records for label in record.labels)
        rarest = (min(record.labels, key=counts.__getitem__, default="") for record in self.records)
        self.labels = np.array([self.class_index.get(name, len(self.class_names)) for name in rarest])
        self.videos = np.arange(len(self.records))

    def whole_clip_labels(self, index: int, label: int, duration: float) -> dict[str, Any]:
        """The labels of a video that is one action from end to end. `label` is its own, unless it was mirrored."""
        whole, tags = np.array([0, duration]), self.records[index].tags
        labels = {"label": label, "overlap": 1.0, "actionness": 1.0, "window": whole, "action": whole}
        if tags is not None:
            require(label == self.labels[index], "Mirroring cannot exchange the classes of videos with several labels.")
            labels["tags"] = np.isin(self.class_names, tags)
        return labels | {"action_label": label}

    def actions_of(self, record: VideoRecord, duration: float) -> Segments:
        """A record's actions, cut to the video. An action of another class is background."""
        spans = np.array([(action.start, action.end) for action in record.actions]).reshape(-1, 2).clip(0, duration)
        labels = [self.class_index.get(action.label, len(self.class_names)) for action in record.actions]
        return Segments(segment=spans, label=np.array(labels, dtype=np.int64))[spans[:, 1] > spans[:, 0]]
