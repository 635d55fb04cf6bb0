"""Which columns of a table hold times, and the segment that a row's times give."""

import re
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

from vidtoolbox.annotations.cells import Table, heading_words, is_blank
from vidtoolbox.annotations.collect import GROUP_WORDS, RecordCollector
from vidtoolbox.annotations.times import HOURS_AND_MINUTES, TimeParser
from vidtoolbox.errors import DataError, some
from vidtoolbox.structures import Span

_START, _END = ("start", "begin", "onset", "from"), ("end", "stop", "offset", "to", "finish")
_SECONDS = ("", "s", "sec", "secs", "seconds", "ins", "inseconds", "mmss", "hmmss", "hhmmss")
_MILLISECONDS = ("ms", "msec", "millis", "milliseconds", "inms")


def _time_headings(words: Collection[str], units: Collection[str]) -> list[str]:
    forms = ("{}", "{}time", "time{}", "t{}", "{}timestamp", "timestamp{}", "segment{}")
    return [form.format(word) + unit for word in words for form in forms for unit in units]


def _frame_headings(words: Collection[str]) -> list[str]:
    return [form.format(word) for word in words for form in ("{}frame", "frame{}")]


TIME_COLUMNS = {
    "start": _time_headings(_START, _SECONDS),
    "end": _time_headings(_END, _SECONDS),
    "duration": _time_headings(["duration"], _SECONDS),
    "start_ms": _time_headings(_START, _MILLISECONDS),
    "end_ms": _time_headings(_END, _MILLISECONDS),
    "duration_ms": _time_headings(["duration"], _MILLISECONDS),
    "start_frame": _frame_headings(["start", "first", "begin", "onset", "from"]),
    "end_frame": _frame_headings(["end", "last", "stop", "offset", "to"]),
}
_PAIRS = [
    ("start", "end"),
    ("start", "duration"),
    ("start_ms", "end_ms"),
    ("start_ms", "duration_ms"),
    ("start_frame", "end_frame"),
]
_TIME_WORDS = frozenset([*_START, *_END, *"starts ends time times timestamp timecode t frame second sec ms".split()])
# Numbers under these words describe a whole video.
_OTHER_WORDS = GROUP_WORDS | frozenset(
    """
    id score confidence probability width height fps rate age weight size fold year month day date camera take trial
    session count num total
    """.split()
)
_OTHER_UNITS = frozenset([*_MILLISECONDS, *"min mins minute minutes h hr hrs hour hours frame frames".split()])
_TIME_WITH_UNIT = re.compile(rf"\d+(:\d\d)+([.,;]\d+)?|\d+([.,]\d+)? ?(s|sec|ms|min)|.*{HOURS_AND_MINUTES}")
_RANGE = re.compile(r"[\[(]?([\d:.]+)\s*(?:-|\u2013|to|[,;] )\s*([\d:.]+)[\])]?")


class SegmentTimes:
    """`bounds` are the two columns that place a segment, or none where the table labels whole videos."""

    def __init__(self, table: Table, first_frame: int = 0, preferred: Collection[str] = ()) -> None:
        pairs = [pair for pair in _PAIRS if set(pair) <= set(table.headings)]
        pairs.sort(key=lambda pair: -len(set(pair).intersection(preferred)))
        filled = [pair for pair in pairs if any(cells[column] for _, cells in table.rows for column in pair)]
        has_labels = any(cells["label"] for _, cells in table.rows)
        self.bounds: tuple[str, ...] = next(iter(filled if filled or has_labels else pairs), ())
        self._first_frame = first_frame
        in_seconds = {column: table.headings[column] for column in self.bounds if "_" not in column}
        self._in_other_units = {
            c: typed for c, typed in in_seconds.items() if _OTHER_UNITS & {*heading_words(typed)[-1:]}
        }
        self._parser = TimeParser(cells[column] for _, cells in table.rows for column in self.bounds)

    def span(self, path: Path, where: str, cells: dict[str, str], videos: RecordCollector) -> Span:
        texts = [cells[column] for column in self.bounds]
        try:
            first, second = map(self._parser.seconds, texts)
        except ValueError as error:
            raise DataError(f"{path}, {where}: {error}.") from error
        for column, typed in self._in_other_units.items():
            if _number(cells[column]) and not re.search(r":|s$", cells[column]):
                raise DataError(
                    f"{path}, {where}: {cells[column]} under {typed!r} would be read as seconds. Write the times as "
                    "h:mm:ss or m:ss. Milliseconds and frames have the columns start_ms and start_frame, and so on."
                )
        if self.bounds[0] == "start_frame":
            if not (first.is_integer() and second.is_integer()) or first < self._first_frame:
                raise DataError(
                    f"{path}, {where}: frames are whole numbers from {self._first_frame}, not {' and '.join(texts)}."
                )
            clock = videos.clock(cells["video"])
            return clock.span(int(first) - self._first_frame, int(second) - self._first_frame + 1)
        if self.bounds[0] == "start_ms":
            if any(re.search(r":|[.,]\d{3}$|s$", text) for text in texts):
                raise DataError(f"{path}, {where}: write milliseconds as plain numbers, not {' and '.join(texts)}.")
            first, second = first / 1000, second / 1000
        return first, round(first + second, 9) if self.bounds[1].startswith("duration") else second


def review_unused_times(path: Path, table: Table, bounds: tuple[str, ...]) -> list[str]:
    """Notes on the columns that may hold times and are not used; an error if whole videos were labelled instead."""
    unused = _unused_columns(table, bounds)
    lengths = [table.headings[column] for column in ("duration", "duration_ms") if column in table.headings]
    timelike = _timelike({name: cells for name, cells in unused.items() if name not in lengths})
    if bounds:
        restating = [table.headings[column] for column in TIME_COLUMNS if column in table.headings]
        if surplus := [name for name in timelike if name not in restating]:
            used = " and ".join(repr(table.headings[column]) for column in bounds)
            return [f"Segments are placed by {used}, and not by what looks like times under {_listed(surplus)}."]
        return []
    if timelike:
        start, end = timelike[:2] if len(timelike) > 1 else ("HEADING", "HEADING")
        quoted = ", ".join(f'"{name}"' for name in timelike)
        raise DataError(
            f"{path}: cannot place segments with {_listed(timelike)}. A segment needs a start and an end, as instants "
            "are not supported yet. Say which columns hold them, in seconds or h:mm:ss: "
            f"""--format 'dict(type=SegmentTable, columns=dict(start="{start}", end="{end}"))'. """
            "For other units, write start_ms and end_ms, or start_frame and end_frame, in place of start and end. "
            f"To label whole videos instead: --format 'dict(type=SegmentTable, ignore=[{quoted}])'."
        )
    if numeric := list(_numbers(unused)):
        return [f"The table labels whole videos: the numbers under {_listed(numeric)} are not read as times."]
    return []


def _listed(headings: list[str]) -> str:
    return some([repr(name) for name in headings], 10)


def _unused_columns(table: Table, bounds: tuple[str, ...]) -> dict[str, list[str]]:
    """The cells under each heading that has any, from left to right."""
    columns = {name: [cells[name] for cells in table.others] for name in (table.others[0] if table.others else {})}
    for column in TIME_COLUMNS:
        if column in table.headings and column not in bounds:
            columns[table.headings[column]] = [cells[column] for _, cells in table.rows]
    places = {name: place for place, name in enumerate(table.header)}
    in_order = sorted(columns, key=lambda name: places.get(name, len(places)))
    return {name: columns[name] for name in in_order if not all(map(is_blank, columns[name]))}


def _timelike(columns: dict[str, list[str]]) -> list[str]:
    found = {name for name, cells in columns.items() if _is_headed_as_time(name, cells) or _holds_clock_times(cells)}
    numbers = _numbers(columns)
    for first, second in pairwise(numbers):
        pairs = [(a, b) for a, b in zip(numbers[first], numbers[second]) if a is not None and b is not None]
        has_fractions = any(not number.is_integer() for pair in pairs for number in pair)
        if pairs and (has_fractions or all(a < b for a, b in pairs)):
            found |= {first, second}
    return [name for name in columns if name in found]


def _is_headed_as_time(name: str, cells: list[str]) -> bool:
    words = set(heading_words(name))
    if words & _OTHER_WORDS or not any(character.isdigit() for cell in cells for character in cell):
        return False
    return bool(words & _TIME_WORDS) or any(word.startswith(("start", "begin", "end", "stop")) for word in words)


def _holds_clock_times(cells: list[str]) -> bool:
    """Whether every value is like 1:05, 12 s or a range such as 5-9."""

    def is_time(cell: str) -> bool:
        if ends := _RANGE.fullmatch(cell):
            start, end = map(_number, ends.groups())
            return start is not None and end is not None and start < end
        return _TIME_WITH_UNIT.fullmatch(cell) is not None

    return all(is_time(cell) for cell in cells if not is_blank(cell))


def _numbers(columns: dict[str, list[str]]) -> dict[str, list[float | None]]:
    """The columns of numbers whose headings do not say what they are."""
    unexplained = (name for name in columns if not _OTHER_WORDS.intersection(heading_words(name)))
    return {
        name: [_number(cell) for cell in columns[name]]
        for name in unexplained
        if all(is_blank(cell) or _number(cell) is not None for cell in columns[name])
    }


def _number(cell: str) -> float | None:
    try:
        return TimeParser(()).seconds(cell)
    except ValueError:
        return None
