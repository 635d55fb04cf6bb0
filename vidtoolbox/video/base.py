"""What every video reader offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from vidtoolbox.errors import VideoError

Resize = int | Sequence[int] | None
"""The short side in pixels, an exact (height, width), or None for the video's own size."""

MAX_FRAME_PIXELS = 16384 * 8640  # 16K video

# A frame that stays for longer than both of these is followed by a pause.
_PAUSE_SECONDS = 1.0
_PAUSE_INTERVALS = 10


@dataclass(frozen=True)
class VideoInfo:
    """A video as it is shown: after rotation, with square pixels."""

    edges: np.ndarray  # (frames + 1,) seconds at which each frame appears, then the end of the last
    height: int
    width: int

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def duration(self) -> float:
        return float(self.edges[-1])

    @property
    def fps(self) -> float:
        """The mean frame rate."""
        return len(self) / self.duration

    @cached_property
    def usual_fps(self) -> float:
        """The rate at which frames usually follow one another: the mean frame rate outside the pauses."""
        # Not the median interval, which is 1% off where a container rounds its times to milliseconds.
        return float(1 / np.diff(self.edges)[~self._is_held].mean())

    @cached_property
    def pauses(self) -> np.ndarray:
        """(N, 2) start and end seconds of the stretches without frames, as a motion-triggered camera leaves them.

        The frame before a pause keeps one usual interval for itself.
        """
        held = np.flatnonzero(self._is_held)
        ends = self.edges[held + 1]
        pauses = np.stack([np.minimum(self.edges[held] + 1 / self.usual_fps, ends), ends], axis=1)
        pauses.flags.writeable = False  # shared by every reader of the file
        return pauses

    @property
    def _is_held(self) -> np.ndarray:
        """For each frame, whether a pause follows it."""
        intervals = np.diff(self.edges)
        typical = np.quantile(intervals, 0.5, method="lower")  # a true interval, even if half are pauses
        return intervals > max(_PAUSE_SECONDS, _PAUSE_INTERVALS * typical) + 1e-6

    def size_after(self, resize: Resize) -> tuple[int, int]:
        if resize is None:
            return self.height, self.width
        if isinstance(resize, int):
            scale = resize / min(self.height, self.width)
            return round(self.height * scale), round(self.width * scale)
        return resize[0], resize[1]

    def frames_at(self, seconds: np.ndarray) -> np.ndarray:
        """The frame on screen at each time."""
        return np.clip(np.searchsorted(self.edges, seconds + 1e-6, side="right") - 1, 0, len(self) - 1)


class VideoReader(ABC):
    """A subclass sets `info` in its constructor and implements `decode`. It raises `VideoError` for a bad file."""

    info: VideoInfo

    position = 0
    """The frame that `stream` has reached, for progress."""

    def __init__(self, path: str | Path) -> None:
        self.path = path

    @abstractmethod
    def decode(self, indices: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
        """Yield the frames at rising, valid `indices`, each uint8 RGB of shape (*size, 3)."""

    def close(self) -> None:  # noqa: B027
        """Release the file."""

    def __len__(self) -> int:
        return len(self.info)

    @property
    def timestamps(self) -> np.ndarray:
        """Seconds from the first shown frame, one for each frame."""
        return self.info.edges[:-1]

    def stream(self, indices: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
        """`decode`, keeping `position` up to date."""
        for number, frame in zip(indices.tolist(), self.decode(indices, size), strict=True):
            self.position = number
            yield frame

    def read(self, indices: Sequence[int] | np.ndarray, resize: Resize = None) -> np.ndarray:
        """The frames at `indices`, in that order: uint8 RGB (count, height, width, 3)."""
        wanted = np.asarray(indices).reshape(-1)
        if wanted.size and wanted.dtype.kind not in "iu":
            raise TypeError(f"Frame indices are whole numbers, not {wanted.dtype}.")
        outside = wanted[(wanted < -len(self)) | (wanted >= len(self))]
        if outside.size:
            raise IndexError(f"{self.path} has {len(self)} frames, so there is no frame {outside[0]}.")
        size = self.info.size_after(resize)
        distinct, places = np.unique(wanted.astype(np.int64) % len(self), return_inverse=True)
        frames = np.empty((len(distinct), *size, 3), dtype=np.uint8)
        for position, frame in enumerate(self.decode(distinct, size)):
            frames[position] = frame
        return frames if np.array_equal(distinct, wanted) else frames[places]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def is_url(path: str | Path) -> bool:
    """Only a string can be a URL. Annotation files give `Path`s, so they never open the network."""
    return isinstance(path, str) and re.match(r"https?://", path) is not None


def check_frame_size(path: str | Path, height: int, width: int) -> None:
    if not 0 < height * width <= MAX_FRAME_PIXELS:
        raise VideoError(f"{path}: frames of {width}x{height} are outside the limit of 16384x8640.")


def resize_frame(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    import cv2  # the default reader scales without it

    if frame.shape[:2] == size:
        return frame
    return cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA if size[0] < len(frame) else cv2.INTER_LINEAR)
