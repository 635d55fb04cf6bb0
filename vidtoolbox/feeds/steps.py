"""The feed of a video as a sequence of steps."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from vidtoolbox.features import Extractor, FeatureStore, StepClock
from vidtoolbox.feeds.base import Cutter, Feed
from vidtoolbox.feeds.step_cutter import BATCH_STEPS, Cutters, StepCutter, Steps
from vidtoolbox.registry import Settings
from vidtoolbox.video import VideoInfo, VideoReader


class StepFeed(Feed):
    """`extractors` give `rate` steps a second. Steps are encoded as they come, and then cut into pieces."""

    rate: float
    class_strides: list[int]
    reader: str | Settings

    encoder_context = 0
    """How many steps to either side `encoded` looks."""

    _store: FeatureStore | None = None

    @property
    @abstractmethod
    def extractors(self) -> Mapping[str, Extractor]:
        """By the name of their stream."""

    @abstractmethod
    def encoded(self, values: Steps) -> Steps:
        """What is held of a run of steps until their pieces are complete."""

    @abstractmethod
    def piece_inputs(self, encoded: Steps) -> Any:
        """The network's inputs for a stretch."""

    def joined(self, runs: Sequence[Any]) -> Any:
        """Runs of encoded steps as one."""
        return np.concatenate(runs)

    @property
    def look_ahead(self) -> float:  # type: ignore[override]
        return max(extractor.reach_seconds for extractor in self.extractors.values())

    @property
    def least_turn(self) -> float:  # type: ignore[override]
        return max(extractor.held_seconds for extractor in self.extractors.values())

    @property
    def store(self) -> FeatureStore:
        """Made on first use, when the frozen weights that its keys depend on are in place."""
        if self._store is None:
            self._store = FeatureStore(self.extractors, self.rate, self.reader)
        return self._store

    def batches(
        self, video: VideoReader, since: float = 0.0, until: float = math.inf
    ) -> Iterator[dict[str, np.ndarray]]:
        clock, done = StepClock(video.info, self.rate), 0
        with closing(self.store.side_by_side(video, self.extractors, since, until)) as steps:
            while batch := list(islice(steps, BATCH_STEPS)):
                done += len(batch)
                video.position = int(clock.recorded.frames_at(np.array(since + done / self.rate)))
                yield {name: np.stack([step[name] for step in batch]) for name in self.extractors}

    def cutter(self, length: int, context: int) -> Cutter:
        return Cutters([StepCutter(self, stride, length, context) for stride in sorted(set(self.class_strides))])

    def video_spans(self, spans: np.ndarray, info: VideoInfo) -> np.ndarray:
        return StepClock(info, self.rate).video_spans(spans)

    def own_time(self, seconds: float, info: VideoInfo) -> float:
        return (
            float(StepClock(info, self.rate).steps_at(np.array(seconds))) / self.rate if len(info.pauses) else seconds
        )

    def settling_seconds(self, context: int, fps: float) -> float:
        return 2 * context * max(self.class_strides) / self.rate

    def frame_sizes(self, info: VideoInfo) -> set[tuple[int, int]]:
        requests = (extractor.frames_wanted(info, np.zeros(1)) for extractor in self.extractors.values())
        return {request[1] if request else info.size_after(None) for request in requests}

    def first_frame_needed(self, info: VideoInfo, since: float) -> int:
        return int(info.frames_at(np.array(since - self.look_ahead))) - 1
