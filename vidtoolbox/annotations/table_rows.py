"""What the rows of the plain table say: of whole videos, of segments and instants, or of every frame."""

import math
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from vidtoolbox.annotations.cells import Row, Table, heading, is_blank
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.time_columns import RowTimes
from vidtoolbox.errors import ConfigError, DataError
from vidtoolbox.ops import spans
from vidtoolbox.regions import Region, file_of, looks_like_region, region_of, with_region
from vidtoolbox.structures import Action

_NONE = "none"
_NOTHING = (_NONE, "nothing", "background")
_REGION_HEADINGS = ("region", "roi", "crop", "regionxywh")

Frames = dict[str, dict[str, list[int]]]
"""For each video and label, the frames that have a row. Background is the empty label."""


def name_regions(path: Path, table: Table) -> None:
    """Make each row's region a part of its video's name. A column of words, such as "north", is an ordinary one."""
    headings = (typed for typed in table.header if heading(typed) in _REGION_HEADINGS)
    typed = next((t for t in headings if any(looks_like_region(row.get(t, "")) for row in table.others)), None)
    if typed is None:
        return
    for (where, cells), others in zip(table.rows, table.others):
        if not is_blank(text := others.pop(typed)) and cells["video"]:
            try:
                cells["video"] = with_region(cells["video"], Region.parse(text))
            except ConfigError as error:
                raise DataError(f"{path}, {where}: {error}") from error
    parted = {file_of(cells["video"]) for _, cells in table.rows if region_of(cells["video"])}
    for where, cells in table.rows:
        if cells["video"] in parted:
            raise DataError(f"{path}, {where}: other rows give {cells['video']} a region, so this one needs one too.")


def add_labels(collector: RecordCollector, path: Path, table: Table, times: RowTimes, unknown: Collection[str]) -> None:
    """`unknown` are the labels, in lower case, whose rows may leave their times open."""
    # `predict` names each video in which it found nothing. Nobody has looked at such a video.
    is_predicted = "score" in map(heading, table.header)
    labelled = {cells["video"] for _, cells in table.rows if not is_blank(cells["label"]) or times.filled(cells)}
    rows = []
    for where, cells in table.rows:
        if is_predicted and cells["video"] not in labelled:
            collector.add_unknown(cells["video"])
        else:
            rows.append((where, cells))
    if not times.columns:
        _add_whole_videos(collector, path, rows)
    elif frames := _frames_in_runs(path, rows, times):
        _add_states(collector, frames)
    else:
        for where, cells in rows:
            _add_timed(collector, path, where, cells, times, unknown)


def _add_whole_videos(collector: RecordCollector, path: Path, rows: list[Row]) -> None:
    for _, cells in rows:
        collector.set_label(cells["video"], cells["label"] or None)
    if not collector.has_several_labels() and (bare := [where for where, cells in rows if not cells["label"]]):
        raise DataError(f"{path}, {bare[0]}: the label is missing.")
    if collector.has_several_labels():
        collector.drop_label(_NONE)


def _add_timed(
    collector: RecordCollector, path: Path, where: str, cells: dict[str, str], times: RowTimes, unknown: Collection[str]
) -> None:
    video, label, filled = cells["video"], cells["label"], times.filled(cells)
    is_instant = len(filled) == 1 and filled != times.bounds[:1] and filled != times.bounds[1:]
    if label.casefold() == _NONE:  # as someone rejects a prediction
        return
    if is_instant and label.casefold() in unknown:
        raise DataError(f"{path}, {where}: an unknown span needs a start, so add the columns start and end.")
    if label and filled and (is_instant or filled == times.bounds):
        is_one_frame = filled == times.bounds and times.is_one_frame(cells)
        collector.add_action(video, Action(label, *times.span(path, where, cells, collector), where, is_one_frame))
    elif label.casefold() in unknown and filled in ((), times.bounds[:1]):  # from there on
        start = times.span(path, where, cells, collector)[0] if filled else 0.0
        collector.add_action(video, Action(label, start, math.inf, where))
    elif filled or not (is_blank(label) or label.casefold() in _NOTHING):
        needs = "a segment needs its {}, {} and label".format(*times.bounds) if times.bounds else ""
        raise DataError(
            f"{path}, {where}: {needs or f'an instant needs its {times.moment[0]} and label'}. "
            f"{'An instant has the same start and end. ' if times.bounds else ''}For a video with no action, leave "
            "the label and the times empty. To label whole videos, leave the times empty on every row."
        )


def _frames_in_runs(path: Path, rows: list[Row], times: RowTimes) -> Frames | None:
    """The frames of a table that gives states frame by frame: most of its rows go on with the frame before."""
    if times.columns != ("frame",) or any(cells["label"] and is_blank(cells["frame"]) for _, cells in rows):
        return None
    frames: Frames = defaultdict(lambda: defaultdict(list))
    for where, cells in (row for row in rows if not is_blank(row[1]["frame"])):
        label = "" if is_blank(cells["label"]) or cells["label"].casefold() in _NOTHING else cells["label"]
        frames[cells["video"]][label].append(int(times.value(path, where, "frame", cells["frame"])))
    going_on = sum((np.diff(np.unique(own)) == 1).sum() for by_label in frames.values() for own in by_label.values())
    return frames if going_on > len(rows) / 2 else None


def _add_states(collector: RecordCollector, frames: Frames) -> None:
    """Frames with no row are unknown, unless the table evidently lists only those in which something happens."""
    runs = {
        video: {label: spans.union((n, n + 1) for n in numbers) for label, numbers in by_label.items()}
        for video, by_label in frames.items()
    }
    listed = {video: spans.union(run for own in by_label.values() for run in own) for video, by_label in runs.items()}
    has_one_state = len({label for by_label in frames.values() for label in by_label}) == 1
    has_no_gaps = all(len(own) == 1 for own in listed.values()) and not has_one_state
    lists_every_frame = has_no_gaps or any("" in by_label for by_label in frames.values())
    for video, by_label in runs.items():
        clock = collector.clock(video)
        for first, stop, label in sorted((*run, label) for label, own in by_label.items() if label for run in own):
            collector.add_action(video, Action(label, *clock.span(int(first), int(stop)), f"frame {first}"))
        for first, stop in spans.outside(listed[video], 0, clock.frame_count) if lists_every_frame else ():
            collector.add_unknown(video, clock.span(int(first), int(stop)))
