"""What every annotation format offers, and the helpers that they share."""

import csv
import json
import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.text import beginning as beginning
from vidtoolbox.annotations.text import read_text as read_text
from vidtoolbox.annotations.unknown import UNKNOWN
from vidtoolbox.errors import DataError
from vidtoolbox.structures import Annotations

_SUBSET_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class AnnotationFormat(ABC):
    """A subclass implements `recognises` and `read`. Its constructor takes the settings of `data.format`."""

    layout: ClassVar[str] = ""
    """What the data looks like on disk, for the message when it is missing."""

    source: ClassVar[str] = ""
    """Where a benchmark can be had."""

    general: ClassVar[bool] = False
    """Asked only after the more particular formats have declined."""

    unknown_labels: Collection[str] = (UNKNOWN,)
    """The labels that mark what nobody has labelled, in lower case. They are set before `read` is called."""

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path) -> bool:
        """Whether this existing file or folder is in this format. Quick, and never raises."""

    @abstractmethod
    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        """The records, with times in seconds. Raises `DataError` for a bad file."""


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}") from error


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its name for messages."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return ((f"line {number}", line.strip()) for number, line in lines if line.strip())


def locate(path: Path, pattern: str) -> Path | None:
    """`path` if its name fits the pattern, or else the first file that does, up to two folders below it."""
    if path.is_file():
        return path if path.match(pattern) else None
    below = (found for depth in range(3) for found in sorted(path.glob("*/" * depth + pattern)))
    return next((found for found in below if not found.name.startswith(".")), None)


def files_in(folder: Path, suffixes: Collection[str], depth: int = 0) -> list[Path]:
    """The files with such endings, down to `depth` folders below, without hidden ones and Excel's lock files."""
    found = (file for level in range(depth + 1) for file in folder.glob("*/" * level + "[!.~]*"))
    return sorted(file for file in found if file.suffix.lower() in suffixes and file.is_file())


def require_file(path: Path, pattern: str) -> Path:
    """`locate`, where a file that the user named may have any name."""
    found = path if path.is_file() else locate(path, pattern)
    if found is None:
        raise DataError(f"{path} holds no {pattern}.")
    return found


@contextmanager
def parsing(path: Path, where: str, expected: str) -> Iterator[None]:
    """Turn a failure to take an entry apart into a message that names it.

    Keep finding and opening videos, and any other library's work, outside it: their failures are not the file's.
    """
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        StopIteration,
        csv.Error,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DataError(f"{path}, {where}: expected {expected} ({cause}).") from error


def finite(value: str | float) -> float:
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{value!r} is not a finite number")
    return number


def tidy_label(label: str) -> str:
    """One spelling for what looks the same: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def subset_named(word: str) -> str | None:
    """One of train, val and test, for any usual spelling."""
    return _SUBSET_NAMES.get(unicodedata.normalize("NFKC", word).strip(" .").lower())
