"""Reading frames: the ones that a player shows, upright, in any order."""

from pathlib import Path

from vidtoolbox.regions import file_of, region_of
from vidtoolbox.registry import READERS, Settings
from vidtoolbox.video.base import Resize, VideoInfo, VideoReader
from vidtoolbox.video.cropped import Cropped
from vidtoolbox.video.decord_reader import DecordReader
from vidtoolbox.video.feature_reader import FeatureReader
from vidtoolbox.video.image_reader import ImageFolderReader
from vidtoolbox.video.pyav_reader import PyAVReader

__all__ = [
    "Cropped",
    "DecordReader",
    "FeatureReader",
    "ImageFolderReader",
    "PyAVReader",
    "Resize",
    "VideoInfo",
    "VideoReader",
    "open_video",
]


def open_video(path: str | Path, reader: str | Settings = "pyav", **settings: object) -> VideoReader:
    """Open a video file, a URL or a folder of frame images with a registered reader, given by name or config.

    A path that ends as in `#xywh=0,0,320,240` gives that region of the frames.
    """
    if region := region_of(path):
        return Cropped(open_video(file_of(path), reader, **settings), region)
    chosen = {"type": reader} if isinstance(reader, str) else dict(reader)
    if chosen.get("type") in ("pyav", "decord"):
        if Path(path).is_dir():
            chosen = {"type": "images"}
        elif Path(path).suffix == ".npy":
            chosen = {"type": "features"}
    return READERS.build({**chosen, **settings, "path": path})
