"""Reading anyone's predictions: ActivityNet's JSON, a table with scores, or THUMOS result lines."""

from collections.abc import Mapping
from pathlib import Path

from vidtoolbox.annotations.base import beginning, finite, numbered_lines, parsing, read_json, tidy_label
from vidtoolbox.annotations.cells import has_header, load_table
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.table import COLUMNS
from vidtoolbox.annotations.table_rows import name_regions
from vidtoolbox.annotations.time_columns import RowTimes
from vidtoolbox.errors import DataError, some
from vidtoolbox.regions import Region, with_region

PredictionRow = tuple[str, str, float, float | None, float | None]
"""Video, label, score, start and end. A classifier gives no times, and an instant ends where it starts."""

_COLUMNS = {**COLUMNS, "score": ["score", "confidence"]}
_REQUIRED = ("video", "label", "score")


def read_predictions(
    path: Path, class_ids: Mapping[int, str], videos: Path | None = None, fps: float | None = None
) -> list[PredictionRow]:
    """The rows in file order. `class_ids` names the classes of result lines.

    A table of frame numbers is timed by `fps`, or by its videos, which lie below `videos` or else beside or below it.
    """
    if path.is_file() and not beginning(path).strip():  # more likely a write that failed than a result
        raise DataError(f"{path} is empty: it has no predictions, and not even a header.")
    if beginning(path).lstrip().startswith(("{", "[")):
        return _from_json(path)
    # A table that lacks a column is still read as one, so that the error names the column.
    if has_header(path, _COLUMNS, ["video"]) or has_header(path, _COLUMNS, ["score"]):
        return _from_table(path, VideoFinder(None, VideoFinder(videos or path.parent), fps))
    return _from_lines(path, class_ids)


def _from_json(path: Path) -> list[PredictionRow]:
    content = read_json(path)
    with parsing(path, "top level", "`results`, which maps each video to its predictions"):
        regions = {name: Region.parse(region) for name, region in content.get("regions", {}).items()}
        results = [(with_region(n, regions[n]) if n in regions else n, own) for n, own in content["results"].items()]
    rows: list[PredictionRow] = []
    for video, items in results:
        with parsing(path, f"video {video}", "a list with a `score`, a `label`, and a `segment` or a `time` in each"):
            for item in items:
                times = item.get("segment", [item["time"]] * 2 if "time" in item else None)
                start, end = (None, None) if times is None else map(finite, times)
                rows.append((video, tidy_label(str(item.get("label", ""))), finite(item["score"]), start, end))
    return rows


def _from_table(path: Path, videos: VideoFinder) -> list[PredictionRow]:
    table = load_table(path, _COLUMNS, _REQUIRED)
    name_regions(path, table)
    times, clocks = RowTimes(table, preferred=["time"]), RecordCollector(path, videos)  # which needs no video
    rows: list[PredictionRow] = []
    for where, cells in table.rows:
        has_times = times.filled(cells)
        if has_times not in ((), times.bounds, times.moment):
            raise DataError(f"{path}, {where}: a segment needs its {' and '.join(times.bounds)}.")
        if has_times or cells["label"] or cells["score"]:  # a video's name alone says that nothing was found in it
            start, end = times.span(path, where, cells, clocks) if has_times else (None, None)
            with parsing(path, where, "a score"):
                score = finite(cells["score"].replace(",", "."))
            rows.append((cells["video"], tidy_label(cells["label"]), score, start, end))
    return rows


def _from_lines(path: Path, class_ids: Mapping[int, str]) -> list[PredictionRow]:
    rows: list[PredictionRow] = []
    for where, line in numbered_lines(path):
        with parsing(path, where, "video, start, end, class and score"):
            video, start, end, label, score = line.rsplit(maxsplit=4)
            rows.append((video, label, finite(score), finite(start), finite(end)))
    numbers = {label: int(label) for _, label, *_ in rows if label.isdecimal()}
    if unknown := sorted(set(numbers.values()) - set(class_ids)):
        raise DataError(
            f"{path} numbers its classes, and {some(unknown)} have no name. Give the list of `id name` that it was "
            "written with as --classes: THUMOS14's own ids run from 7 to 97, and many authors renumber them 1 to 20."
        )
    return [(video, class_ids[numbers[label]] if label in numbers else label, *rest) for video, label, *rest in rows]  # type: ignore[misc]
