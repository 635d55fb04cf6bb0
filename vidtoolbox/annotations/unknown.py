"""Labels that name no class, and say that nobody has looked."""

import math
from collections.abc import Collection
from dataclasses import replace

from vidtoolbox.errors import DataError, some
from vidtoolbox.ops import spans
from vidtoolbox.structures import Annotations, VideoRecord

UNKNOWN = "unknown"
ALL_TIME = (0.0, math.inf)


def with_unknown_spans(annotations: Annotations, labels: Collection[str]) -> Annotations:
    """What has one of these lower-case labels becomes unknown. A video of which nothing is known is left out."""
    marks = {name for name in annotations.class_names if name.casefold() in labels}
    records = [_marked(record, marks) for record in annotations.records]
    notes = []
    unchecked = [record for record in records if record.unknown == (ALL_TIME,)]
    if names := [record.name for record in unchecked]:
        notes.append(f"{len(names)} videos are unknown from start to end, and are left out: {some(names)}.")
    records = [record for record in records if record.unknown != (ALL_TIME,)]
    if partly := [record.name for record in records if record.unknown]:
        notes.append(f"{len(partly)} videos have unknown spans, which neither train nor count: {some(partly)}.")
    class_names = [name for name in annotations.class_names if name not in marks]
    return replace(annotations.with_records(records, *notes), class_names=class_names, unchecked=unchecked)


def _marked(record: VideoRecord, marks: Collection[str]) -> VideoRecord:
    marked = [action for action in (*record.actions, *record.instants) if action.label in marks]
    for action in (action for action in marked if action.end < action.start):
        raise DataError(f"{record.name}: the unknown span from {action.start:g} s ends before it starts.")
    unknown = [*record.unknown, *((action.start, action.end) for action in marked)]
    if record.is_labelled_whole and any(label in marks for label in record.labels):
        unknown.append(ALL_TIME)
    return replace(
        record,
        actions=tuple(action for action in record.actions if action.label not in marks),
        instants=tuple(instant for instant in record.instants if instant.label not in marks),
        unknown=spans.union(unknown),
    )
