"""From a video's name, as an annotation file spells it, to its file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from vidtoolbox.errors import DataError, VideoError, some
from vidtoolbox.structures import Span
from vidtoolbox.video import open_video
from vidtoolbox.video.discovery import VIDEO_SUFFIXES, find_videos

_SUFFIXES = VIDEO_SUFFIXES | {".npy"}

Value = TypeVar("Value")


def _split(name: str) -> tuple[list[str], str]:
    """A name's folders and stem, and its video suffix, free of case, accents' encoding and kind of slash."""
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    stem, dot, suffix = parts[-1].rpartition(".")
    if dot + suffix not in _SUFFIXES:
        stem, suffix = parts[-1], ""
    return [*(part for part in parts[:-1] if part not in ("", ".")), stem], suffix


class NameIndex(Generic[Value]):
    """Looks up video names that may differ in folders, extension, case, or ActivityNet's `v_` prefix."""

    def __init__(self, entries: Iterable[tuple[str, Value]]) -> None:
        self._exact = dict(entries)
        self._by_stem: dict[str, list[tuple[list[str], str, str]]] = defaultdict(list)
        for name in self._exact:
            parts, suffix = _split(name)
            self._by_stem[parts[-1]].append((parts, suffix, name))

    def get(self, name: str) -> Value | None:
        if name in self._exact:
            return self._exact[name]
        parts, suffix = _split(name)
        stems = (parts[-1], f"v_{parts[-1]}", parts[-1].removeprefix("v_"))
        ranked = defaultdict(list)
        for known_parts, known_suffix, known in next((self._by_stem[s] for s in stems if s in self._by_stem), []):
            # One path must end in the other: a/x.mp4 is not b/x.mp4.
            folders = list(zip(reversed(parts[:-1]), reversed(known_parts[:-1])))
            if all(ours == theirs for ours, theirs in folders):
                ranked[len(folders), suffix == known_suffix, known_suffix != "npy"].append(known)
        if not ranked:
            return None
        best = ranked[max(ranked)]
        if len(best) > 1:
            raise DataError(f"The video name {name!r} could mean {some(best)}. Give its folder and extension.")
        return self._exact[best[0]]


class VideoFinder:
    """Finds videos at any depth below `root`. With no root, names are left as they are."""

    def __init__(self, root: Path | None) -> None:
        self.root = root

    def find(self, name: str) -> Path:
        """The video's path. A missing one gets the path where it was expected, so that all are reported together."""
        expected = Path(self.root or "", name.replace("\\", "/"))
        if "\0" in name or len(name) > 1024 or any(len(part.encode(errors="replace")) > 255 for part in expected.parts):
            raise DataError(f"{name[:80]!r} cannot be the name of a video file.")
        if self.root is None or expected.is_file():
            return expected
        return self._index.get(name) or expected

    def clock(self, video: Path, nominal_fps: float | None) -> "FrameClock":
        return FrameClock(video if self.root is not None or nominal_fps is None else None, nominal_fps)

    @cached_property
    def _index(self) -> NameIndex[Path]:
        root = self.root or Path()
        found = find_videos(root, _SUFFIXES) if root.is_dir() else ()
        return NameIndex((path.relative_to(root).as_posix(), path) for path in found)


class FrameClock:
    """Turns frame numbers into seconds: by the video's own timestamps, or without it by a nominal rate."""

    def __init__(self, video: Path | None, nominal_fps: float | None) -> None:
        self._edges, self._fps = np.zeros(1), nominal_fps or 0.0
        if video is not None:
            try:
                with open_video(video) as opened:
                    self._edges, self._fps = opened.info.edges, opened.info.fps
            except VideoError as error:
                if nominal_fps is None:
                    raise DataError(f"Frame numbers need their video to become times. {error}") from error

    def span(self, first: int, stop: int) -> Span:
        """Seconds for the frames from `first` up to but not including `stop`, counted from 0."""
        return self._time(first), self._time(stop)

    def _time(self, frame: int) -> float:
        known = min(max(frame, 0), len(self._edges) - 1)
        return float(self._edges[known] + (frame - known) / self._fps)
