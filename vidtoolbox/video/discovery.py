"""Telling videos from the other things that folders hold."""

import re
from collections.abc import Iterator
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    ".3gp .asf .avi .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv".split()
)
IMAGE_SUFFIXES = frozenset(".bmp .jpeg .jpg .png .tif .tiff .webp".split())
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "__pycache__")


def natural_order(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def visible_entries(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted((entry for entry in entries if entry.name not in _SYSTEM_FOLDERS), key=natural_order)


def frame_images(folder: Path) -> list[Path]:
    """A folder's numbered images. A cover or thumbnail has no number."""
    return _numbered_images(visible_entries(folder))


def _numbered_images(entries: list[Path]) -> list[Path]:
    return [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES and re.search(r"\d", entry.stem)]


def find_videos(
    folder: Path, suffixes: frozenset[str] = VIDEO_SUFFIXES, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Video files at any depth, and folders that hold frame images and no video."""
    if folder.resolve() in _above:  # a link back to a parent
        return
    entries = visible_entries(folder)
    files = [entry for entry in entries if entry.suffix.lower() in suffixes and not entry.is_dir()]
    if not files and len(_numbered_images(entries)) > 1:
        inner = (find_videos(entry, suffixes, (*_above, folder.resolve())) for entry in entries if entry.is_dir())
        yield from [path for found in inner for path in found if path.is_file()] or [folder]
        return
    yield from files
    for entry in entries:
        # Images beside a video are its thumbnails or its frames once more.
        is_copy = entry.name.lower() in ("thumbs", "thumbnails", "jpeg") or any(f.stem == entry.name for f in files)
        if entry.is_dir():
            found = find_videos(entry, suffixes, (*_above, folder.resolve()))
            yield from (path for path in found if path.is_file() or not is_copy)
