"""Pairing a file of predictions with the ground truth."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from vidtoolbox.annotations.finder import NameIndex
from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.errors import DataError, some, suggest
from vidtoolbox.evaluation.base import Comparison
from vidtoolbox.ops import spans
from vidtoolbox.regions import file_of, region_of
from vidtoolbox.structures import SUBSETS, Annotations, Segments, VideoRecord, VideoResult

logger = logging.getLogger(__name__)

FramesOf = Callable[[VideoRecord, float], np.ndarray]
"""The edges of a record's frames, given the last time that its labels and predictions name."""


def compare(
    truth: Annotations,
    rows: Sequence[PredictionRow],
    subset: str | None = None,
    ignore_labels: bool = False,
    unlisted_are_empty: bool = False,
    frames_of: FramesOf | None = None,
) -> Comparison:
    """Score against `subset`; by default the first of test, val and train that the predictions touch.

    Videos that the truth does not list are left out, unless `unlisted_are_empty` makes them videos with no action.
    With `frames_of`, the comparison has its `results`.
    """
    if subset is not None and not truth.subset(subset):
        parts = [name for name in SUBSETS if truth.subset(name)]
        raise DataError(
            f"The ground truth has no {subset} part. It has {some(parts) or 'no split: leave out --subset'}."
        )
    matches = _records_named([*truth.records, *truth.unchecked], dict.fromkeys(row[0] for row in rows))
    unchecked = {record.name for record in truth.unchecked}
    matches = {name: record for name, record in matches.items() if record is None or record.name not in unchecked}
    rows = [row for row in rows if row[0] in matches]
    touched = {record.subset for record in matches.values() if record is not None}
    if not rows:
        logger.warning("There are no predictions, so every score is 0.")
        touched = {record.subset for record in truth.records}
    elif not touched or (subset is not None and subset not in touched):
        expected = [record.name for record in (truth.subset(subset) if subset else truth.records)]
        raise DataError(
            f"None of the predicted videos ({some(matches, 3)}) is in the ground truth"
            f"{f' for {subset}' if subset else ''} ({some(expected, 3)})."
        )
    subset = subset or next(name for name in ("test", "val", "train", None) if name in touched)
    records = truth.subset(subset)
    numbers = {record.name: number for number, record in enumerate(records)}

    video_of: dict[str, int] = {}
    unknown = [name for name, record in matches.items() if record is None]
    for name, record in matches.items():
        if record is not None and record.subset == subset:
            video_of[name] = numbers[record.name]
    if len(set(video_of.values())) < len(video_of):
        raise DataError("The predictions name one video in two ways, or two videos that the ground truth has as one.")
    if elsewhere := len(matches) - len(video_of) - len(unknown):
        logger.info("Scoring the %s part. Predictions for %d videos of other parts are left out.", subset, elsewhere)
    if silent := len(records) - len(video_of):
        logger.info("%d of the %d scored videos have no predictions.", silent, len(records))
    if unknown:
        fate = "count as false detections" if unlisted_are_empty else "are left out"
        logger.warning("Predictions for %d videos without ground truth %s: %s.", len(unknown), fate, some(unknown, 3))
    for name in unknown if unlisted_are_empty else ():
        video_of[name] = len(records)
        records.append(VideoRecord(name, Path(name)))

    rows = [row for row in rows if row[0] in video_of]
    found = Segments(
        video=np.array([video_of[row[0]] for row in rows], dtype=np.int64),
        label=np.zeros(len(rows), dtype=np.int64) if ignore_labels else _labels(rows, truth.class_names),
        score=np.array([row[2] for row in rows]),
        segment=np.array([(row[3] or 0.0, row[4] or 0.0) for row in rows]).reshape(-1, 2),
    )
    by_video = np.argsort(found.fields["video"], kind="stable")
    shares = np.split(by_video, np.searchsorted(found.fields["video"][by_video], np.arange(1, len(records))))
    is_known, results = np.ones(len(found), dtype=bool), []
    for record, own in zip(records, shares):
        if record.unknown:
            is_known[own] = ~spans.mostly_in(record.unknown, found.segment[own])
        if frames_of is not None:
            edges = frames_of(record, max([found.segment[own].max(initial=0), *(a.end for a in record.actions)]))
            results.append(
                VideoResult(edges[-1], truth.class_names, found[own], (len(edges) - 1) / edges[-1], {}, edges)
            )
    return Comparison(records, truth.class_names, found[is_known], results=results)


def _records_named(records: Sequence[VideoRecord], names: Iterable[str]) -> dict[str, VideoRecord | None]:
    """Predictions for a region also fit a truth that does not name regions."""
    by_region = defaultdict(list)
    for record in records:
        by_region[region_of(record.name)].append((file_of(record.name), record))
    indices = {region: NameIndex(entries) for region, entries in by_region.items()}
    plain = indices.get(None, NameIndex(()))
    return {name: indices.get(region_of(name), plain).get(file_of(name)) for name in names}


def _labels(rows: Sequence[PredictionRow], class_names: Sequence[str]) -> np.ndarray:
    index = {name: number for number, name in enumerate(class_names)}
    if unknown := sorted({row[1] for row in rows} - set(index)):
        raise DataError(
            f"The predictions use labels that the ground truth does not know: {some([repr(u) for u in unknown])}. "
            f"{suggest(unknown[0], class_names)}"
        )
    return np.array([index[row[1]] for row in rows], dtype=np.int64)
