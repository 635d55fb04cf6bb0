"""The times of the frames of videos that are scored from files alone."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.errors import DataError, VideoError, require
from vidtoolbox.structures import VideoRecord, even_edges
from vidtoolbox.video import open_video

logger = logging.getLogger(__name__)

_FINE_RATE = 100.0
_MOST_FRAMES = 50_000_000


@dataclass(frozen=True)
class FrameSource:
    """From the `videos`, or without them at the rate `fps`. Its methods are each a `FramesOf`."""

    videos: VideoFinder
    fps: float | None = None

    def __post_init__(self) -> None:
        require(self.fps is None or 0 < self.fps < 1e5, f"--fps must be a frame rate above 0, not {self.fps}.")

    def exact(self, record: VideoRecord, last_time: float) -> np.ndarray:
        try:
            return self._of_video(record)
        except VideoError as error:
            if self.fps is None:
                raise DataError(f"Errors in frames need the videos, or their frame rate as --fps. {error}") from error
        return _steady(record, last_time + 1 / self.fps, self.fps)

    def or_fine(self, record: VideoRecord, last_time: float) -> np.ndarray:
        """For scores that are shares of the time, and so come out nearly the same at any high rate."""
        try:
            return self._of_video(record)
        except VideoError:
            return _steady(record, last_time, self._rate_without_videos)

    @cached_property
    def _rate_without_videos(self) -> float:
        logger.info("A video that is not at hand is taken to end with its last label or prediction.")
        return self.fps or _FINE_RATE

    def _of_video(self, record: VideoRecord) -> np.ndarray:
        with open_video(self.videos.find(str(record.file))) as video:
            return video.info.edges


def _steady(record: VideoRecord, duration: float, fps: float) -> np.ndarray:
    if duration * fps > _MOST_FRAMES:
        raise DataError(f"{record.name} has times up to {duration:g}, which is too long to score. Are they in seconds?")
    return even_edges(duration, fps)
