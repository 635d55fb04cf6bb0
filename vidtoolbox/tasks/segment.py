"""A state for each frame."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.errors import DataError
from vidtoolbox.evaluation import Comparison, StateScores
from vidtoolbox.evaluation.files import compare
from vidtoolbox.evaluation.states import states_overlap
from vidtoolbox.ops import spans
from vidtoolbox.registry import TASKS, Settings
from vidtoolbox.structures import Annotations
from vidtoolbox.tasks import selection
from vidtoolbox.tasks.base import Figure, Table, Task, figures_of
from vidtoolbox.tasks.detect import Detect

_TILING = 0.9  # of the time from a video's first label to its last

_MEANINGS = {
    "frame_accuracy": ("Frame accuracy", "The share of known frames that have the right state, with every bout shown."),
    "edit": ("Edit score", "How well the order of the bouts matches. Flicker lowers it, and 1 is best."),
    "F1@0.5": ("F1 of bouts", "How many bouts share half of their time with a true one, and the other way round."),
    "frame_mAP": ("Frame mAP", "How well each state's frames rank above the others. 1 is best."),
}


@TASKS.register_module("segment")
class Segment(Detect):
    """Gives each frame its state, or none, as bouts. States may overlap each other, but not themselves."""

    labels = "states with a start and an end"
    purpose = "it gives each frame its state, as bouts"
    cases = "bouts"
    metrics = ("StateScores",)
    main_score = "frame_accuracy"
    needs_threshold = False

    def fits(self, annotations: Annotations) -> bool:
        return super().fits(annotations) and not any(record.trimmed for record in annotations.records)

    def suitability(self, annotations: Annotations) -> float:
        """Above `detect` where one state follows another with next to no background between."""
        covered = gaps = 0.0
        for record in (record for record in annotations.records if len(set(record.labels)) > 1 and record.actions):
            labelled = spans.union((action.start, action.end) for action in record.actions)
            covered += spans.total(labelled)
            if labelled:
                gaps += spans.total(spans.outside([*labelled, *record.unknown], labelled[0][0], labelled[-1][1]))
        return Detect().suitability(annotations) + (0.5 if covered > _TILING * (covered + gaps) else -0.5)

    def select(self, annotations: Annotations) -> Annotations:
        return selection.without_instants(annotations)  # a state counts wherever it is known

    def is_multi_label(self, annotations: Annotations) -> bool:
        return states_overlap(annotations.records)

    def multi_label_form(self) -> Task:
        return Segment()

    def could_have_made(self, rows: Sequence[PredictionRow]) -> bool:
        by_class = defaultdict(list)
        for video, label, _, start, end in rows:
            if not label or start is None or end is None:
                return False
            by_class[video, label].append((start, end))
        pairs = (pair for bouts in by_class.values() for pair in pairwise(sorted(bouts)))
        return super().could_have_made(rows) and all(earlier[1] <= later[0] + 1e-6 for earlier, later in pairs)

    def merit(self, comparison: Comparison) -> float:
        """Frames alone would not mind an answer that flickers, or that never gives a rare state."""
        values = StateScores()(comparison)
        return (values["frame_accuracy"] + values["edit"]) / 2

    def score_file(
        self, truth: Annotations, rows: Sequence[PredictionRow], subset: str | None, settings: Settings
    ) -> dict[str, Any]:
        if any(start is None or end is None for *_, start, end in rows):
            raise DataError("The ground truth has states, but some predictions have no start and end.")
        return StateScores()(compare(truth, rows, subset, frames_of=settings["frames"].or_fine))

    def verdict(self, values: Mapping[str, Any]) -> str:
        frames = (
            f"labels {values['frame_accuracy']:.0%} of the frames right, and " if "frame_accuracy" in values else ""
        )
        return frames + super().verdict(values)

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        return figures_of(values, _MEANINGS)

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        if "frames_per_class" not in values:
            return []
        rows = [[name, *rates.values()] for name, rates in values["frames_per_class"].items()]
        return [
            Table("Frames by state", ["State", "Precision", "Recall", "F1"], rows),
            Table("Bouts", ["IoU", "F1"], list(values["F1"].items())),
        ]
