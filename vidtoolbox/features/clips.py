"""Features of short clips, whatever runs the network."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.features.base import Extractor
from vidtoolbox.features.clip_stream import spread_over, stream_clips
from vidtoolbox.features.preprocessing import Preprocessing
from vidtoolbox.features.stillness import without_repeats
from vidtoolbox.features.subject import cropped_to_subject
from vidtoolbox.structures import ClipLayout
from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.shared import Request

MOST_ZOOM = 4
MOST_CLIPS = 20  # in a batch: frames for the other extractors pile up while it fills

_BATCH_PIXELS = {"cpu": 1_700_000, "cuda": 16_000_000}


def batch_size(layout: ClipLayout, preprocessing: Preprocessing, device_type: str = "cpu") -> int:
    pixels = layout.frames * preprocessing.crop**2 * preprocessing.crops
    return max(_BATCH_PIXELS.get(device_type, _BATCH_PIXELS["cpu"]) // pixels, 1)


class ClipExtractor(Extractor):
    """A vector for a clip of `span` seconds, taken `every` so many seconds.

    With `every=None`, one clip is spread over the whole video. With a `zoom` above 1, frames are read that much larger,
    and each clip is cropped to what moves in it.
    """

    videos_at_once = 1

    def __init__(
        self, layout: ClipLayout, preprocessing: Preprocessing, every: float | None, span: float, zoom: float
    ) -> None:
        require((every is None or every > 0) and span > 0, "every and span must be positive.")
        require(1 <= zoom <= MOST_ZOOM, f"zoom is from 1 to {MOST_ZOOM}, not {zoom}.")
        self.layout, self.preprocessing, self.every, self.span = layout, preprocessing, every, span
        self.zoom, self._read_at, self.held_seconds = zoom, preprocessing.enlarged(zoom), every or math.inf
        self.reach_seconds = (every + span) / 2 if every else math.inf

    @abstractmethod
    def _features(self, batch: Any) -> np.ndarray:
        """From one of the `batches` to (clips, channels), averaged over the crops."""

    def _decoded(self, video: VideoReader, indices: np.ndarray) -> Iterator[Any]:
        return stream_clips(video, indices, self._read_at, min(batch_size(self.layout, self._read_at), MOST_CLIPS))

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request:
        return np.unique(self.clips(info, times)[0]), info.size_after(self._read_at.resize)

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        indices, repeats = self.clips(video.info, times)
        batches = self.batches(video, indices)
        if self.layout.frames > 1:
            vectors = without_repeats(self._features, batches)
        else:  # one frame costs too little to be worth an approximation
            vectors = (vector for batch in batches for vector in self._features(batch))
        for vector, count in zip(vectors, repeats):
            yield from [vector] * count

    def batches(self, video: VideoReader, indices: np.ndarray) -> Iterator[Any]:
        """The clips with these frames as the backbone sees them: (clips, crops, frames, side, side, 3)."""
        for batch in self._decoded(video, indices):
            if self.zoom > 1:
                clips = np.asarray(batch)
                batch = np.array([[cropped_to_subject(crop, self.preprocessing.crop) for crop in own] for own in clips])
            yield batch

    def clips(self, info: VideoInfo, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's frames, and how many steps it serves."""
        if self.every is None:
            return spread_over(np.array([[0, len(info)]]), self.layout), np.array([len(times)])
        slots, repeats = np.unique((times / self.every).astype(np.int64), return_counts=True)
        spans = info.frames_at((slots[:, None] + 0.5) * self.every + np.array([-0.5, 0.5]) * self.span)
        return spread_over(spans + np.array([0, 1]), self.layout), repeats
