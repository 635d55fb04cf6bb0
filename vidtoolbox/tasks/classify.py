"""One label for each whole video."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vidtoolbox.errors import counted
from vidtoolbox.evaluation import Comparison
from vidtoolbox.postprocess.calibration import TemperatureScaling
from vidtoolbox.registry import TASKS
from vidtoolbox.structures import Annotations, Segments
from vidtoolbox.tasks.base import FEWEST_CASES, Figure, Review, Table, Task, figures_of
from vidtoolbox.tasks.several_labels import SeveralLabels

_MATRIX_CLASSES = 12  # a larger confusion matrix does not fit a terminal
_LEAST_CHANCE = 0.01  # so that one wrong label cannot outweigh many right ones

_MEANINGS = {
    "top1": ("Accuracy", "The share of videos whose best label is right."),
    "mean_class_accuracy": (
        "Accuracy by class",
        "The same, with every class counting alike, however few videos it has.",
    ),
    "top5": ("Top five", "The share of videos whose label is among the best five."),
}


@TASKS.register_module("classify")
class Classify(Task):
    """Gives each video a score for every class. The scores sum to 1, unless videos may have several labels."""

    labels = "a label for each whole video"
    purpose = "it gives each video one label"
    unit = "Videos"
    metrics = ("Accuracy",)
    main_score = "mean_class_accuracy"
    time_columns = ()
    has_background = False
    has_threshold = needs_threshold = False
    cases = "labels"
    calibration = "TemperatureScaling"

    def fits(self, annotations: Annotations) -> bool:
        return all(record.is_labelled_whole for record in annotations.records)

    def is_multi_label(self, annotations: Annotations) -> bool:
        return any(record.tags is not None for record in annotations.records)

    def multi_label_form(self) -> Task:
        return SeveralLabels()

    def truth(self, comparison: Comparison) -> Segments:
        index = {name: number for number, name in enumerate(comparison.class_names)}
        labels = np.array([index[str(record.label)] for record in comparison.records])
        spans = np.zeros((len(labels), 2))
        spans[comparison.found.fields["video"]] = comparison.found.segment
        return Segments(video=np.arange(len(labels)), label=labels, segment=spans)

    def judge(self, comparison: Comparison) -> Segments:
        found = comparison.found[np.argsort(-comparison.found.score, kind="stable")]
        video = found.fields["video"]
        return found.replace(claims=np.where(found.label == self.truth(comparison).label[video], video, -1))

    def merit(self, comparison: Comparison) -> float:
        """The typical calibrated chance that it gives the right class. Accuracy would turn on one or two videos."""
        judged = self.judged(comparison)
        calibrated, right = TemperatureScaling(**TemperatureScaling.fit(judged)), judged.fields["right"]
        chances = calibrated.chances(judged.score, judged.fields["video"])[right].clip(min=_LEAST_CHANCE)
        labels = judged.label[right]
        return float(np.exp(np.average(np.log(chances), weights=1 / np.bincount(labels)[labels])))

    def at_threshold(self, comparison: Comparison, threshold: float) -> dict[str, Any]:
        return {}  # its answer is the best label, whatever that scores

    def verdict(self, values: Mapping[str, Any]) -> str:
        if "top1" not in values:
            return f"was scored on {counted(values['videos'], 'video')}"
        return f"gives {round(values['top1'] * values['videos'])} of {values['videos']} videos the right label"

    def doubts(self, values: Mapping[str, Any]) -> list[str]:
        if values["videos"] >= FEWEST_CASES:
            return []
        return [f"{values['videos']} videos are too few to know what share of new ones it will get right."]

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        return figures_of(values, _MEANINGS)

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        if "confusion_matrix" not in values:
            return []
        per_class, names = values["per_class"], values["confusion_matrix"]["classes"]
        if len(names) > _MATRIX_CLASSES:
            return [Table("Accuracy", ["Class", "Accuracy"], list(per_class.items()))]
        rows = [
            [name, per_class.get(name, "-"), *row] for name, row in zip(names, values["confusion_matrix"]["counts"])
        ]
        return [Table("Accuracy, and what each class was taken for", ["Class", "Accuracy", *names], rows)]

    def review(self, comparison: Comparison) -> Review:
        judged = self.judged(comparison)
        best = judged[np.sort(np.unique(judged.fields["video"], return_index=True)[1])]
        kinds = np.where(best.fields["right"], "found", "wrong label")
        return Review(self.truth(comparison), best.replace(kind=kinds, action=best.fields["video"]))

    def most_shown(self, labels_per_video: int | None) -> int | None:
        return labels_per_video
