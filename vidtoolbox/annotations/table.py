"""The plain table: video,start,end,label and optionally split."""

from pathlib import Path

from vidtoolbox.annotations.base import AnnotationFormat, subset_named
from vidtoolbox.annotations.cells import Row, has_header, heading, read_table
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.times import TimeParser
from vidtoolbox.errors import DataError
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations, Span


def _with_units(*words: str) -> list[str]:
    units = ("", "s", "sec", "secs", "seconds", "mmss", "hmmss", "hhmmss")
    return [word + time + unit for word in words for time in ("", "time") for unit in units]


COLUMNS = {
    "video": "video videoname videofile videopath videoid file filename filepath path clip".split(),
    "label": "label class action classname activity category behavior behaviour".split(),
    "start": _with_units("start", "begin", "onset", "from"),
    "end": _with_units("end", "stop", "offset", "to"),
    "duration": _with_units("duration"),
    "start_frame": ["startframe", "framestart", "firstframe", "beginframe"],
    "end_frame": ["endframe", "frameend", "lastframe", "stopframe"],
    "split": ["split", "subset", "set"],
}
_REQUIRED = ("video", "label")
_BLANK = ("", "-", "na", "n/a", "#n/a", "nan", "null")


@FORMATS.register_module()
class SegmentTable(AnnotationFormat):
    """A CSV, TSV or Excel table of segments, or of whole videos. Frame columns count from `first_frame`."""

    layout = "a table with the columns video,start,end,label and optionally split"
    general = True

    def __init__(self, first_frame: int = 0) -> None:
        self.first_frame = first_frame

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return bool(cls._tables_in(path))
        return has_header(path, COLUMNS, _REQUIRED)

    @staticmethod
    def _tables_in(folder: Path) -> list[Path]:
        files = (file for file in sorted(folder.glob("[!.~]*")) if file.suffix.lower() in (".csv", ".tsv", ".xlsx"))
        return [file for file in files if has_header(file, COLUMNS, _REQUIRED) and "score" not in _first_line(file)]

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        if path.is_dir():
            tables = self._tables_in(path)
            if len(tables) != 1:
                raise DataError(f"{path} holds {len(tables)} tables of videos. Name the file that you mean.")
            path = tables[0]
        header: list[str] = []
        rows = read_table(path, COLUMNS, _REQUIRED, header.extend)
        bounds = _time_columns(path, rows, header)
        times = TimeParser(cells[column] for _, cells in rows for column in bounds)
        collector = RecordCollector(path, videos)
        for where, cells in rows:
            try:
                self._add(collector, where, cells, bounds, times)
            except ValueError as error:
                raise DataError(f"{path}, {where}: {error}.") from error
        return Annotations(collector.records())

    def _add(
        self, collector: RecordCollector, where: str, cells: dict[str, str], bounds: tuple[str, ...], times: TimeParser
    ) -> None:
        video, label, split = cells["video"], cells["label"], cells.get("split", "")
        if not video:
            raise ValueError("the video is missing; name it on every row")
        if split and not subset_named(split):
            raise ValueError(f"the split is {split!r}; write train, val or test")
        collector.add_video(video, where, subset_named(split))
        given = [cells[column] for column in bounds if cells[column].lower() not in _BLANK]
        if not bounds:
            if not label:
                raise ValueError("the label is missing")
            collector.set_label(video, label, where)
        elif len(given) == 2 and label:
            collector.add_action(video, Action(label, *self._span(collector, video, bounds, given, times), where))
        elif given or label.lower() not in _BLANK:
            raise ValueError(
                f"a segment needs its {bounds[0]}, {bounds[1]} and label. For a video with no action leave all three "
                "empty; to label whole videos leave both time columns empty on every row"
            )

    def _span(
        self, collector: RecordCollector, video: str, bounds: tuple[str, ...], given: list[str], times: TimeParser
    ) -> Span:
        first, second = (times.seconds(cell) for cell in given)
        if bounds[0] == "start":
            return first, round(first + second, 9) if bounds[1] == "duration" else second
        if not (first.is_integer() and second.is_integer()) or first < self.first_frame:
            raise ValueError(f"frames are whole numbers from {self.first_frame}, not {given[0]} and {given[1]}")
        return collector.clock(video).span(int(first) - self.first_frame, int(second) - self.first_frame + 1)


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(4096).lower()


def _time_columns(path: Path, rows: list[Row], header: list[str]) -> tuple[str, ...]:
    """The two columns that place a segment, or none where the table labels whole videos."""
    present = rows[0][1] if rows else {}
    pairs = [("start", "end"), ("start", "duration"), ("start_frame", "end_frame")]
    complete = [pair for pair in pairs if set(pair) <= set(present)]
    for pair in complete:
        if any(cells[column] for _, cells in rows for column in pair):
            return pair
    timelike = [name for name in header if heading(name).startswith(("start", "end", "begin", "stop", "onset"))]
    if timelike and rows and not complete:
        raise DataError(
            f"{path}: cannot place segments with {' and '.join(map(repr, timelike))}. "
            "Head two columns start and end (seconds or h:mm:ss), or start_frame and end_frame."
        )
    return complete[0] if complete and not any(cells["label"] for _, cells in rows) else ()
