"""Reading frames: the ones that a player shows, upright, in any order."""

from pathlib import Path

from vidtoolbox.registry import READERS, Settings
from vidtoolbox.video.base import Resize, VideoInfo, VideoReader
from vidtoolbox.video.decord_reader import DecordReader
from vidtoolbox.video.feature_reader import FeatureReader
from vidtoolbox.video.image_reader import ImageFolderReader
from vidtoolbox.video.pyav_reader import PyAVReader

__all__ = [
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
    """Open a video file, a URL or a folder of frame images with a registered reader, given by name or config."""
    chosen = {"type": reader} if isinstance(reader, str) else dict(reader)
    if chosen.get("type") in ("pyav", "decord"):
        if Path(path).is_dir():
            chosen = {"type": "images"}
        elif Path(path).suffix == ".npy":
            chosen = {"type": "features"}
    return READERS.build({**chosen, **settings, "path": path})
