"""What a search looks for: words, or an example."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidtoolbox.annotations.times import TimeParser
from vidtoolbox.errors import ConfigError, require
from vidtoolbox.features import FeatureStore, StepClock
from vidtoolbox.finding.backbones import EXAMPLE_MODELS, for_examples, for_words
from vidtoolbox.finding.features import Features, Source, features_of, store_of
from vidtoolbox.finding.stretches import window_means
from vidtoolbox.finding.words import TEXT_MODEL, unit, word_vectors
from vidtoolbox.regions import file_of, region_of
from vidtoolbox.structures import Span
from vidtoolbox.video import open_video

_CLIP_SECONDS = 2.0
_LEAST_SECONDS, _MOST_SECONDS = 2.0, 30.0  # of a stretch that words find
_ENOUGH_STEPS = 30  # to tell what all the videos have in common


class Query(ABC):
    store: FeatureStore
    names: Sequence[str]  # of its results
    most_steps = 0  # to which a result may grow

    @abstractmethod
    def scores(self, videos: Sequence[Features]) -> list[np.ndarray]:
        """For each video, (windows, names) similarities."""

    def left_out(self, video: Source) -> slice:
        """The steps of this video that are no result."""
        return slice(0)


class Words(Query):
    def __init__(self, texts: Sequence[str], backbones: Sequence[str], every: float, device: str | None) -> None:
        require(len(backbones) < 2, "Words are compared by one model.")
        name = backbones[0] if backbones else TEXT_MODEL
        model = for_words(name, frames=1)
        self._vectors = word_vectors(texts, name, model["backbone"]["revision"])
        self.store, self.names = store_of([model], every, every, device), texts
        self._steps, self.most_steps = max(round(_LEAST_SECONDS / every), 1), round(_MOST_SECONDS / every)

    def scores(self, videos: Sequence[Features]) -> list[np.ndarray]:
        return [unit(window_means(unit(video.rows[0]), self._steps)) @ self._vectors.T for video in videos]


class Example(Query):
    """A result is as long as the example. A stretch of a long video costs only its own clips."""

    def __init__(self, like: Source, backbones: Sequence[str], every: float, device: str | None) -> None:
        self._path, span = split_example(like)
        with open_video(self._path) as video:
            info = video.info
        start, end = span or (0, info.duration)
        require(start < info.duration, f"{self._path} lasts {info.duration:.1f} s, so the example lies after its end.")
        self.store = store_of(
            [for_examples(name) for name in backbones or EXAMPLE_MODELS], every, _CLIP_SECONDS, device
        )
        if span is None:
            self.store.fill({self._path: info})
        self.names, self._steps = [file_of(self._path).stem], _steps_in((start, end), StepClock(info, 1 / every))
        self._rows = features_of(self.store, self._path, self._steps).rows

    def scores(self, videos: Sequence[Features]) -> list[np.ndarray]:
        """The mean over the models of the cosine, after taking off what all videos share, such as a room."""
        by_model = []
        for model, rows in enumerate(self._rows):
            steps = [unit(video.rows[model]) for video in videos]
            count = sum(map(len, steps))
            common = sum(own.sum(axis=0) for own in steps) / count if count >= _ENOUGH_STEPS else 0
            wanted = unit(unit(rows).mean(axis=0, keepdims=True) - common)
            by_model.append([unit(window_means(own, len(rows)) - common) @ wanted.T for own in steps])
        return [np.mean(scores, axis=0) for scores in zip(*by_model)]

    def left_out(self, video: Source) -> slice:
        file = Path(file_of(video))
        is_own = file.exists() and file.samefile(file_of(self._path)) and region_of(video) == region_of(self._path)
        return self._steps if is_own else slice(0)


def split_example(like: Source) -> tuple[Path, Span | None]:
    """The video, and the seconds after its @ if there are any."""
    match = re.fullmatch(r"(.+)@([^@-]+)-([^@-]+)", str(like))
    is_moment = re.fullmatch(r".+@[\d:.]+", str(like)) and not Path(like).expanduser().exists()
    require(not is_moment, f"An example needs its start and its end, as in {like}-END.")
    if match is None or Path(file_of(like)).expanduser().exists():
        return Path(like).expanduser(), None
    try:
        start, end = (TimeParser(()).seconds(time.strip()) for time in match.groups()[1:])
    except ValueError as error:
        raise ConfigError(f"An example is VIDEO or VIDEO@START-END, and {error}.") from error
    require(start < end, f"The example {like} must end after it starts.")
    return Path(match[1]).expanduser(), (start, end)


def _steps_in(span: Span, clock: StepClock) -> slice:
    first, stop = clock.steps_at(np.array(span)).round().astype(int).tolist()
    first = min(first, len(clock) - 1)
    return slice(first, min(max(stop, first + 1), len(clock)))
