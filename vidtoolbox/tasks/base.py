"""What every task offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vidtoolbox.annotations.predictions import PredictionRow
from vidtoolbox.errors import ConfigError, DataError, counted, require, some
from vidtoolbox.evaluation import Comparison, Metric, headline, score, thresholds
from vidtoolbox.evaluation.files import compare
from vidtoolbox.registry import METRICS, TASKS, Settings
from vidtoolbox.structures import Annotations, Segments
from vidtoolbox.tasks import selection

FEWEST_CASES = 30
"""With fewer, a share is uncertain by about 0.15 either way, or more."""

_FEWEST_SECONDS = 1800


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


Figure = tuple[str, str, str]
"""A score's name, its value as text, and a sentence on what it means."""


def figures_of(values: Mapping[str, Any], meanings: Mapping[str, tuple[str, str]]) -> list[Figure]:
    """Those that the metrics have, from each one's name for readers and its meaning."""
    numbers = headline(values)
    return [(name, f"{numbers[key]:.3g}", meaning) for key, (name, meaning) in meanings.items() if key in numbers]


def precision_table(values: Mapping[str, Any], title: str) -> Table:
    """Of metrics with an `mAP` under several keys."""
    rows = [[name, *by.values(), sum(by.values()) / len(by)] for name, by in values["per_class"].items()]
    return Table(
        title, ["Class", *values["mAP"], "Mean"], [*rows, ["mAP", *values["mAP"].values(), values["average_mAP"]]]
    )


@dataclass(frozen=True)
class Review:
    """What the report draws. Both tables have a `video`, a `label` and a `segment`."""

    truth: Segments
    candidates: Segments  # best first, with a `score`, a `kind` in words, and the `action` of `truth` aimed at, or -1
    details: dict[str, Any] = field(default_factory=dict)  # further data for the page


class Task(ABC):
    """A subclass is registered under its name. It sets `labels`, `metrics` and `main_score`, and implements
    `fits`, `truth` and `judge`. Its models name it as their `task`.
    """

    labels: ClassVar[str]
    """The labels that it learns from, in words that follow "The data has"."""

    purpose: ClassVar[str] = "it learns from these labels"
    """What its models do, as a clause for `check`'s advice."""

    unit: ClassVar[str] = "Segments"
    """What one label is of, as the heading of a table that counts them."""

    metrics: ClassVar[tuple[str, ...]]
    """The registered metrics that score it by default."""

    main_score: ClassVar[str]
    """The value of its first metric that sums a model up. Higher is better."""

    time_columns: ClassVar[tuple[str, ...]] = ("start", "end")
    """The times of a prediction that mean something, and that tables therefore show."""

    has_background: ClassVar[bool] = True
    """Whether video may show none of the classes. Heads then score background too, and one class is enough."""

    calibration: ClassVar[str] = "PlattScaling"
    """The registered post-processor that turns its scores into chances."""

    has_threshold: ClassVar[bool] = True
    """Whether a threshold has a say in its answer."""

    needs_threshold: ClassVar[bool] = True
    """Whether a model offers more candidates than it means, so that a threshold must choose among them."""

    cases: ClassVar[str] = "actions"
    """What it finds, in words that follow a number."""

    name = ""

    multi_label = False
    """Whether its models score each class by itself, where the classes would otherwise share one softmax."""

    @abstractmethod
    def fits(self, annotations: Annotations) -> bool:
        """Whether the data has the labels that it learns from."""

    def suitability(self, annotations: Annotations) -> float:
        """Of the tasks that fit, `check` advises the highest. By default, the number of labels that it would use."""
        return sum(len(record.labels) for record in self.select(annotations).records)

    def select(self, annotations: Annotations) -> Annotations:
        """The labels that it learns from, with a note on the rest."""
        return selection.outside_unknown_spans(selection.without_instants(annotations))

    def is_multi_label(self, annotations: Annotations) -> bool:
        """Whether the data needs the task's `multi_label_form`."""
        return False

    def multi_label_form(self) -> "Task":
        raise ConfigError(f"Models that {self.name} have no multi_label setting.")

    def could_have_made(self, rows: Sequence[PredictionRow]) -> bool:
        """Whether `eval` takes these predictions for this task's, when it is not told."""
        return True

    @abstractmethod
    def truth(self, comparison: Comparison) -> Segments:
        """What there is to find: `video`, `label` and `segment`."""

    @abstractmethod
    def judge(self, comparison: Comparison) -> Segments:
        """The predictions, best first, each with the row of `truth` that it `claims`, or a negative number."""

    def judged(self, comparison: Comparison) -> Segments:
        """`judge`, with whether each prediction is `right`."""
        judged = self.judge(comparison)
        return judged.replace(right=judged.fields["claims"] >= 0)

    def merit(self, comparison: Comparison) -> float:
        """From 0 to 1: what a recipe makes as high as it can when it weighs streams."""
        return self.build_metrics()[0](comparison)[self.main_score]

    def require_fit(self, annotations: Annotations, source: object) -> None:
        if not self.fits(annotations):
            fitting = tasks_for(annotations)
            has = fitting[0].labels if fitting else "labels of several kinds"
            advice = f" Use a model that can {' or '.join(each.name for each in fitting)}." if fitting else ""
            raise ConfigError(f"To {self.name}, this model needs {self.labels}, but {source} has {has}.{advice}")

    def require_classes(self, class_names: Sequence[str], source: object) -> None:
        if len(class_names) + self.has_background < 2:
            raise DataError(f"{source} has only {some(class_names) or 'no action'}: there is nothing to tell apart.")

    def build_metrics(self, settings: Settings | Sequence[Settings] | None = None) -> list[Metric]:
        """The configured metrics, or the usual ones."""
        listed = [settings] if isinstance(settings, Mapping) else settings or [{"type": name} for name in self.metrics]
        metrics = [METRICS.build_as(Metric, entry) for entry in listed]
        for metric in metrics:
            kind = type(metric).__name__
            require(metric.task == self.name, f"{kind} scores models that {metric.task}, not ones that {self.name}.")
        return metrics

    def score_file(
        self, truth: Annotations, rows: Sequence[PredictionRow], subset: str | None, settings: Settings
    ) -> dict[str, Any]:
        """The metrics of anyone's predictions. `settings` are those that `eval` was given."""
        frames_of = settings["frames"].or_fine if self.time_columns else None
        comparison = compare(truth, rows, subset, unlisted_are_empty=self.has_background, frames_of=frames_of)
        return score(self.build_metrics(), comparison)

    def at_threshold(self, comparison: Comparison, threshold: float) -> dict[str, Any]:
        """Values to add to the metrics, on what the model shows at its threshold."""
        counts = np.bincount(self.truth(comparison).label, minlength=len(comparison.class_names))
        judged, names = self.judged(comparison), comparison.class_names
        return {"at_threshold": thresholds.at_threshold(judged, counts, names, threshold, comparison.seconds)}

    def verdict(self, values: Mapping[str, Any]) -> str:
        """What the scores mean for a user, in words that follow "the model"."""
        rates = values["at_threshold"]
        alarms = counted(rates["false_alarms"], "false alarm")
        return (
            f"finds {rates['found']} of {rates['actions']} {self.cases} at the threshold {rates['threshold']:g}, with "
            f"{alarms} in {rates['seconds'] / 60:.1f} minutes, or {rates['false_alarms_per_hour']:.0f} an hour"
        )

    def doubts(self, values: Mapping[str, Any]) -> list[str]:
        """Sentences on why the scores rest on too little."""
        rates, doubts = values["at_threshold"], []
        if rates["actions"] < FEWEST_CASES:
            doubts.append(f"{rates['actions']} {self.cases} are too few to know what share of new ones it will find.")
        if 0 < rates["seconds"] < _FEWEST_SECONDS and rates["false_alarms"] < FEWEST_CASES:
            doubts.append(f"{rates['seconds'] / 60:.1f} minutes are too few to know its false alarms an hour.")
        return doubts

    def tables(self, values: Mapping[str, Any]) -> list[Table]:
        """How the console shows those of the metrics' values that are not single numbers."""
        return []

    def figures(self, values: Mapping[str, Any]) -> list[Figure]:
        """The scores that head the report."""
        return [(name.replace("_", " "), f"{value:.3f}", "") for name, value in headline(values).items()]

    def review(self, comparison: Comparison) -> Review:
        """Every prediction with its verdict. Those that score higher choose first, so it holds at any threshold."""
        judged = self.judged(comparison)
        kinds = np.where(judged.fields["right"], "found", "false alarm")
        return Review(self.truth(comparison), judged.replace(kind=kinds, action=judged.fields["claims"]))

    def most_shown(self, labels_per_video: int | None) -> int | None:
        """How many predictions of a video are written, in a format that takes this many whole-video labels."""
        return None


def task_named(name: str, multi_label: bool = False) -> Task:
    task = TASKS.build_as(Task, {"type": name})
    task.name = name
    if multi_label:
        task = task.multi_label_form()
        task.name, task.multi_label = name, True
    return task


def tasks_that_fit(annotations: Annotations, source: object) -> list[Task]:
    """`tasks_for`, of which there must be one."""
    if fitting := tasks_for(annotations):
        return fitting
    raise DataError(f"{source} labels some videos as a whole and others not, which fits no task.")


def tasks_for(annotations: Annotations) -> list[Task]:
    """The tasks that can learn from the data, the most suitable first."""
    fitting = [each for each in map(task_named, TASKS.built_in()) if each.fits(annotations)]
    fitting.sort(key=lambda each: -each.suitability(annotations))
    return [task_named(each.name, each.is_multi_label(annotations)) for each in fitting]
