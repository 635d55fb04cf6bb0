"""Optical flow at each step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from vidtoolbox.errors import require, require_count
from vidtoolbox.features.base import Extractor
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.runtime.threads import map_ahead
from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.flow import MotionMaps
from vidtoolbox.video.shared import Request


@dataclass
class FlowExtractor(Extractor):
    """Flow over `gap` seconds on frames of about `pixels` pixels, as `grid` x `grid` maps in short sides a second."""

    gap: float = 0.1
    pixels: int = 120 * 160
    grid: int = 32
    quick: bool = False

    def __post_init__(self) -> None:
        require_count(pixels=self.pixels, grid=self.grid)
        require(self.gap > 0, f"gap must be positive, not {self.gap}.")
        self.step_shape, self.reach_seconds = (2, self.grid, self.grid), self.gap / 2

    def identity(self) -> Any:
        settings = {"gap": self.gap, "pixels": self.pixels, "quick": self.quick, "shape": self.step_shape}
        return {"maps": 1, **settings, "opencv": cv2.__version__}

    def portable(self) -> dict[str, Any] | None:
        return {"type": "flow", **asdict(self)} if type(self) is FlowExtractor else None

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request:
        return np.union1d(*self._pairs(info, times)), self._size(info)

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        (before, after), size = self._pairs(video.info, times), self._size(video.info)
        maps, wanted = MotionMaps(*size, self.grid, self.quick), np.union1d(before, after)
        decoded = zip(wanted.tolist(), video.stream(wanted, size))

        def prepared_pairs() -> Iterator[tuple[Any, Any]]:
            held: dict[int, Any] = {}
            for first, second in zip(before.tolist(), after.tolist()):
                held = {number: frame for number, frame in held.items() if number >= first}
                while second not in held:
                    number, frame = next(decoded)
                    held[number] = maps.prepare(frame)
                yield held[first], held[second]

        flows = map_ahead(lambda pair: maps.between(*pair), prepared_pairs(), min(usable_cores(), 8))
        for flow, seconds in zip(flows, (video.info.edges[after] - video.info.edges[before]).tolist()):
            yield flow / max(seconds, 1e-3)

    def _pairs(self, info: VideoInfo, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before = np.minimum(info.frames_at(times - self.gap / 2), max(len(info) - 2, 0))
        return before, np.minimum(np.maximum(info.frames_at(times + self.gap / 2), before + 1), len(info) - 1)

    def _size(self, info: VideoInfo) -> tuple[int, int]:
        scale = min((self.pixels / max(info.height * info.width, 1)) ** 0.5, 1.5)
        return max(round(info.height * scale), 32), max(round(info.width * scale), 32)
