"""Any number of labels for each whole video."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.evaluation import Comparison, score
from vidtoolbox.evaluation.files import compare
from vidtoolbox.evaluation.tags import true_tags
from vidtoolbox.registry import Settings
from vidtoolbox.structures import Annotations, Segments
from vidtoolbox.tasks.base import Figure, Table, Task, figures_of

EVEN_CHANCE = 0.5

_MEANINGS = {
    "mAP": ("mAP", "Mean average precision: how well the videos that have a label rank above the rest. 1 is best."),
}


class SeveralLabels(Task):
    """`classify`, where each label's score stands alone, and a threshold says which labels a video has."""

    labels = "labels for each whole video"
    purpose = "it gives each video any number of labels"
    unit = "Videos"
    cases = "labels"
    metrics = ("TagMAP",)
    main_score = "mAP"
    time_columns = ()
    has_background = False

    def fits(self, annotations: Annotations) -> bool:
        return all(record.is_labelled_whole for record in annotations.records)

    def select(self, annotations: Annotations) -> Annotations:
        return annotations.with_records([replace(r, label=None, tags=tuple(r.labels)) for r in annotations.records])

    def truth(self, comparison: Comparison) -> Segments:
        video, label = true_tags(comparison).nonzero()
        spans = np.zeros((len(comparison.records), 2))
        spans[comparison.found.fields["video"]] = comparison.found.segment
        return Segments(video=video, label=label, segment=spans[video])

    def judge(self, comparison: Comparison) -> Segments:
        found, is_true = comparison.found[np.argsort(-comparison.found.score, kind="stable")], true_tags(comparison)
        rows = np.where(is_true, is_true.cumsum().reshape(is_true.shape) - 1, -1)
        return found.replace(claims=rows[found.fields["video"], found.label])

    def at_threshold(self, comparison: Comparison, threshold: float) -> dict[str, Any]:
        values = super().at_threshold(replace(comparison, seconds=0.0), threshold)  # clips have no rate by the hour
        return values | {"F1": values["at_threshold"]["f1"]}

    def score_file(
        self, truth: Annotations, rows: Sequence[PredictionRow], subset: str | None, settings: Settings
    ) -> dict[str, Any]:
        comparison = compare(truth, rows, subset)
        return score(self.build_metrics(), comparison) | self.at_threshold(comparison, EVEN_CHANCE)

    def verdict(self, values: Mapping[str, Any]) -> str:
        rates = values["at_threshold"]
        return (
            f"gives {rates['found']} of the {rates['actions']} right labels at the threshold {rates['threshold']:g}, "
            f"and {rates['false_alarms']} wrong ones"
        )

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        return figures_of(values, _MEANINGS)

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        rows = list(values.get("per_class", {}).items())
        return [Table("Average precision", ["Class", "Average precision"], rows)] if rows else []
