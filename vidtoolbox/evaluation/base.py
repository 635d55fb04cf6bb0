"""What a metric is given, and what it offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vidtoolbox.errors import DataError
from vidtoolbox.ops import spans
from vidtoolbox.structures import Segments, VideoRecord, VideoResult


@dataclass(frozen=True)
class Comparison:
    """Truth and predictions for the scored videos."""

    records: Sequence[VideoRecord]
    class_names: Sequence[str]
    found: Segments
    """`video` (an index into `records`), `label`, `score` and `segment`. A classifier has a row for each class."""

    seconds: float = 0.0
    """How much video the predictions were made on, where that is known."""

    results: Sequence[VideoResult | None] = ()
    """For each record, its frames' times and all predictions, also those on its unknown spans, which `found` lacks."""

    @classmethod
    def of_results(
        cls, records: Sequence[VideoRecord], class_names: Sequence[str], results: Sequence[VideoResult | None]
    ) -> "Comparison":
        """From one result for each record; None for a video that failed, which then counts as missed."""
        tables, seconds = [], 0.0
        for number, (record, result) in enumerate(zip(records, results)):
            if result is not None:
                start, end = record.within or (0.0, result.duration)
                middles = result.found.segment.mean(axis=1)
                is_unknown = spans.mostly_in(record.unknown, result.found.segment)
                found = result.found[(middles >= start) & (middles <= end) & ~is_unknown]
                found = found.replace(video=np.full(len(found), number), segment=found.segment.clip(start, end))
                tables.append(found.fields)
                seconds += spans.total(spans.outside(record.unknown, start, end))
        nothing = np.zeros(0, np.int64)
        tables = tables or [{"video": nothing, "label": nothing, "score": np.zeros(0), "segment": np.zeros((0, 2))}]
        fields = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return cls(records, class_names, Segments(**fields), seconds, results)

    def result_of(self, video: int) -> VideoResult:
        """A video that failed has no predictions, and a usual frame rate up to its last label."""
        last = max((action.end for action in self.records[video].actions), default=0.0)
        return self.results[video] or VideoResult(last + 1 / 25, self.class_names, self.found[:0], 25.0)

    @cached_property
    def truth(self) -> Segments:
        """The annotated actions in file order: `video`, `label` and `segment`."""
        index = {name: number for number, name in enumerate(self.class_names)}
        rows = [(n, index[a.label], a.start, a.end) for n, record in enumerate(self.records) for a in record.actions]
        if not rows:
            raise DataError(f"The {len(self.records)} scored videos have no ground-truth segments to score against.")
        table = np.array(rows, dtype=np.float64)
        return Segments(video=table[:, 0].astype(np.int64), label=table[:, 1].astype(np.int64), segment=table[:, 2:])


class Metric(ABC):
    """A subclass names its `task` and implements `__call__`."""

    task: ClassVar[str]  # the registered name of the task that it scores

    @abstractmethod
    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        """Named values that JSON can hold. Shares are fractions."""


def score(metrics: Sequence[Metric], comparison: Comparison) -> dict[str, Any]:
    """All values by name. A metric whose names are taken has its values below its own name and place in the list."""
    values: dict[str, Any] = {}
    for place, metric in enumerate(metrics, 1):
        own = metric(comparison)
        clashes = any(values.get(name, value) != value for name, value in own.items())
        values |= {f"{type(metric).__name__}_{place}": own} if clashes else own
    return values


def listed_apart(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The values of each metric that `score` put below its own name."""
    return {name: own for name, own in values.items() if re.fullmatch(r"[A-Z]\w*_\d+", name) and isinstance(own, dict)}


def headline(values: Mapping[str, Any]) -> dict[str, float]:
    """The single numbers among the metrics, which schedulers and logs can follow."""
    numbers = {name: value for name, value in values.items() if isinstance(value, float)}
    for name in (name for name in ("mAP", "F1") if isinstance(values.get(name), dict)):
        numbers |= {f"{name}@{threshold}": value for threshold, value in values[name].items()}
    for metric, own in listed_apart(values).items():
        numbers |= {f"{metric}/{name}": value for name, value in headline(own).items()}
    return numbers
