"""Choosing the format for a path, and reading it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.base import AnnotationFormat, tidy_label
from vidtoolbox.annotations.cells import TABLE_SUFFIXES, first_rows
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.folders import ClassFolders
from vidtoolbox.annotations.text import beginning, check_size, noting_encodings
from vidtoolbox.annotations.unknown import UNKNOWN, with_unknown_spans
from vidtoolbox.annotations.unsupported import advice_for
from vidtoolbox.errors import DataError, some
from vidtoolbox.registry import FORMATS, Settings
from vidtoolbox.structures import Annotations

_OWN_DATA = (
    "Your own data is a folder of class folders (DIR/<class>/<video>), "
    "or a table with the columns video,start,end,label."
)
# These also fit the files of some labelling tools, which therefore are asked first.
_LOOSEST = ("SegmentTable", "FrameTable", "VideoList")


def read_annotations(
    path: str | Path,
    format: Settings | str | None = None,
    videos: str | Path | None = None,
    find_videos: bool = True,
    unknown: Sequence[str] | str = UNKNOWN,
    may_be_empty: bool = False,
    fps: float | None = None,
) -> Annotations:
    """Read a data set. Without `format`, the path tells it. Videos lie below `videos`, or else beside or below it.

    Without `find_videos`, names stay as they are written, and a video is looked for only if its times are needed
    and no `fps` is given.
    `unknown` are the labels that mark what nobody has labelled.
    """
    path = Path(path).expanduser()
    format = {"type": format} if isinstance(format, str) else format
    if not path.exists():
        raise DataError(f"There is no data at {path}. {expected_layout(format)} Point --data at it.")
    if videos is not None and not Path(videos).expanduser().is_dir():
        raise DataError(f"There is no folder of videos at {videos}.")
    reader = FORMATS.build_as(AnnotationFormat, format or {"type": recognise(path)})
    reader.unknown_labels = [name.casefold() for name in ([unknown] if isinstance(unknown, str) else unknown)]
    root = videos_root(path, videos)
    finder = VideoFinder(root) if find_videos else VideoFinder(None, VideoFinder(root), fps)
    with noting_encodings() as notes:
        annotations = reader.read(path, finder)
    annotations = _with_tidy_labels(annotations, path)
    annotations = with_unknown_spans(annotations, reader.unknown_labels)
    if not annotations.records and not (may_be_empty and annotations.notes):
        if annotations.unchecked:
            raise DataError(
                f"Nothing is known of any video in {path}. Label one `none` to say that nothing happens in it."
            )
        raise DataError(" ".join([f"{path} names no videos.", *annotations.notes, expected_layout(format)]))
    if moved := [f"{name} is {finder.name_of(video)}" for name, video in finder.moved.items()]:
        notes.append(f"{len(moved)} videos were found by file name, in other folders than stated: {some(moved, 3)}.")
    return annotations.with_records(annotations.records, *notes)


def videos_root(path: Path, videos: str | Path | None) -> Path:
    return Path(videos).expanduser() if videos is not None else path if path.is_dir() else path.parent


def _with_tidy_labels(annotations: Annotations, path: Path) -> Annotations:
    tidy = {name: tidy_label(name) for name in annotations.class_names}
    for name, label in tidy.items():
        if not label or any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
            raise DataError(f"{path}: the label {name!r} is empty or holds a control character.")
    if all(name == label for name, label in tidy.items()):
        return annotations
    tidied = annotations.renamed(tidy)
    return replace(
        tidied,
        class_names=sorted(tidied.class_names) if list(tidy) == sorted(tidy) else tidied.class_names,
        class_ids={number: tidy_label(name) for number, name in annotations.class_ids.items()},
    )


def recognise(path: Path, expected: Settings | None = None) -> str:
    """The name of the format that `path` is in."""

    def first_match(formats: dict[str, Any], general: bool) -> str | None:
        names = [name for name in formats if name not in _LOOSEST] + list(_LOOSEST)
        fitting = (name for name in names if formats[name].general == general and formats[name].recognises(path))
        return _only_one(path, list(fitting)) if general and path.is_dir() else next(fitting, None)

    built_in = FORMATS.built_in()
    name = first_match(built_in, False)
    if name is None and path.is_file():
        name = first_match(built_in, True)  # spares loading the plugins
    name = name or first_match(FORMATS.parts(), False) or first_match(FORMATS.parts(), True)
    if name is None and path.is_file():
        if advice := advice_for(path):
            raise DataError(f"{path} {advice}")
        check_size(path)
        if not beginning(path).strip():
            raise DataError(f"{path} is empty.")
        is_text_table = path.suffix.lower() == ".txt" and any(len(row) > 1 for row in first_rows(path)[:1])
        if is_text_table or path.suffix.lower() in TABLE_SUFFIXES:
            name = "SegmentTable"  # whose error says which column is missing
    if name is None:
        raise DataError(f"{path} is in no known annotation format. {expected_layout(expected)}")
    return name


def _only_one(folder: Path, fitting: list[str]) -> str | None:
    if len(fitting) > 1 and "ClassFolders" in fitting and ClassFolders.only_hold_videos(folder):
        fitting.remove("ClassFolders")
    if len(fitting) > 1:
        raise DataError(
            f"{folder} could be read as {' or as '.join(fitting)}. Name the annotation file, or add --format."
        )
    return fitting[0] if fitting else None


def expected_layout(format: Settings | None) -> str:
    kind = FORMATS.find(format["type"]) if format and "type" in format else None
    if kind is None or not kind.layout:
        return _OWN_DATA
    return f"Expected {kind.layout}." + (f" It can be had from {kind.source}." if kind.source else "")
