"""Features that another program has extracted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vidtoolbox.errors import VideoError, require_count
from vidtoolbox.features.base import Extractor
from vidtoolbox.video import FeatureReader, VideoReader


class ReadyFeatures(Extractor):
    """Looks up each step in a `.npy` file of this many `channels`."""

    is_cached = False

    def __init__(self, channels: int) -> None:
        require_count(channels=channels)
        self.step_shape = (channels,)

    def identity(self) -> Any:
        return {"channels": self.step_shape[0]}

    def portable(self) -> dict[str, Any]:
        return {"type": "ready", **self.identity()}

    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        if not isinstance(video, FeatureReader) or video.values.shape[1:] != self.step_shape:
            raise VideoError(
                f"{video.path}: this model takes .npy features of (steps, {self.step_shape[0]}). Make them as those "
                "of its training were made, for example with `vidtoolbox features`."
            )
        for first in range(0, len(times), 1024):
            values = video.values[video.info.frames_at(times[first : first + 1024])].astype(np.float32)
            if not np.isfinite(values).all():
                raise VideoError(f"{video.path}: some of its values are not finite numbers.")
            yield from values
