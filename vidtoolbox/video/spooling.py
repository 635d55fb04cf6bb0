"""A video that is given as bytes or as an open file, as a file on the disk. Readers open a file several times."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import Any

from vidtoolbox.errors import VideoError


@contextmanager
def as_file(video: Any) -> Iterator[Path]:
    """An open file is read from where it stands. Errors do not name the copy."""
    if isinstance(video, TextIOBase) or getattr(video, "closed", False):
        raise VideoError('A video file must be open in binary mode, as with open(path, "rb").')
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video")
        with path.open("wb") as copy:
            shutil.copyfileobj(video if hasattr(video, "read") else BytesIO(video), copy)
        try:
            yield path
        except VideoError as error:
            raise VideoError(str(error).replace(str(path), "The given video")) from error
