"""Scaled frames of the training videos, decoded once where the cache has room for them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidtoolbox.registry import Settings
from vidtoolbox.video import Resize, open_video
from vidtoolbox.video.cache import ArrayCache, cache_budget_bytes, fingerprint
from vidtoolbox.video.survey import require_readable

_CHUNK = 512  # frames in one cache entry, which bounds what a single sample can cost


class FrameStore:
    """Gives the same frames with or without the cache. Videos are cached in order until the budget is used."""

    def __init__(self, paths: Sequence[Path], resize: Resize, reader: str | Settings) -> None:
        self.paths, self.resize, self.reader = paths, resize, reader
        self.infos = require_readable(paths, reader)
        self._cache = ArrayCache("frames")
        self.keys: dict[int, str] = {}
        planned: dict[str, int] = {}
        room = cache_budget_bytes()
        for video, (path, info) in enumerate(zip(paths, self.infos)):
            height, width = info.size_after(resize)
            if (room := room - len(info) * height * width * 3) < 0:
                break
            self.keys[video] = key = fingerprint(path, [height, width, reader])
            for first in range(0, len(info), _CHUNK):
                planned[f"{key}-{first}"] = min(_CHUNK, len(info) - first) * height * width * 3
        self._cache.make_room(planned)

    def read(self, video: int, indices: np.ndarray) -> np.ndarray:
        if video in self.keys:
            firsts = indices // _CHUNK * _CHUNK
            chunks = {first: self._chunk(video, first) for first in set(firsts.tolist())}
            if all(chunk is not None for chunk in chunks.values()):
                return np.stack([chunks[first][index - first] for first, index in zip(firsts, indices)])  # type: ignore[index]
            del self.keys[video]  # the disk is full
        with open_video(self.paths[video], self.reader) as opened:
            return opened.read(indices, self.resize)

    def _chunk(self, video: int, first: int) -> np.ndarray | None:
        key, info = f"{self.keys[video]}-{first}", self.infos[video]
        if (chunk := self._cache.load(key)) is not None:
            return chunk
        indices, size = np.arange(first, min(first + _CHUNK, len(info))), info.size_after(self.resize)
        with open_video(self.paths[video], self.reader) as opened:
            return self._cache.store(key, opened.decode(indices, size), (len(indices), *size, 3), np.uint8)
