"""Labelled segments, with background between them."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.errors import DataError
from vidtoolbox.evaluation import Comparison, DetectionMAP, ProposalRecall, score
from vidtoolbox.evaluation.average_precision import DEFAULT_TIOU
from vidtoolbox.evaluation.error_analysis import KINDS, ErrorAnalysis
from vidtoolbox.evaluation.files import compare
from vidtoolbox.evaluation.matching import match_activitynet, touches_ambiguous
from vidtoolbox.registry import TASKS, Settings
from vidtoolbox.structures import Annotations, Segments
from vidtoolbox.tasks.base import Figure, Review, Table, Task, figures_of, precision_table

_LEAST_TIOU = 0.5

_MEANINGS = {
    "mAP@0.5": (
        "mAP at a tIoU of 0.5",
        "Mean average precision: how well right detections rank above wrong ones, at any threshold. 1 is best. "
        "The tIoU is the time that a detection shares with an action, over the time that either covers.",
    ),
    "average_mAP": ("Average mAP", "The mean over looser and stricter tIoUs. It rewards exact starts and ends."),
}


@TASKS.register_module("detect")
class Detect(Task):
    """Finds the start, end and class of each action. A segment is right if it overlaps its action by a tIoU of 0.5."""

    labels = "segments with a start and an end"
    purpose = "it finds actions with background between them, and they may overlap"
    metrics: ClassVar[tuple[str, ...]] = ("DetectionMAP", "ProposalRecall")
    main_score = "average_mAP"

    def fits(self, annotations: Annotations) -> bool:
        # Trimmed clips may join the training part with one label each.
        whole = [record for record in annotations.records if record.is_labelled_whole]
        has_instants_alone = any(r.instants for r in annotations.records) and not any(
            r.actions for r in annotations.records
        )
        return len(whole) < len(annotations.records) and all(r.trimmed for r in whole) and not has_instants_alone

    def could_have_made(self, rows: Sequence[PredictionRow]) -> bool:
        return not rows or any(start is None or start != end for *_, start, end in rows)

    def truth(self, comparison: Comparison) -> Segments:
        return comparison.truth

    def judge(self, comparison: Comparison) -> Segments:
        found, (claims,) = match_activitynet(comparison, [_LEAST_TIOU])
        return found.replace(claims=claims)[(claims >= 0) | ~touches_ambiguous(found, comparison.records)]

    def score_file(
        self, truth: Annotations, rows: Sequence[PredictionRow], subset: str | None, settings: Settings
    ) -> dict[str, Any]:
        if any(start is None or end is None for *_, start, end in rows):
            raise DataError("The ground truth has segments, but some predictions have no start and end.")
        are_proposals = bool(rows) and not any(label for _, label, *_ in rows)
        precision = DetectionMAP(settings["protocol"], settings["tiou"] or DEFAULT_TIOU)
        recall = ProposalRecall(settings["max_proposals"])
        comparison = compare(truth, rows, subset, ignore_labels=are_proposals, unlisted_are_empty=True)
        return score([recall] if are_proposals else [precision, recall], comparison)

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        return figures_of(values, _MEANINGS)

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        tables = []
        if "mAP" in values:
            tables.append(precision_table(values, f"Average precision by tIoU ({values['protocol']})"))
        recalls = [(count, share) for count, share in values.get("AR@AN", {}).items() if count in ("1", "10", "100")]
        if recalls:
            tables.append(Table("Average recall", ["Metric", "Value"], [(f"AR@{n}", share) for n, share in recalls]))
        return tables

    def review(self, comparison: Comparison) -> Review:
        analysis = ErrorAnalysis(comparison, _LEAST_TIOU)
        candidates = analysis.found.replace(kind=np.array(KINDS)[analysis.found.fields["kind"]])
        return Review(comparison.truth, candidates, {"errors": analysis.breakdown()})
