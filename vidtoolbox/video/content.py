"""Knowing a video by its bytes, whatever it is called and wherever it lies."""

import hashlib
from pathlib import Path

from vidtoolbox.regions import file_of
from vidtoolbox.video.discovery import frame_images

_BLOCK_BYTES, _BLOCKS = 1 << 16, 32


def content_digest(path: Path) -> str:
    """Of the size and of blocks spread over the file, so that an hour of video costs no more than a clip."""
    images = frame_images(path) if path.is_dir() else []
    digest = hashlib.sha256(str(len(images)).encode())
    for file in images[:: max(len(images) // 4, 1)] if path.is_dir() else [path]:
        size = file.stat().st_size
        digest.update(str(size).encode())
        with file.open("rb") as opened:
            for start in range(0, size, max(size // _BLOCKS, _BLOCK_BYTES)):
                opened.seek(start)
                digest.update(opened.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


def file_version(path: Path) -> tuple[int, int] | None:
    """What changes when the file is replaced or edited. It is quick enough to ask for every training sample."""
    try:
        status = file_of(path).stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
