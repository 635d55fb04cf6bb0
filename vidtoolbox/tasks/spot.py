"""Instants, to the frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.errors import DataError
from vidtoolbox.evaluation import Comparison, CorrectEvents, SpottingMAP, score
from vidtoolbox.evaluation.files import compare
from vidtoolbox.evaluation.spotting import DEFAULT_FRAMES, match_instants, placed
from vidtoolbox.registry import TASKS, Settings
from vidtoolbox.structures import Annotations, Segments
from vidtoolbox.tasks import selection
from vidtoolbox.tasks.base import Figure, Table, Task, figures_of, precision_table

_MEANINGS = {
    "average_mAP": (
        "Average mAP",
        "Mean average precision: how well right instants rank above wrong ones, at any threshold, over each tolerance. "
        "1 is best. The counts on this page allow four frames.",
    ),
    "median_error_frames": ("Median error", "The frames by which the best instants usually miss their labels."),
    "PCE": ("Correct events", "The share of instants that are right by GolfDB's measure."),
}


@TASKS.register_module("spot")
class Spot(Task):
    """Finds the frame and class of each instant. One is right if it is within four frames."""

    labels = "instants"
    purpose = "it finds instants to the frame"
    unit = "Instants"
    cases = "instants"
    metrics = ("SpottingMAP", "CorrectEvents")
    main_score = "average_mAP"
    time_columns = ("time", "frame")

    def fits(self, annotations: Annotations) -> bool:
        records = selection.instants_alone(annotations).records
        return any(record.actions for record in records) and not any(record.is_labelled_whole for record in records)

    def suitability(self, annotations: Annotations) -> float:
        return super().suitability(annotations) + 0.75  # above the tasks that take single frames for segments

    def select(self, annotations: Annotations) -> Annotations:
        return selection.outside_unknown_spans(selection.instants_alone(annotations))

    def could_have_made(self, rows: Sequence[PredictionRow]) -> bool:
        return all(start is not None and start == end for *_, start, end in rows)

    def truth(self, comparison: Comparison) -> Segments:
        return comparison.truth

    def judge(self, comparison: Comparison) -> Segments:
        found, truth = placed(comparison)
        return found.replace(claims=match_instants(found, truth, max(DEFAULT_FRAMES)))

    def score_file(
        self, truth: Annotations, rows: Sequence[PredictionRow], subset: str | None, settings: Settings
    ) -> dict[str, Any]:
        if not self.could_have_made(rows):
            raise DataError("The ground truth has instants, but some predictions are not instants.")
        if settings["seconds"]:
            return SpottingMAP(seconds=settings["seconds"])(compare(truth, rows, subset, unlisted_are_empty=True))
        comparison = compare(truth, rows, subset, unlisted_are_empty=True, frames_of=settings["frames"].exact)
        return score([SpottingMAP(settings["tolerance"] or DEFAULT_FRAMES), CorrectEvents()], comparison)

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        return figures_of(values, _MEANINGS)

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        tables = []
        if "tolerance_unit" in values:
            tables.append(precision_table(values, f"Average precision by tolerance, in {values['tolerance_unit']}"))
        if "PCE_per_class" in values:
            tables.append(Table("Correct events (PCE)", ["Class", "Share"], list(values["PCE_per_class"].items())))
        return tables
