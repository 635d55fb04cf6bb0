"""Which footage a model has been trained on. A model file keeps it as marks, which tell nothing of names or paths."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vidtoolbox.annotations.unknown import ALL_TIME
from vidtoolbox.splits.stretches import GAP_SECONDS, stretch_of
from vidtoolbox.structures import Span, VideoRecord
from vidtoolbox.video.content import content_digest


def with_content(records: Iterable[VideoRecord]) -> list[VideoRecord]:
    """The regions of a file share its digest, so they are one group, and a model that has seen one has seen all."""
    return [replace(r, content=content_digest(r.file)) if r.file.exists() and not r.content else r for r in records]


def mark_of(record: VideoRecord) -> str:
    """The content's digest, and after an @ the seconds of a stretch."""
    return record.content + (f"@{record.within[0]}-{record.within[1]}" if record.within else "")


def read_mark(mark: str) -> tuple[str, Span | None]:
    content, _, seconds = mark.partition("@")
    start, _, end = seconds.partition("-")
    return content, (float(start), float(end)) if seconds else None


def name_and_size_mark(record: VideoRecord) -> str:
    """How format 1 model files, and all checkpoints, know a video."""
    size = record.file.stat().st_size if record.file.is_file() else 0
    return hashlib.sha256(f"{record.name}:{size}".encode(errors="replace")).hexdigest()[:12]


class Seen:
    """The footage with these marks. Records must have their `content`."""

    def __init__(self, marks: Iterable[str] = ()) -> None:
        self.marks = sorted(set(marks))
        self._spans: dict[str, list[Span]] = defaultdict(list)
        for content, span in map(read_mark, self.marks):
            self._spans[content].append(span or ALL_TIME)

    def plus(self, records: Iterable[VideoRecord]) -> "Seen":
        return Seen([*self.marks, *map(mark_of, records)])

    def __contains__(self, record: VideoRecord) -> bool:
        start, end = record.within or ALL_TIME
        return any(first < end and last > start for first, last in self._spans_of(record))

    def unseen_stretches(self, record: VideoRecord, duration: float) -> list[VideoRecord]:
        """What is left of a video that was split by time, a gap away from all that was trained on."""
        stretches, start = [], 0.0
        for first, last in [*sorted(self._spans_of(record)), (duration + GAP_SECONDS, math.inf)]:
            if first - GAP_SECONDS - start > 0.01:
                stretches.append(stretch_of(record, start, first - GAP_SECONDS))
            start = max(start, last + GAP_SECONDS)
        return stretches

    def is_split_by_time(self, record: VideoRecord) -> bool:
        spans = self._spans_of(record)
        return bool(spans) and ALL_TIME not in spans

    def _spans_of(self, record: VideoRecord) -> Sequence[Span]:
        if not self.marks:
            return ()
        return self._spans.get(record.content) or self._spans.get(name_and_size_mark(record), ())
