"""What a metric is given, and what it offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vidtoolbox.errors import DataError, require
from vidtoolbox.registry import METRICS, Settings
from vidtoolbox.structures import Segments, VideoRecord, VideoResult


@dataclass(frozen=True)
class Comparison:
    """Truth and predictions for the scored videos."""

    records: Sequence[VideoRecord]
    class_names: Sequence[str]
    found: Segments
    """`video` (an index into `records`), `label`, `score` and `segment`. A classifier has a row for each class."""

    @classmethod
    def of_results(
        cls, records: Sequence[VideoRecord], class_names: Sequence[str], results: Sequence[VideoResult | None]
    ) -> "Comparison":
        """From one result for each record; None for a video that failed, which then counts as missed."""
        tables = {number: result.found for number, result in enumerate(results) if result is not None}
        found = Segments(
            video=np.repeat(np.array(list(tables), dtype=np.int64), [len(table) for table in tables.values()]),
            label=np.concatenate([np.zeros(0, np.int64), *(table.label for table in tables.values())]),
            score=np.concatenate([np.zeros(0), *(table.score for table in tables.values())]),
            segment=np.concatenate([np.zeros((0, 2)), *(table.segment for table in tables.values())]),
        )
        return cls(records, class_names, found)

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

    task: ClassVar[str]  # "classify" or "detect"

    @abstractmethod
    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        """Named values that JSON can hold. Shares are fractions."""


def build_metrics(settings: Settings | Sequence[Settings] | None, task: str) -> list[Metric]:
    """The configured metrics, or the usual ones for the task."""
    usual = [{"type": "Accuracy"}] if task == "classify" else [{"type": "DetectionMAP"}, {"type": "ProposalRecall"}]
    listed = [settings] if isinstance(settings, Mapping) else settings or usual
    metrics = [METRICS.build_as(Metric, entry) for entry in listed]
    for metric in metrics:
        require(metric.task == task, f"{type(metric).__name__} scores models that {metric.task}, not ones that {task}.")
    return metrics


def score(metrics: Sequence[Metric], comparison: Comparison) -> dict[str, Any]:
    return {name: value for metric in metrics for name, value in metric(comparison).items()}
