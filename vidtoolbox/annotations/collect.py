"""Gathering rows, in any order, into one record for each video."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidtoolbox.annotations.base import tidy_label
from vidtoolbox.annotations.cells import heading_words, is_blank
from vidtoolbox.annotations.finder import FrameClock, VideoFinder
from vidtoolbox.annotations.unknown import ALL_TIME
from vidtoolbox.errors import some
from vidtoolbox.regions import file_of, region_of, with_region
from vidtoolbox.structures import Action, Span, VideoRecord

GROUP_WORDS = frozenset("group person subject participant player animal".split())


@dataclass
class _Video:
    name: str
    path: Path
    subsets: dict[str, str] = field(default_factory=dict)  # where each was first stated
    labels: list[str] | None = None  # of the whole video
    actions: list[Action] = field(default_factory=list)
    unknown: list[Span] = field(default_factory=list)
    ambiguous: list[Span] = field(default_factory=list)
    columns: dict[str, set[str]] = field(default_factory=dict)  # the values under each heading


class RecordCollector:
    """Two spellings of one file's name are one video."""

    def __init__(self, source: Path, videos: VideoFinder) -> None:
        self._source, self._finder = source, videos
        self._by_name: dict[str, _Video] = {}
        self._by_path: dict[Path, _Video] = {}
        self._clocks: dict[tuple[Path, float | None], FrameClock] = {}

    def add_video(self, name: str, where: str = "", subset: str | None = None) -> None:
        video = self._video(name)
        if subset is not None:
            video.subsets.setdefault(subset, where)

    def add_action(self, name: str, action: Action) -> None:
        """One that ends where it starts is an instant."""
        self._video(name).actions.append(action)

    def add_unknown(self, name: str, span: Span = ALL_TIME) -> None:
        self._video(name).unknown.append(span)

    def add_ambiguous(self, name: str, span: Span) -> None:
        self._video(name).ambiguous.append(span)

    def add_columns(self, name: str, cells: Mapping[str, str]) -> None:
        """What else a row says of its video. Records keep the columns that have one value within every video."""
        columns = self._video(name).columns
        for heading, value in cells.items():
            if not is_blank(value):
                columns.setdefault(heading, set()).add(value)

    def set_label(self, name: str, label: str | None) -> None:
        """Give the whole video this label, beside any others. With None, it is known to have no more than those."""
        video = self._video(name)
        video.labels = [*(video.labels or ()), *([label] if label else ())]

    def drop_label(self, label: str) -> None:
        """From the whole videos that have it, in whatever case."""
        for video in self._by_path.values():
            video.labels = video.labels and [own for own in video.labels if own.casefold() != label]

    def clock(self, name: str, nominal_fps: float | None = None) -> FrameClock:
        key = file_of(self._video(name).path), nominal_fps
        if key not in self._clocks:
            self._clocks[key] = self._finder.clock(*key)
        return self._clocks[key]

    def records(self) -> list[VideoRecord]:
        """A video that was put in two subsets gives a record in each, which the checks then report."""
        varying, are_tags = self._varying_columns(), self.has_several_labels()
        records = []
        for video in self._by_path.values():
            record = VideoRecord(
                video.name,
                video.path,
                label=video.labels[0] if video.labels and not are_tags else None,
                tags=tuple(sorted(set(video.labels))) if video.labels is not None and are_tags else None,
                actions=tuple(action for action in video.actions if action.end != action.start),
                instants=tuple(action for action in video.actions if action.end == action.start),
                ambiguous=tuple(video.ambiguous),
                unknown=tuple(video.unknown),
                columns={heading: min(values) for heading, values in video.columns.items() if heading not in varying},
            )
            records += [replace(record, subset=subset) for subset in list[str | None](video.subsets) or [None]]
        return records

    def has_several_labels(self) -> bool:
        return any(len(set(map(tidy_label, video.labels or ()))) > 1 for video in self._by_path.values())

    def column_notes(self) -> list[str]:
        """A note for each column that seems to name groups of videos, and cannot."""
        return [
            f"The column {heading!r} has several values within {some(names, 3)}, so it cannot group videos for a split."
            for heading, names in self._varying_columns().items()
            if GROUP_WORDS.intersection(heading_words(heading))
        ]

    def _varying_columns(self) -> dict[str, list[str]]:
        varying: dict[str, list[str]] = {}
        for video in self._by_path.values():
            for heading, values in video.columns.items():
                if len(values) > 1:
                    varying.setdefault(heading, []).append(video.name)
        return varying

    def _video(self, name: str) -> _Video:
        if name not in self._by_name:
            file, root, region = self._finder.find(file_of(name)), self._finder.root, region_of(name)
            # Named after the file, so that the spelling in the annotations changes nothing.
            shown = file.relative_to(root).as_posix() if root and file.is_relative_to(root) else name
            path = with_region(file, region)
            self._by_name[name] = self._by_path.setdefault(path, _Video(with_region(shown, region), path))
        return self._by_name[name]
