"""From a video's name, as an annotation file spells it, to its file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np

from vidtoolbox.errors import DataError, VideoError, some
from vidtoolbox.structures import Span
from vidtoolbox.video import open_video
from vidtoolbox.video.discovery import VIDEO_SUFFIXES, find_videos

_SUFFIXES = VIDEO_SUFFIXES | {".npy"}
_OUTSIDE_THE_ROOT = re.compile(r"[/\\]|[A-Za-z]:[/\\]|\.\.[/\\]")


def _split(name: str) -> tuple[list[str], str]:
    """A name's folders and stem, and its video suffix, free of case, accents' encoding and kind of slash."""
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    stem, dot, suffix = parts[-1].rpartition(".")
    if dot + suffix not in _SUFFIXES:
        stem, suffix = parts[-1], ""
    return [*(part for part in parts[:-1] if part not in ("", ".")), stem], suffix


class NameIndex[Value]:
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
                is_whole_path = len(parts) == len(known_parts)
                ranked[len(folders), suffix == known_suffix, known_suffix != "npy", is_whole_path].append(known)
        if not ranked:
            return None
        best = ranked[max(ranked)]
        if len(best) > 1:
            raise DataError(f"The video name {name!r} could mean {some(best)}. Give its folder and extension.")
        return self._exact[best[0]]

    def namesakes(self, name: str) -> list[Value]:
        """The entries with this file name in whatever folder; of several, those whose folders end most like it."""
        parts, suffix = _split(name)
        ranked = defaultdict(list)
        for known_parts, known_suffix, known in self._by_stem.get(parts[-1], []):
            alike = takewhile(lambda pair: pair[0] == pair[1], zip(reversed(parts), reversed(known_parts)))
            ranked[len(list(alike)), suffix == known_suffix, known_suffix != "npy"].append(self._exact[known])
        return ranked[max(ranked)] if ranked else []


class VideoFinder:
    """Finds videos at any depth below `root`.

    With no root, names are left as they are, and `nearby` finds only those videos that a reader has to open.
    `fps` then times frame numbers in place of the videos.
    """

    def __init__(self, root: Path | None, nearby: "VideoFinder | None" = None, fps: float | None = None) -> None:
        self.root, self._fps = root, fps
        self.on_disk = nearby or self
        self.moved: dict[str, Path] = {}  # the videos that were found in other folders than their names give
        self._spellings: dict[Path, dict[tuple[str, ...], str]] = defaultdict(dict)

    def find(self, name: str, may_have_moved: bool = False) -> Path:
        """The video's path. A missing one gets the path where it was expected, so that all are reported together.

        A full path may be another machine's, so it is also looked for by file name, as is any that `may_have_moved`.
        """
        expected = Path(self.root or "", name.replace("\\", "/"))
        if "\0" in name or len(name) > 1024 or any(len(part.encode(errors="replace")) > 255 for part in expected.parts):
            raise DataError(f"{name[:80]!r} cannot be the name of a video file.")
        if self.root is None:
            return expected
        found = expected if expected.is_file() else self._index.get(name)
        if may_have_moved or _OUTSIDE_THE_ROOT.match(name):
            if found is None and not expected.exists():
                found = self._find_moved(name)
            if found is not None:
                self._claim(found, name)
        return found or expected

    def name_of(self, video: Path) -> str:
        """The name by which `find` gives this file."""
        return video.relative_to(self.root).as_posix() if self.root and video.is_relative_to(self.root) else str(video)

    def clock(self, video: Path, nominal_fps: float | None) -> "FrameClock":
        if self.root is not None:
            return FrameClock(video, nominal_fps)
        nominal_fps = self._fps or nominal_fps
        return FrameClock(self.on_disk.find(str(video)) if nominal_fps is None else None, nominal_fps)

    @cached_property
    def all_videos(self) -> list[Path]:
        return list(find_videos(self.root, _SUFFIXES)) if self.root and self.root.is_dir() else []

    @cached_property
    def _index(self) -> NameIndex[Path]:
        return NameIndex((self.name_of(path), path) for path in self.all_videos)

    def _find_moved(self, name: str) -> Path | None:
        namesakes = self._index.namesakes(name)
        if len(namesakes) > 1:
            names = some([self.name_of(path) for path in namesakes])
            raise DataError(f"The video name {name!r} could mean {names}. Point --videos at the right folder.")
        if not namesakes:
            return None
        self.moved[name] = namesakes[0]
        return namesakes[0]

    def _claim(self, video: Path, name: str) -> None:
        """Cameras reuse file names, so a missing video must not pass its labels to another of the same name."""
        spellings = self._spellings[video]
        spellings[tuple(_split(name)[0])] = name
        if len(spellings) > 1 and any(spelling in self.moved for spelling in spellings.values()):
            raise DataError(
                f"{' and '.join(spellings.values())} would both be {video}. If they are two videos, put each in a "
                "folder named as in its path. If they are one, write its path in one way."
            )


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

    @property
    def frame_count(self) -> int:
        """The video's, or 0 without it."""
        return len(self._edges) - 1

    def span(self, first: int, stop: int) -> Span:
        """Seconds for the frames from `first` up to but not including `stop`, counted from 0."""
        return self._time(first), self._time(stop)

    def _time(self, frame: int) -> float:
        known = min(max(frame, 0), len(self._edges) - 1)
        return float(self._edges[known] + (frame - known) / self._fps)
