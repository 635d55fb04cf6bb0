"""Tables with a row for each frame and a column for each class, as DeepEthogram and SimBA save them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from vidtoolbox.annotations.base import AnnotationFormat, files_in
from vidtoolbox.annotations.cells import TABLE_SUFFIXES, first_rows, grids, heading, tidy_cell
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.table import COLUMNS
from vidtoolbox.errors import DataError, some, suggest
from vidtoolbox.ops import spans
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations

_FRAME_HEADINGS = ("", "unnamed0", "frame", "frames", "framenumber", "frameno", "frameindex", "frameidx", "frameid")
_BACKGROUND = "background"
_UNLABELLED = -1
_MARKS = {"": 0, "false": 0, "true": 1} | {
    f"{mark}{decimals}": mark for mark in (_UNLABELLED, 0, 1) for decimals in ("", ".0", ",0", ".00", ",00")
}
_NAME_ENDING = re.compile(r"([ _.-]+(labels?|annotations?|per|frames?|targets|inserted|predictions))+$", re.IGNORECASE)
_FRAME_NUMBER = re.compile(r"(\d{1,12})([.,]0{1,2})?")
_TITLE_ROWS = 10


@dataclass
class _Frames:
    """What one file holds."""

    names: list[str]  # the headings, without that of the frame numbers
    numbers: list[int] = field(default_factory=list)
    marks: dict[str, list[int]] = field(default_factory=dict)  # the columns that hold nothing but 1, 0 and -1
    faults: dict[str, str] = field(default_factory=dict)  # for each other column, the first cell that is no mark
    has_measurements: bool = False


@FORMATS.register_module()
class FrameTable(AnnotationFormat):
    """A table named after its video, or a folder of them, with a row for each frame and 1 or 0 under each class.

    `classes` chooses the columns. `first_frame` is the number of the video's first frame, if that is not 0.
    """

    layout = "tables named after their videos, with a row for each frame and a column of 1 and 0 for each class"
    general = True

    def __init__(self, classes: Sequence[str] | str | None = None, first_frame: int = 0) -> None:
        self.classes = [classes] if isinstance(classes, str) else classes
        self.first_frame = first_frame

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return any(map(_starts_like_one, files_in(path, TABLE_SUFFIXES, depth=1) if path.is_dir() else [path]))

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        files, notes = _files(path)
        if videos.root is not None and videos.root.name == "targets_inserted":  # SimBA's project folder
            project_videos = videos.root.parent.parent / "videos"
            videos = VideoFinder(project_videos) if project_videos.is_dir() else videos
        collector = RecordCollector(path, videos)
        file_of: dict[str, Path] = {}
        for file in files:
            name = _video_name(file, videos.on_disk)
            if file_of.setdefault(name, file) != file:
                raise DataError(f"{file_of[name]} and {file} both label {name}. Keep one.")
            frames = _read_frames(file)
            classes = self._classes(file, frames)
            if frames.has_measurements and self.classes is None:
                notes.append(
                    f"Measurements are left out, and {some(classes, 20)} are taken for the classes. "
                    "To choose: --format 'dict(type=FrameTable, classes=[...])'."
                )
            if frames.numbers[:1] == [1] and self.first_frame == 0:
                notes.append(
                    "A table starts at frame 1, which is taken for the video's second. If it is the first: "
                    "--format 'dict(type=FrameTable, first_frame=1)'."
                )
            self._add(collector, file, name, frames, classes)
        return Annotations(collector.records(), notes=list(dict.fromkeys(notes)))

    def _classes(self, file: Path, frames: _Frames) -> Sequence[str]:
        if self.classes is not None:
            classes = self.classes
        elif frames.has_measurements:
            classes = _simba_classes(frames)
        else:
            classes = [name for name in frames.names if heading(name) != _BACKGROUND]
        for name in classes:
            if name not in frames.names:
                raise DataError(f"{file} has no column {name!r}. {suggest(name, frames.names)}")
            if name in frames.faults:
                raise DataError(
                    f"{file}, {frames.faults[name]} under {name!r} is not 1, 0 or -1. If that is no class, name those "
                    "that are: --format 'dict(type=FrameTable, classes=[...])'."
                )
        if not classes:
            raise DataError(f"{file} has no column of 1 and 0 for a class.")
        return classes

    def _add(self, collector: RecordCollector, file: Path, name: str, frames: _Frames, classes: Sequence[str]) -> None:
        collector.add_video(name)
        clock = collector.clock(name)
        first = self.first_frame if frames.numbers else 0
        numbers = np.array(frames.numbers or range(len(frames.marks[classes[0]])), dtype=np.int64) - first
        if (numbers[:1] < 0).any() or (np.diff(numbers) < 1).any():
            raise DataError(f"{file}: frame numbers must rise from row to row, from {first} up.")
        count = max(clock.frame_count, int(numbers.max(initial=-1)) + 1)
        if count > clock.frame_count * 1.01 + 2:  # decoders can differ by a frame or two
            raise DataError(f"{file} counts {count} frames, but {name} has {clock.frame_count}. Is it another video's?")
        marks = np.full((len(classes), count), _UNLABELLED, dtype=np.int8)
        marks[:, numbers] = [frames.marks[label] for label in classes]
        runs = [(start, stop, label) for label, row in zip(classes, marks) for start, stop in spans.runs(row == 1)]
        for start, stop, label in sorted(runs):
            origin = f"{file.name} frame {start + first}"
            collector.add_action(name, Action(label, *clock.span(start, stop), origin, stop - start == 1))
        is_incomplete, has_a_class = (marks == _UNLABELLED).any(axis=0), (marks == 1).any(axis=0)
        for start, stop in spans.runs(is_incomplete & ~has_a_class):
            collector.add_unknown(name, clock.span(start, stop))
        for start, stop in spans.runs(is_incomplete & has_a_class):  # another class may hold as well
            collector.add_ambiguous(name, clock.span(start, stop))


def _is_header(row: list[str]) -> bool:
    first, *others = [heading(cell) for cell in row] or [""]
    if first not in (*_FRAME_HEADINGS, _BACKGROUND) or not any(others):
        return False
    return not set(others).intersection(COLUMNS["video"] + COLUMNS["start"] + ["label"])


def _starts_like_one(file: Path) -> bool:
    rows = [row for row in first_rows(file) if any(map(heading, row))]
    for header, row in islice(pairwise(rows), _TITLE_ROWS):
        if _is_header(header):
            first, *others = (cell.strip('" ').lower() for cell in row)
            ends_in_a_class = bool(others) and others[-1] in _MARKS and _FRAME_NUMBER.fullmatch(first) is not None
            return ends_in_a_class or _BACKGROUND in map(heading, header)
    return False


def _files(path: Path) -> tuple[list[Path], list[str]]:
    """The tables to read, and a note on any others."""
    if path.is_file():
        return [path], []
    tables = files_in(path, TABLE_SUFFIXES, depth=1)
    # DeepEthogram saves its predictions in the same layout, beside the labels.
    files = [file for file in tables if _starts_like_one(file) and not file.stem.endswith("_predictions")]
    others = [file.relative_to(path).as_posix() for file in tables if file not in files]
    return files, [f"{len(others)} tables are not labels by frame, and are left out: {some(others)}."] if others else []


def _video_name(file: Path, videos: VideoFinder) -> str:
    names = [file.stem, _NAME_ENDING.sub("", file.stem) or file.stem]
    if videos.root is not None and file.parent != videos.root and file.is_relative_to(videos.root):
        names = [f"{videos.name_of(file.parent)}/{name}" for name in names] + names
    return next((name for name in names if videos.find(name).exists()), names[-1])


def _read_frames(file: Path) -> _Frames:
    for grid in grids(file):
        rows = enumerate(grid, 1)
        for _, header in islice(rows, _TITLE_ROWS):
            if _is_header(header):
                return _parse(file, [tidy_cell(cell) for cell in header], rows)
    raise DataError(f"{file} has no header with a column of frame numbers first, and the classes after it.")


def _parse(file: Path, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> _Frames:
    """Keeps only the columns of marks, as SimBA's tables have hundreds of measurements for each frame."""
    is_numbered = heading(header[0]) != _BACKGROUND
    columns = [(name, place) for place, name in enumerate(header) if name and (place > 0 or not is_numbered)]
    places = dict(columns)
    if len(places) < len(columns):
        raise DataError(f"{file}: two columns have the same heading. Rename one.")
    frames = _Frames(list(places), marks={name: [] for name in places})
    for number, cells in rows:
        if not any(map(tidy_cell, cells)) or list(map(tidy_cell, cells[:2])) == header[:2]:
            continue
        if any(map(tidy_cell, cells[len(header) :])):
            raise DataError(f"{file}, row {number}: it has more cells than the header.")
        cells += [""] * (len(header) - len(cells))
        if is_numbered:
            frame = _FRAME_NUMBER.fullmatch(tidy_cell(cells[0]))
            if frame is None:
                raise DataError(f"{file}, row {number}: {cells[0][:40]!r} is not a frame number.")
            frames.numbers.append(int(frame[1]))
        for name in list(frames.marks):
            cell = tidy_cell(cells[places[name]])
            if cell.lower() in _MARKS:
                frames.marks[name].append(_MARKS[cell.lower()])
                continue
            del frames.marks[name]
            frames.faults[name] = f"row {number}: {cell[:40]!r}"
            frames.has_measurements |= re.fullmatch(r"-?\d*[.,]\d+(e[-+]?\d+)?", cell) is not None
    return frames


def _simba_classes(frames: _Frames) -> list[str]:
    """SimBA appends its classes to the measurements, each alone or after its probability."""
    classes: list[str] = []
    for name in reversed(frames.names):
        if name.startswith("Probability_"):
            continue
        if name not in frames.marks or name.startswith("Low_prob_detections"):  # counts, often all 0
            break
        if heading(name) != _BACKGROUND:
            classes.insert(0, name)
    return classes
