"""Frames that a caller hands over one by one, as a video that grows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.regions import Region
from vidtoolbox.video.base import VideoInfo, VideoReader, check_frame_size, resize_frame
from vidtoolbox.video.cropped import cropped, require_inside

Size = tuple[int, int]

_LEAST_DROPPED = 256


class Picture(NamedTuple):
    """A frame that is turned into RGB only at the sizes that are needed."""

    size: Size
    scaled: Callable[[Size], np.ndarray]


type Frame = np.ndarray | Picture


def _picture_of(frame: np.ndarray) -> Picture:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        given = f"{frame.dtype} {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise VideoError(f"A frame is a uint8 RGB array of (height, width, 3), not {given}.")
    return Picture((frame.shape[0], frame.shape[1]), partial(resize_frame, frame))


class _GrowingInfo(VideoInfo):
    @cached_property
    def pauses(self) -> np.ndarray:
        return np.zeros((0, 2))  # what counts as a pause depends on frames that are still to come


class PushedFrames(VideoReader):
    """Holds each frame, at the sizes that `sizes_for` gives for the video, until it is told to forget it."""

    def __init__(self, sizes_for: Callable[[VideoInfo], Iterable[Size]], region: Region | None = None) -> None:
        super().__init__("<frames>")
        self._sizes_for, self._sizes, self._region = sizes_for, list[Size](), region
        self._edges, self._count, self._start = np.zeros(1024), 0, 0.0
        self._held: deque[dict[Size, np.ndarray]] = deque()

    def push(self, frame: Frame, time: float) -> None:
        """`time` is in seconds, from any start. The frame lasts as long as the one before, until the next comes.

        A frame of another size than the first is scaled to that.
        """
        picture, number = frame if isinstance(frame, Picture) else _picture_of(frame), self._count
        if number == 0:
            check_frame_size(self.path, *picture.size)
            if self._region:
                require_inside(self.path, self._region, *picture.size)
            self._start, self._whole_size = time, picture.size
        elif not time - self._start > self._edges[number - 1]:
            raise VideoError(f"Frame {number} is at {time} s, which is not after the frame before it.")
        if self._region:
            picture = _picture_of(cropped(picture.scaled(self._whole_size), self._region))
        if number + 2 > len(self._edges):
            self._edges = np.pad(self._edges, (0, len(self._edges)))
        self._edges[number] = time - self._start
        self._edges[number + 1] = 2 * self._edges[number] - self._edges[number - 1] if number else 1 / 25
        self._count += 1
        self.info = _GrowingInfo(self._edges[: number + 2], *(picture.size if self._region else self._whole_size))
        self._sizes = self._sizes or list(self._sizes_for(self.info))
        self._held.append({size: picture.scaled(size).copy() for size in self._sizes})  # the caller may reuse it

    def __len__(self) -> int:
        return self._count

    def forget_before(self, number: int) -> None:
        while self._count - len(self._held) < number:
            self._held.popleft()

    def forget_times_before(self, seconds: float, period: int) -> None:
        """Take a multiple of `period` forgotten frames out altogether. The later ones keep their times."""
        dropped = min(int(np.searchsorted(self.info.edges, seconds)), self._count - len(self._held)) // period * period
        if dropped >= _LEAST_DROPPED:
            self._edges, self._count = np.pad(self._edges[dropped:], (0, dropped)), self._count - dropped
            self.info = _GrowingInfo(self._edges[: self._count + 1], self.info.height, self.info.width)

    def decode(self, indices: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
        for number in indices.tolist():
            sized = self._held[number - self._count]  # counted from the end, so a forgotten frame is an error
            yield sized[size] if size in sized else resize_frame(sized[max(sized)], size)
