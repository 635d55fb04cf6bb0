"""A region of another reader's frames."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.regions import Region, with_region
from vidtoolbox.video.base import VideoInfo, VideoReader, resize_frame


def cropped(frame: np.ndarray, region: Region) -> np.ndarray:
    return frame[region.y : region.y + region.height, region.x : region.x + region.width]


def require_inside(path: str | Path, region: Region, height: int, width: int) -> None:
    if not width:
        raise VideoError(f"{path}: ready features have no picture to take a region of.")
    if region.x + region.width > width or region.y + region.height > height:
        raise VideoError(f"{path}: the region {region} reaches outside its frames of {width}x{height}.")


class Cropped(VideoReader):
    """Cuts the region out at the video's full resolution, and scales only then. It closes `whole`."""

    def __init__(self, whole: VideoReader, region: Region) -> None:
        super().__init__(with_region(whole.path, region))
        self.whole, self.region = whole, region
        with ExitStack() as on_failure:
            on_failure.enter_context(whole)
            require_inside(whole.path, region, whole.info.height, whole.info.width)
            on_failure.pop_all()
        self.info = VideoInfo(whole.info.edges, region.height, region.width)

    def decode(self, indices: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
        for frame in self.whole.decode(indices, self.whole.info.size_after(None)):
            yield np.ascontiguousarray(resize_frame(cropped(frame, self.region), size))

    def close(self) -> None:
        self.whole.close()
