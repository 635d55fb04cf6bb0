"""What frozen encoders make of videos, step by step, kept in the cache."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vidtoolbox.cores import usable_cores
from vidtoolbox.errors import DataError, VideoError
from vidtoolbox.progress import track
from vidtoolbox.threads import Prefetch
from vidtoolbox.video import PyAVReader, VideoInfo, VideoReader
from vidtoolbox.video.cache import ArrayCache, fingerprint
from vidtoolbox.video.shared import Request, share

STORED = np.float16
_SECONDS_AHEAD = 12  # that one stream may be of another
Augmentation = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


class StepSource(Protocol):
    """The frozen side of an encoder."""

    step_shape: tuple[int, ...]
    augmentation: Augmentation | None
    is_cached: bool
    videos_at_once: int

    def identity(self) -> Any: ...

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]: ...

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request | None: ...


def step_times(info: VideoInfo, rate: float) -> np.ndarray:
    """The middles of the steps that tile a video."""
    return (np.arange(max(math.ceil(info.duration * rate - 0.5), 1)) + 0.5) / rate


class StepStore:
    def __init__(self, sources: Mapping[str, StepSource], rate: float, opener: Callable[[Any], VideoReader]) -> None:
        self.sources, self.rate, self.open = sources, rate, opener
        self.cache = ArrayCache("features")
        self._identities = {name: [rate, source.identity()] for name, source in sources.items() if source.is_cached}

    def key(self, name: str, path: str | Path) -> str | None:
        cacheable = name in self._identities and Path(path).exists()
        return fingerprint(Path(path), self._identities[name]) if cacheable else None

    def steps(self, name: str, path: str | Path) -> Iterator[np.ndarray]:
        """Each step's values, out of the cache or else computed. They are equal either way."""
        if (kept := self._kept(name, path)) is not None:
            yield from np.asarray(kept)
            return
        with self.open(path) as video:
            yield from self._extracted(name, video)

    def side_by_side(self, video: VideoReader) -> Generator[dict[str, np.ndarray], None, None]:
        """`steps` of all streams. Those that are not in the cache run at once, on one decoding where they can."""
        times = step_times(video.info, self.rate)
        missing = {name: source for name, source in self.sources.items() if self._kept(name, video.path) is None}
        wanted = {name: request for name, s in missing.items() if (request := s.frames_wanted(video.info, times))}
        streams = {name: self.steps(name, video.path) for name in self.sources}
        with ExitStack() as running:
            if len(wanted) > 1 and type(video) is PyAVReader:
                for name, reader in zip(wanted, share(video, list(wanted.values()))):
                    ahead = Prefetch(self._extracted(name, reader), math.ceil(_SECONDS_AHEAD * self.rate))
                    streams[name] = running.enter_context(closing(ahead))
            for _ in times:
                yield {name: next(steps) for name, steps in streams.items()}

    def _kept(self, name: str, path: str | Path) -> np.ndarray | None:
        return self.cache.load(key) if (key := self.key(name, path)) else None

    def _extracted(self, name: str, video: VideoReader) -> Generator[np.ndarray, None, None]:
        for values in self.sources[name].extract(video, step_times(video.info, self.rate)):
            yield values.astype(STORED) if name in self._identities else values

    def fill(self, paths: Sequence[Path], infos: Sequence[VideoInfo], part: slice = slice(None)) -> None:
        """Make room for these videos in the cache, and put this `part` in. A damaged one's reader will report it."""
        jobs = {
            name: {
                str(self.key(name, path)): (path, (len(step_times(info, self.rate)), *self.sources[name].step_shape))
                for path, info in zip(paths, infos)
            }
            for name in self._identities
        }
        sizes = {key: math.prod(shape) * 2 for planned in jobs.values() for key, (_, shape) in planned.items()}
        self.cache.make_room(sizes)
        for name, planned in jobs.items():
            missing = [(name, key, *job) for key, job in list(planned.items())[part] if self.cache.load(key) is None]
            with ThreadPoolExecutor(min(self.sources[name].videos_at_once, usable_cores())) as pool:
                try:
                    list(track(pool.map(lambda job: self._store(*job), missing), len(missing), f"Extracting {name}"))
                finally:
                    pool.shutdown(cancel_futures=True)

    def _store(self, name: str, key: str, path: Path, shape: tuple[int, ...]) -> None:
        with suppress(VideoError):
            if self.cache.store(key, self.steps(name, path), shape, STORED) is None:
                raise DataError(
                    f"Features cannot be written to {self.cache.folder}. Make room there, or set VIDTOOLBOX_CACHE."
                )
