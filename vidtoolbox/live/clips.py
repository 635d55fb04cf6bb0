"""Saving a clip of each action of a live source."""

import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from vidtoolbox.outputs.base import safe_names
from vidtoolbox.structures import Event
from vidtoolbox.video.pushed import Picture
from vidtoolbox.video.writing import write_video

logger = logging.getLogger(__name__)

_MOST_SIDE, _MOST_FPS = 360, 15
_LATE_START_SECONDS, _MOST_SECONDS, _AFTER_SECONDS = 30.0, 600.0, 1.0
_MOST_WAITING = 16


class ClipSaver:
    """Holds the recent frames as small JPEGs, and encodes a clip in a thread of its own."""

    def __init__(self, folder: Path, before: float) -> None:
        self._folder, self._before, self._began = folder, before, datetime.now().strftime("%Y%m%d-%H%M%S")
        self._frames: deque[tuple[float, np.ndarray]] = deque()
        self._size: tuple[int, int] | None = None
        self._open_actions = 0
        self._pool, self._waiting = ThreadPoolExecutor(1), deque()  # type: ignore[var-annotated]

    def add(self, picture: Picture, time: float, delay: float) -> None:
        if self._frames and time - self._frames[-1][0] < 0.99 / _MOST_FPS:
            return
        scale = min(_MOST_SIDE / min(picture.size), 1)
        self._size = self._size or (round(picture.size[0] * scale), round(picture.size[1] * scale))
        self._frames.append((time, cv2.imencode(".jpg", picture.scaled(self._size)[..., ::-1])[1]))
        held = delay + self._before + (_MOST_SECONDS if self._open_actions else _LATE_START_SECONDS)
        while self._frames[0][0] < time - held:
            self._frames.popleft()

    def note(self, event: Event, min_score: float) -> Path | None:
        """For an action's end, the file that its clip is being written to."""
        self._open_actions += {"start": 1, "end": -1}.get(event.event, 0)
        if event.event != "end" or event.end is None or not event.score or event.score < min_score:
            return None
        frames = [own for own in self._frames if event.start - self._before <= own[0] <= event.end + _AFTER_SECONDS]
        if not frames:
            return None
        stem = safe_names(
            [f"{self._began}_{round(event.start * 1000):07}-{round(event.end * 1000):07}ms_{str(event.label)[:24]}"]
        )
        paths = (self._folder / f"{stem[0]}{f'_{number}' if number > 1 else ''}.mp4" for number in count(1))
        path = next(path for path in paths if not path.exists() and path not in (own for own, _ in self._waiting))
        while self._waiting and (self._waiting[0][1].done() or len(self._waiting) >= _MOST_WAITING):
            self._waiting.popleft()[1].result()
        self._waiting.append((path, self._pool.submit(_write, path, frames)))
        return path

    def close(self) -> None:
        self._pool.shutdown()


def _write(path: Path, frames: list[tuple[float, np.ndarray]]) -> None:
    """A full disk must not end the watch."""
    edges = np.array([*(time for time, _ in frames), frames[-1][0] + 1 / _MOST_FPS])
    try:
        write_video(path, (cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1] for _, jpeg in frames), edges)  # type: ignore[index]
    except OSError as error:
        logger.warning("The clip %s could not be saved: %s", path, error)
