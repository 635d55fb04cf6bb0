"""The feeds of clips of frames."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from vidtoolbox.data import FrameSampler, SlidingWindows
from vidtoolbox.features.clip_stream import spread_over, stream_clips
from vidtoolbox.features.clips import batch_size
from vidtoolbox.features.preprocessing import Preprocessing
from vidtoolbox.feeds.base import Feed, Piece
from vidtoolbox.structures import ClipLayout
from vidtoolbox.video import VideoInfo, VideoReader

_SMALL_CLIP_PIXELS = 500_000


class ClipFeed(Feed):
    """A subclass says which clips a video gives."""

    layout: ClipLayout
    preprocessing: Preprocessing

    @property
    def videos_at_once(self) -> int:  # type: ignore[override]
        """A large clip keeps all cores busy by itself, and several would cost memory."""
        return 4 if self.layout.frames * self.preprocessing.crop**2 <= _SMALL_CLIP_PIXELS else 1

    @abstractmethod
    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's (N, frames) indices, and the (N, 2) span of frames that it stands for."""

    def decoded(self, video: VideoReader, indices: np.ndarray) -> Iterator[Any]:
        """The clips with these frames, in batches of (clips, crops, frames, height, width, 3)."""
        return stream_clips(video, indices, self.preprocessing, batch_size(self.layout, self.preprocessing))

    def batches(self, video: VideoReader, since: float = 0.0, until: float = math.inf) -> Iterator[Piece]:
        indices, spans = self.clips(video.info, since, until)
        first = 0
        for batch in self.decoded(video, indices):
            frames = spans[first : first + len(batch)]
            first += len(batch)
            inputs = batch.reshape(-1, *batch.shape[2:])
            yield Piece(inputs, video.info.edges[frames], frames[:, 1] - frames[:, 0], batch.shape[1])

    def frame_sizes(self, info: VideoInfo) -> set[tuple[int, int]]:
        return {info.size_after(self.preprocessing.resize)}


class SampledFeed(ClipFeed):
    sampling: FrameSampler

    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        indices = self.sampling.test(len(info))
        return indices, np.tile([0, len(info)], (len(indices), 1))


class WindowFeed(ClipFeed):
    """A window is settled once it has ended."""

    windows: SlidingWindows
    look_ahead = 0.0

    @property
    def frame_period(self) -> int:  # type: ignore[override]
        return math.lcm(*self.windows.steps)

    def settling_seconds(self, context: int, fps: float) -> float:
        return 2 * max(self.windows.lengths) / fps

    def clips(self, info: VideoInfo, since: float, until: float) -> tuple[np.ndarray, np.ndarray]:
        spans = self.windows.over(len(info), int(np.searchsorted(info.edges, since)))
        spans = spans[info.edges[spans[:, 1]] < until]
        return spread_over(spans, self.layout).astype(np.int32), spans

    def first_frame_needed(self, info: VideoInfo, since: float) -> int:
        return int(np.searchsorted(info.edges, since)) - max(self.windows.lengths)
