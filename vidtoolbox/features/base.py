"""What every extractor offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.shared import Request


class Extractor(ABC):
    """Computes the same values for a video every time, so they are kept in the cache."""

    step_shape: tuple[int, ...]
    """What `extract` gives for one step."""

    reach_seconds: float = math.inf
    """How far before and after a step's time it reads frames. Frames that are pushed in wait for this long."""

    held_seconds: float = 0.0
    """How long its value stays the same, in stretches from the video's start. The cache keeps each value once."""

    is_cached = True
    videos_at_once = 64  # 1 where `extract` uses all cores by itself

    @abstractmethod
    def identity(self) -> Any:
        """Plain data that differs whenever `extract` would."""

    @abstractmethod
    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        """The values at each of these rising, evenly spaced times."""

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request | None:
        """The one request that `extract` makes of its video, if known. Such extractors share one decoding."""
        return None

    def portable(self) -> dict[str, Any] | None:
        """Plain data from which it is made again beside an exported graph, if it can be."""
        return None
