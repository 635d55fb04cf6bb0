"""What every feed offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidtoolbox.video import VideoInfo, VideoReader


def features_name(stream: str) -> str:
    """In an exported graph, what a stream's frozen backbone makes of its clips."""
    return f"{stream}_features"


@dataclass(frozen=True)
class Piece:
    """What the network takes in one go, and which part of the video each row of it stands for."""

    inputs: Any
    spans: np.ndarray  # (rows, 2) seconds
    lengths: np.ndarray  # (rows,) frames or steps
    crops: int = 1  # consecutive inputs that make one row
    offset: float = 0.0  # the seconds at which a stretch's input starts, which is before its span by its context
    step_seconds: float = 0.0  # of a stretch
    classes: np.ndarray | None = None  # (classes,) whether each is looked for in this piece; None: all


class Cutter:
    """Turns one video's batches into pieces, as they come. This one serves batches that are pieces already."""

    def push(self, batch: Any) -> list[Piece]:
        return [batch]

    def finish(self) -> list[Piece]:
        return []

    def peek(self) -> list[Piece]:
        """What `finish` would give if the video ended here. More batches may follow."""
        return []


class Feed(ABC):
    look_ahead: float = math.inf
    """The seconds of video that must follow a moment before its inputs are settled."""

    least_turn: float = 0.0
    """The seconds that share one costly value, and so are best read in one go."""

    videos_at_once: int = 1
    """How many videos a CPU may work on side by side. It is 1 where reading a video uses all cores by itself."""

    frame_period: int = 1
    """Its inputs stay the same if a multiple of this many frames is taken from a video's start."""

    @abstractmethod
    def batches(self, video: VideoReader, since: float = 0.0, until: float = math.inf) -> Iterator[Any]:
        """The inputs for the moments in these seconds, in batches of bounded size. It may run in its own thread."""

    def cutter(self, length: int, context: int) -> Cutter:
        """For one video. Where inputs are sequences, a piece has `length` steps, and `context` on either side."""
        return Cutter()

    def video_spans(self, spans: np.ndarray, info: VideoInfo) -> np.ndarray:
        """(N, 2) seconds on the pieces' clock, as seconds of the video."""
        return spans

    def own_time(self, seconds: float, info: VideoInfo) -> float:
        """A time of the video on the pieces' clock."""
        return seconds

    def settling_seconds(self, context: int, fps: float) -> float:
        """How long after an action's start all its rival candidates are known, given a network's `context`."""
        return 0.0

    @abstractmethod
    def frame_sizes(self, info: VideoInfo) -> set[tuple[int, int]]:
        """The heights and widths at which `batches` reads frames."""

    def first_frame_needed(self, info: VideoInfo, since: float) -> int:
        """The first frame that `batches` may read for the moments from `since` on."""
        return 0
