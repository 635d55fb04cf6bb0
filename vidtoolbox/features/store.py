"""What extractors make of videos, kept in the cache."""

import math
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from vidtoolbox.errors import DataError, VideoError
from vidtoolbox.features.base import Extractor
from vidtoolbox.features.steps import StepClock
from vidtoolbox.regions import file_of
from vidtoolbox.registry import Settings
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.runtime.progress import track
from vidtoolbox.runtime.threads import Prefetch
from vidtoolbox.video import PyAVReader, VideoInfo, VideoReader, open_video
from vidtoolbox.video.cache import ArrayCache, fingerprint
from vidtoolbox.video.shared import Retimed, share

STORED = np.float16
_SECONDS_AHEAD = 12  # that one extractor may be of another
_LONG_SECONDS = 120  # from which a video shows its own progress
_SHARED_FROM_PIXELS = 400_000  # smaller frames decode quickly, and gain more from extracting many videos at once


class FeatureStore:
    """Named extractors at `rate` steps a second. Their values are the same out of the cache as when computed.

    The cache has a row for each step, or for each run of steps over which an extractor holds its value. Such rows
    serve any faster rate too.
    """

    def __init__(self, extractors: Mapping[str, Extractor], rate: float, reader: str | Settings = "pyav") -> None:
        self.extractors, self.rate, self.reader = extractors, rate, reader
        self.cache = ArrayCache("features")
        self._row_seconds = {name: max(e.held_seconds, 1 / rate) for name, e in extractors.items() if e.is_cached}
        self._identities = {
            name: [seconds, reader, extractors[name].identity()] for name, seconds in self._row_seconds.items()
        }
        self._damage: dict[Path, str] = {}

    def key(self, name: str, path: str | Path) -> str | None:
        cacheable = name in self._identities and Path(file_of(path)).exists()
        return fingerprint(Path(path), self._identities[name]) if cacheable else None

    def kept(self, name: str, path: str | Path) -> np.ndarray | None:
        """(rows, *step_shape), if the cache has them."""
        return self.cache.load(key) if (key := self.key(name, path)) else None

    def row_times(self, name: str, info: VideoInfo) -> np.ndarray:
        """The video's time at the middle of each row."""
        clock = StepClock(info, self.rate)
        times = clock.times()
        rows = _rows(times, self._row_seconds[name])
        middles = np.bincount(rows, times) / np.bincount(rows)
        return clock.video_spans(np.stack([middles, middles], axis=1))[:, 0]

    def steps(self, name: str, path: str | Path) -> Iterator[np.ndarray]:
        """Each step's values."""
        with open_video(path, self.reader) as video, closing(self.side_by_side(video, [name])) as steps:
            yield from (step[name] for step in steps)

    def side_by_side(
        self, video: VideoReader, names: Iterable[str], since: float = 0.0, until: float = math.inf
    ) -> Generator[dict[str, np.ndarray], None, None]:
        """The values of each step in these seconds. Extractors run at once, on one decoding where they can."""
        clock = StepClock(video.info, self.rate)
        times = clock.times(since, until)
        if not len(times):
            return
        kept = {name: self._kept_steps(name, video.path, times) for name in names}
        streams = {name: steps for name, steps in kept.items() if steps is not None}
        missing = [name for name in kept if name not in streams]
        requests = {name: self.extractors[name].frames_wanted(clock.recorded, times) for name in missing}
        sharing = {name: request for name, request in requests.items() if request}
        shares = {}
        if len(sharing) > 1 and type(video) is PyAVReader:  # a subclass may decode in its own way
            shares = dict(zip(sharing, share(video, list(sharing.values()))))
        with ExitStack() as running:
            for number, name in enumerate(missing):
                source = shares.get(name, video)
                if name not in shares and (number or shares) and Path(file_of(video.path)).exists():
                    source = running.enter_context(open_video(video.path, self.reader))  # a decoder has one place
                steps = self._extracted(name, source, clock, times)
                ahead = Prefetch(steps, math.ceil(_SECONDS_AHEAD * self.rate)) if name in shares else steps
                streams[name] = running.enter_context(closing(ahead))
            for _ in times:
                yield {name: next(streams[name]) for name in kept}

    def _kept_steps(self, name: str, path: str | Path, times: np.ndarray) -> Iterator[np.ndarray] | None:
        if (kept := self.kept(name, path)) is None:
            return None
        rows = _rows(times, self._row_seconds[name])
        # At a slower rate, the last step may have come before the last row.
        return map(np.asarray(kept).__getitem__, rows.tolist()) if rows[-1] < len(kept) else None

    def _extracted(
        self, name: str, video: VideoReader, clock: StepClock, times: np.ndarray
    ) -> Generator[np.ndarray, None, None]:
        recorded = video if clock.recorded is video.info else Retimed(video, clock.recorded)
        for values in self.extractors[name].extract(recorded, times):
            yield values.astype(STORED) if name in self._identities else values

    def fill(self, videos: Mapping[Path, VideoInfo], part: slice = slice(None)) -> None:
        """Keep room for these videos in the cache for as long as this store lives, and put this `part` of them in."""
        keys = {(name, path): str(self.key(name, path)) for path in videos for name in self._identities}
        sizes = {key: math.prod(self._shape(name, videos[path])) * 2 for (name, path), key in keys.items()}
        self.cache.make_room(sizes, hold=True)
        jobs: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path, info in list(videos.items())[part]:
            times = StepClock(info, self.rate).times()
            missing = tuple(name for name in self._identities if self._kept_steps(name, path, times[-1:]) is None)
            is_large = info.height * info.width > _SHARED_FROM_PIXELS
            for names in [missing] if missing and is_large else [(name,) for name in missing]:
                jobs[names].append(path)
        for names, chosen in jobs.items():
            threads = min(usable_cores(), *(self.extractors[name].videos_at_once for name in names))
            with ThreadPoolExecutor(threads) as pool:
                try:
                    stored = pool.map(partial(self._store, names), chosen)
                    list(track(stored, len(chosen), f"Extracting {' and '.join(names)}"))
                finally:
                    pool.shutdown(cancel_futures=True)

    def for_workers(self, paths: Sequence[Path]) -> "FilledFeatures":
        """Access to videos that `fill` has been given."""
        keys = {name: {path: self.key(name, path) for path in paths} for name in self._identities}
        uncached = {name: extractor for name, extractor in self.extractors.items() if name not in keys}
        return FilledFeatures(self.cache, keys, self._row_seconds, uncached, self._damage, self.rate, self.reader)

    def _shape(self, name: str, info: VideoInfo) -> tuple[int, ...]:
        last_row = _rows(StepClock(info, self.rate).times()[-1:], self._row_seconds[name])[0]
        return int(last_row) + 1, *self.extractors[name].step_shape

    def _store(self, names: Sequence[str], path: Path) -> None:
        try:
            with open_video(path, self.reader) as video, ExitStack() as opened:
                entries = {
                    n: self.cache.writing(str(self.key(n, path)), self._shape(n, video.info), STORED) for n in names
                }
                writers = {name: opened.enter_context(entry) for name, entry in entries.items()}
                times = StepClock(video.info, self.rate).times()
                starts_row = {n: np.diff(_rows(times, self._row_seconds[n]), prepend=-1) > 0 for n in names}
                steps: Iterable[dict[str, np.ndarray]] = opened.enter_context(closing(self.side_by_side(video, names)))
                if len(times) > _LONG_SECONDS * self.rate:
                    steps = track(steps, len(times), f"Steps of {path.name}")
                for number, step in enumerate(steps):
                    for name in (name for name in names if starts_row[name][number]):
                        writers[name](step[name])
        except VideoError as error:
            self._damage[path] = str(error)
        except OSError as error:
            raise DataError(
                f"Features cannot be written to {self.cache.folder} ({error.strerror}). "
                "Make room there, or set VIDTOOLBOX_CACHE."
            ) from error


def _rows(times: np.ndarray, row_seconds: float) -> np.ndarray:
    return (times / row_seconds).astype(np.int64)


@dataclass(frozen=True)
class FilledFeatures:
    """Any steps of any training video. It holds no network, so it can go to a data loader's workers."""

    cache: ArrayCache
    keys: Mapping[str, Mapping[Path, str | None]]
    row_seconds: Mapping[str, float]
    uncached: Mapping[str, Extractor]
    damage: Mapping[Path, str]
    rate: float
    reader: str | Settings

    def read(self, name: str, path: Path, steps: np.ndarray) -> np.ndarray:
        if name in self.uncached:
            with open_video(path, self.reader) as video:
                return np.stack(list(self.uncached[name].extract(video, (steps + 0.5) / self.rate)))
        if (kept := self.cache.load(str(self.keys[name][path]))) is not None:
            return kept[_rows((steps + 0.5) / self.rate, self.row_seconds[name])]
        if path in self.damage:
            raise VideoError(self.damage[path])
        raise DataError(f"The features of {path} were deleted from {self.cache.folder}. Add --resume to go on.")
