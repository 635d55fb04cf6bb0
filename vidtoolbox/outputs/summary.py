"""The table that an analyst takes to the statistics: a row for each video and class."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.errors import VideoError, require
from vidtoolbox.ops import spans
from vidtoolbox.outputs.base import Labelled, as_unicode
from vidtoolbox.outputs.tables import csv_text
from vidtoolbox.regions import file_of, region_of
from vidtoolbox.runtime.files import replacing, write_text
from vidtoolbox.structures import Span

Row = dict[str, Any]

_MEASURES = ("count", "seconds", "share", "mean_seconds", "longest_seconds", "latency", "video_seconds")
_SAME_ACTION = 1 / 3  # of the shorter of two detections: neighbouring repetitions overlap less, if at all
_MOST_ROWS = 1_000_000  # as in a sheet of Excel


def check_summary(path: Path | None, bin_seconds: float | None) -> None:
    require(path or bin_seconds is None, "--bin goes with --summary.")
    require(path is None or path.suffix.lower() in (".csv", ".xlsx"), f"--summary is a .csv or .xlsx file, not {path}.")
    require(
        bin_seconds is None or 0 < bin_seconds < math.inf, f"--bin is a number of seconds above 0, not {bin_seconds}."
    )


def distinct_bouts(best_first: Sequence[Span]) -> np.ndarray:
    """(N, 2) bouts in order, that do not overlap. A second detection of an action only widens it."""
    kept: list[Span] = []  # none lies within another, so their ends rise with their starts
    for start, end in best_first:
        place = bisect.bisect(kept, (start, end))
        if not any(_are_one((start, end), other) for other in kept[max(place - 1, 0) : place + 1]):
            kept.insert(place, (start, end))
    bouts = np.reshape(kept, (-1, 2)).astype(np.float64)
    covered = np.reshape(spans.union(best_first), (-1, 2))
    if not len(covered):  # instants, or nothing
        return bouts
    # Each run of covered time is shared out among its bouts, which meet halfway.
    own_run = covered[np.maximum(np.searchsorted(covered[:, 0], bouts[:, 0], side="right") - 1, 0)]
    halfway = (bouts[:-1, 1] + bouts[1:, 0]) / 2
    meets_next = own_run[:-1, 0] == own_run[1:, 0]
    own_run[:-1, 1] = np.where(meets_next, halfway, own_run[:-1, 1])
    own_run[1:, 0] = np.where(meets_next, halfway, own_run[1:, 0])
    return np.where(bouts[:, :1] == bouts[:, 1:], bouts, own_run)


def _are_one(first: Span, second: Span) -> bool:
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared >= _SAME_ACTION * min(first[1] - first[0], second[1] - second[0])


def summarise(
    videos: Mapping[str, Labelled | VideoError], class_names: Sequence[str], bin_seconds: float | None = None
) -> list[Row]:
    """From each video's predictions by name, or its failure. With `bin_seconds`, each such stretch has rows."""
    seconds = sum(video.result.duration for video in videos.values() if isinstance(video, Labelled))
    require(
        not bin_seconds or seconds / bin_seconds * len(class_names) < _MOST_ROWS,
        f"--bin {bin_seconds} would give over {_MOST_ROWS:,} rows. Choose longer bins.",
    )
    regions = {name: video.region if isinstance(video, Labelled) else region_of(name) for name, video in videos.items()}
    rows = []
    for name, video in videos.items():
        place = {"video": file_of(name), **({"region": str(regions[name] or "")} if any(regions.values()) else {})}
        for label in class_names:
            if isinstance(video, Labelled):
                rows += [
                    {**place, "label": label, **own, "status": "ok"} for own in _measures(video, label, bin_seconds)
                ]
            else:
                blank = dict.fromkeys([*(("bin_start", "bin_end") if bin_seconds else ()), *_MEASURES])
                rows.append({**place, "label": label, **blank, "status": f"failed: {video}"})
    return rows


def _measures(video: Labelled, label: str, bin_seconds: float | None) -> Iterator[Row]:
    """A bout is counted, and its whole length taken, in the bin where it starts. Its time is shared among the bins."""
    duration = video.result.duration
    bouts = distinct_bouts([(found.start, found.end) for found in video.predictions if found.label == label])
    lengths = bouts[:, 1] - bouts[:, 0]
    edges = [*np.arange(0, duration - 1e-6, bin_seconds or duration).tolist(), duration]
    passed = np.append(0, lengths.cumsum()).repeat(2)[1:-1]  # the bouts' time so far, at each start and end
    totals = np.diff(np.interp(edges, bouts.ravel(), passed)) if len(bouts) else np.zeros(len(edges) - 1)
    firsts = np.searchsorted(bouts[:, 0], edges)
    for (start, end), (first, stop), total in zip(pairwise(edges), pairwise(firsts.tolist()), totals):
        own = lengths[first:stop]
        of_bouts = [own.mean(), own.max(), bouts[first, 0] - start] if len(own) else [None] * 3
        values = [total, total / (end - start), *of_bouts, duration]
        yield {
            **({"bin_start": round(start, 6), "bin_end": round(end, 6)} if bin_seconds else {}),
            **dict(
                zip(_MEASURES, [len(own), *(None if value is None else round(float(value), 4) for value in values)])
            ),
        }


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    table = [list(rows[0]), *([as_unicode(c, path) if isinstance(c, str) else c for c in row.values()] for row in rows)]
    if path.suffix.lower() == ".csv":
        write_text(path, csv_text(table))
    else:
        _write_workbook(path, table)


def _write_workbook(path: Path, table: Sequence[Sequence[Any]]) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Summary")
    sheet.freeze_panes = "A2"

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        cell.data_type = "s"  # and so never a formula
        return cell

    for row in table:
        sheet.append([as_text(value) if isinstance(value, str) else value for value in row])
    with replacing(path) as scratch:
        book.save(scratch)
