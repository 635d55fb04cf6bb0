"""A tiny grey picture at each step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from vidtoolbox.errors import require_count
from vidtoolbox.features.base import Extractor
from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.shared import Request


@dataclass
class PictureExtractor(Extractor):
    """The whole frame on `grid` x `grid` pixels, with a mean of 0 and a spread of about 1."""

    grid: int = 32

    def __post_init__(self) -> None:
        require_count(grid=self.grid)
        self.step_shape, self.reach_seconds = (1, self.grid, self.grid), 0.0

    def identity(self) -> Any:
        return {"pictures": 1, "shape": self.step_shape}

    def portable(self) -> dict[str, Any] | None:
        return {"type": "picture", **asdict(self)} if type(self) is PictureExtractor else None

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request:
        return np.unique(info.frames_at(times)), (self.grid, self.grid)

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        wanted, repeats = np.unique(video.info.frames_at(times), return_counts=True)
        for frame, count in zip(video.stream(wanted, (self.grid, self.grid)), repeats):
            grey = np.sqrt(frame.mean(axis=2, dtype=np.float32) + 4)  # lifts shadows
            yield from [(grey[None] - grey.mean()) / (grey.std() + 0.1)] * count
