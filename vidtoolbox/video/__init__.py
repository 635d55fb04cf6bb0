"""Reading frames: the ones that a player shows, upright, in any order."""

from pathlib import Path

from vidtoolbox.registry import READERS
from vidtoolbox.video.base import Resize, VideoInfo, VideoReader
from vidtoolbox.video.decord_reader import DecordReader
from vidtoolbox.video.image_reader import ImageFolderReader
from vidtoolbox.video.pyav_reader import PyAVReader

__all__ = ["DecordReader", "ImageFolderReader", "PyAVReader", "Resize", "VideoInfo", "VideoReader", "open_video"]


def open_video(path: str | Path, reader: str = "pyav", **settings: object) -> VideoReader:
    """Open a video file, a URL or a folder of frame images with a registered reader."""
    if reader in ("pyav", "decord") and Path(path).is_dir():
        reader = "images"
    return READERS.build({"type": reader, "path": path, **settings})
