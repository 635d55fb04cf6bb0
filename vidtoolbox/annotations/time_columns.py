"""Which columns of a table hold times, and the segment or instant that a row's times give."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from vidtoolbox.annotations.cells import Table, heading_words, is_blank
from vidtoolbox.annotations.collect import GROUP_WORDS, RecordCollector
from vidtoolbox.annotations.times import HOURS_AND_MINUTES, TimeParser
from vidtoolbox.errors import DataError, some
from vidtoolbox.structures import Span

_START, _END = ("start", "begin", "onset", "from"), ("end", "stop", "offset", "to", "finish")
_INSTANT = ("time", "timestamp", "t", "eventtime")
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
    "time": [word + unit for word in _INSTANT for unit in _SECONDS] + ["seconds", "second", "sec"],
    "time_ms": [word + unit for word in _INSTANT for unit in _MILLISECONDS] + ["ms"],
    "frame": "frame framenumber framenum frameno frameindex frameidx frameid eventframe".split(),
}
_PAIRS = [
    ("start", "end"),
    ("start", "duration"),
    ("start_ms", "end_ms"),
    ("start_ms", "duration_ms"),
    ("start_frame", "end_frame"),
]
_HALVES = tuple(dict.fromkeys(column for pair in _PAIRS for column in pair))
_INSTANT_COLUMNS = ("frame", "time", "time_ms")  # the most exact first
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


class RowTimes:
    """`bounds` are the two columns that place a segment, and `moment` is the one that places an instant.

    A table that has neither labels whole videos. Of columns that say the same, the `preferred` are used.
    """

    def __init__(self, table: Table, first_frame: int = 0, preferred: Collection[str] = ()) -> None:
        self.bounds = _chosen(_PAIRS, table, preferred)
        has_loose_rows = any(all(is_blank(cells[c]) for c in self.bounds) and cells["label"] for _, cells in table.rows)
        choices = [(column,) for column in _INSTANT_COLUMNS]
        self.moment = _chosen(choices, table, preferred) if has_loose_rows or not self.bounds else ()
        self.columns, self._first_frame = (*self.bounds, *self.moment), first_frame
        # As `predict` writes instants. Someone who corrects or adds one may fill in either column.
        self._has_both = self.moment == ("frame",) and "time" in table.headings and "frame" not in preferred
        in_seconds = {c: table.headings[c] for c in self.columns if c in ("start", "end", "duration", "time")}
        self._in_other_units = {
            c: typed for c, typed in in_seconds.items() if _OTHER_UNITS & {*heading_words(typed)[-1:]}
        }
        self._parser = TimeParser(cells[column] for _, cells in table.rows for column in self.columns)
        self._time_parser = TimeParser(cells["time"] for _, cells in table.rows if self._has_both)

    def filled(self, cells: dict[str, str]) -> tuple[str, ...]:
        """The columns that place this row."""
        bounds, moment = (tuple(c for c in columns if not is_blank(cells[c])) for columns in (self.bounds, self.moment))
        return bounds or moment or (("time",) if self._has_both and not is_blank(cells["time"]) else ())

    def is_one_frame(self, cells: dict[str, str]) -> bool:
        return "start_frame" in self.bounds and _number(cells["start_frame"]) == _number(cells["end_frame"])

    def span(self, path: Path, where: str, cells: dict[str, str], videos: RecordCollector) -> Span:
        """A row with one time is an instant, which ends where it starts."""
        columns = self.filled(cells)
        first, *rest = (self.value(path, where, column, cells[column]) for column in columns)
        if columns[0].endswith("frame"):
            stop = int(rest[0]) + 1 if rest else int(first)
            clock = videos.clock(cells["video"])
            if not rest and self._has_both:
                self._require_same_moment(path, where, cells, clock.span(stop, stop + 1))
            return clock.span(int(first), stop)
        if columns[-1].startswith("duration") and rest:
            return first, round(first + rest[0], 9)
        return first, rest[0] if rest else first

    def _require_same_moment(self, path: Path, where: str, cells: dict[str, str], frame: Span) -> None:
        try:
            typed = self._time_parser.seconds(cells["time"])
        except ValueError:  # such as a date, which does not place the instant
            return
        decimals = re.search(r"[.,](\d+)", cells["time"])
        rounding = 10.0 ** -len(decimals[1]) if decimals else 1.0
        if not frame[0] - rounding - (frame[1] - frame[0]) / 2 < typed < frame[1] + rounding / 2:
            raise DataError(
                f"{path}, {where}: frame {cells['frame']} is at {frame[0]:.3f} s, but the time is {cells['time']}. "
                """Empty the wrong cell, or set a column aside: --format 'dict(type=SegmentTable, ignore=["time"])'."""
            )

    def value(self, path: Path, where: str, column: str, text: str) -> float:
        """Seconds, or a frame's number from 0."""
        try:
            value = (self._time_parser if self._has_both and column == "time" else self._parser).seconds(text)
        except ValueError as error:
            raise DataError(f"{path}, {where}: {error}.") from error
        if column in self._in_other_units and value and not re.search(r":|s$", text):
            raise DataError(
                f"{path}, {where}: {text} under {self._in_other_units[column]!r} would be read as seconds. Write the "
                "times as h:mm:ss or m:ss. Milliseconds and frames have columns such as start_ms and start_frame."
            )
        if column.endswith("frame"):
            if not value.is_integer() or value < self._first_frame:
                raise DataError(f"{path}, {where}: frames are whole numbers from {self._first_frame}, not {text}.")
            return value - self._first_frame
        if column.endswith("_ms"):
            if re.search(r":|[.,]\d{3}$|s$", text):
                raise DataError(f"{path}, {where}: write milliseconds as plain numbers, not {text}.")
            return value / 1000
        return value


def _chosen(choices: Sequence[tuple[str, ...]], table: Table, preferred: Collection[str]) -> tuple[str, ...]:
    """The first of these sets of columns that the table has and fills. One with no labels need not fill it."""
    present = [columns for columns in choices if set(columns) <= set(table.headings)]
    present.sort(key=lambda columns: -len(set(columns).intersection(preferred)))
    filled = [columns for columns in present if any(cells[c] for _, cells in table.rows for c in columns)]
    has_labels = any(cells["label"] for _, cells in table.rows)
    return next(iter(filled if filled or has_labels else present), ())


def review_unused_times(path: Path, table: Table, bounds: tuple[str, ...]) -> list[str]:
    """Notes on the columns that may hold times and are not used; an error if whole videos were labelled instead."""
    unused = _unused_columns(table, bounds)
    lengths = [table.headings[column] for column in ("duration", "duration_ms") if column in table.headings]
    timelike = _timelike({name: cells for name, cells in unused.items() if name not in lengths})
    if len(bounds) == 1 and (halves := [table.headings[c] for c in _HALVES if table.headings.get(c) in unused]):
        raise DataError(
            f"{path}: it is unclear whether {table.headings[bounds[0]]!r} holds instants, or the other end of "
            f"segments with {halves[0]!r}. Head the columns start and end, or start and duration, or set one aside: "
            f"""--format 'dict(type=SegmentTable, ignore=["{halves[0]}"])'."""
        )
    if bounds:
        restating = [table.headings[c] for pair in _PAIRS for c in pair if c in table.headings]
        restating += [table.headings[c] for c in _INSTANT_COLUMNS if c in table.headings and len(bounds) == 1]
        if surplus := [name for name in timelike if name not in restating]:
            used = " and ".join(repr(table.headings[column]) for column in bounds)
            what = "Segments" if len(bounds) > 1 else "Instants"
            return [f"{what} are placed by {used}, and not by what looks like times under {_listed(surplus)}."]
        return []
    if timelike:
        start, end = timelike[:2] if len(timelike) > 1 else ("HEADING", "HEADING")
        quoted = ", ".join(f'"{name}"' for name in timelike)
        raise DataError(
            f"{path}: cannot place segments with {_listed(timelike)}. Say which columns hold the start and the end, "
            "in seconds or h:mm:ss: "
            f"""--format 'dict(type=SegmentTable, columns=dict(start="{start}", end="{end}"))'. """
            f"""For instants, write time="{timelike[0]}" or frame="{timelike[0]}" in their place. """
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
