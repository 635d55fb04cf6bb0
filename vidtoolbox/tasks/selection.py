"""Taking from a data set the labels that a task learns from, with a note on the rest."""

from dataclasses import replace

import numpy as np

from vidtoolbox.errors import some
from vidtoolbox.ops import spans
from vidtoolbox.structures import Annotations, VideoRecord


def without_instants(annotations: Annotations) -> Annotations:
    records = [replace(record, instants=()) for record in annotations.records]
    left_out = [instant.label for record in annotations.records for instant in record.instants]
    return _narrowed(annotations, records, left_out, "instants", "spot")


def instants_alone(annotations: Annotations) -> Annotations:
    """With the instants as the records' `actions`, which is where training and metrics look.

    A class that is only ever given as a single frame is one of instants too.
    """
    left_out = [action for record in annotations.records for action in record.actions]
    lasting = {action.label for action in left_out if not action.is_one_frame}
    records = [
        replace(
            r,
            actions=(*r.instants, *(replace(a, end=a.start) for a in r.actions if a.label not in lasting)),
            instants=(),
        )
        for r in annotations.records
    ]
    return _narrowed(annotations, records, [a.label for a in left_out if a.label in lasting], "segments", "detect")


def _narrowed(whole: Annotations, records: list[VideoRecord], left_out: list[str], what: str, task: str) -> Annotations:
    if not left_out:
        return whole.with_records(records)
    gone = set(left_out) - {label for record in records for label in record.labels}
    note = f"{len(left_out)} {what} of {some(sorted(set(left_out)))} are left out. `train {task}` learns those."
    return replace(whole.with_records(records, note), class_names=[n for n in whole.class_names if n not in gone])


def outside_unknown_spans(annotations: Annotations) -> Annotations:
    """An action that is mostly unknown is unknown throughout. Any other is known throughout."""
    records = [_settled(record) if record.unknown else record for record in annotations.records]
    dropped = sum(len(before.actions) - len(after.actions) for before, after in zip(annotations.records, records))
    notes = [f"{dropped} labels lie in unknown spans, and are left out."] if dropped else []
    return annotations.with_records(records, *notes)


def _settled(record: VideoRecord) -> VideoRecord:
    times = np.array([(action.start, action.end) for action in record.actions]).reshape(-1, 2)
    is_unknown = spans.mostly_in(record.unknown, times)
    unknown = spans.common([*record.unknown, *times[is_unknown].tolist()], spans.outside(times[~is_unknown].tolist()))
    return replace(record, actions=tuple(a for a, gone in zip(record.actions, is_unknown) if not gone), unknown=unknown)
