"""Running a model on labelled videos and scoring it. Several processes each take a share of the videos."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.cells import heading
from vidtoolbox.errors import DataError, VideoError, some, suggest
from vidtoolbox.evaluation import Comparison, Metric, score
from vidtoolbox.inference.predictor import Predictor
from vidtoolbox.regions import WHOLE
from vidtoolbox.registry import construct
from vidtoolbox.runtime.processes import from_all_processes, process_count, rank
from vidtoolbox.splits.seen import Seen
from vidtoolbox.splits.source import DataSource
from vidtoolbox.splits.splitter import scored_part
from vidtoolbox.structures import Annotations, VideoRecord, VideoResult
from vidtoolbox.tasks import Task

logger = logging.getLogger(__name__)

Outcome = VideoResult | VideoError
Analyse = Callable[[Sequence[str | Path]], Iterable[Outcome]]


def analyse_shared(analyse: Analyse, paths: Sequence[str | Path]) -> list[Outcome]:
    """`analyse(paths)`, with each video run once, by one process, and all outcomes known to all."""
    distinct, size = list(dict.fromkeys(paths)), process_count()
    own = distinct[rank() :: size]
    shares = from_all_processes(dict(zip(own, analyse(own), strict=True)))
    outcomes = {path: outcome for share in shares for path, outcome in share.items()}
    return [outcomes[path] for path in paths]


def results_of(outcomes: Sequence[Outcome]) -> list[VideoResult | None]:
    return [outcome if isinstance(outcome, VideoResult) else None for outcome in outcomes]


class Scorer:
    """Gives the `metrics`, what the `threshold` shows, and how many of the scored videos the model has `seen`."""

    def __init__(
        self, task: Task, metrics: Sequence[Metric], class_names: Sequence[str], threshold: float, seen: Seen
    ) -> None:
        self.task, self.metrics, self.class_names, self.threshold, self.seen = (
            task,
            metrics,
            class_names,
            threshold,
            seen,
        )

    def __call__(self, records: Sequence[VideoRecord], outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """A video that failed counts as wrong, and is listed."""
        failed = {r.name: str(outcome) for r, outcome in zip(records, outcomes) if isinstance(outcome, VideoError)}
        if len(failed) == len(records):
            raise VideoError(f"None of the {len(records)} scored videos can be read: {some(failed.values(), 3)}")
        for reason in failed.values():
            logger.warning("Counted as a failure: %s", reason)
        comparison = Comparison.of_results(records, self.class_names, results_of(outcomes))
        return {
            **score(self.metrics, comparison),
            **self.task.at_threshold(comparison, self.threshold),
            "videos": len(records),
            "trained_on": sum(record in self.seen for record in records),
            "failed_videos": list(failed),
        }


def labelled_videos(predictor: Predictor, subset: str | None = None) -> list[VideoRecord]:
    """The videos that the predictor's `data` settings put up for scoring."""
    model, source = predictor.model, construct(DataSource, predictor.config.get("data", {}), "data")
    # A model from before unknown spans may have a class of that name.
    source = replace(
        source, unknown=[name for name in source.unknown_names if name not in map(str.casefold, model.class_names)]
    )
    if len(model.regions) == 1 and source.region is None:
        source = replace(source, region=model.regions[0])
    annotations = source.read()
    model.task.require_fit(annotations, source)
    if model.task.is_multi_label(annotations) and model.task.multi_label_form().metrics != model.task.metrics:
        raise DataError(f"{source} gives videos several labels, and the model was trained to give one.")
    annotations = _spelt_as(model.task.select(annotations), model.class_names)
    for note in annotations.notes:
        logger.warning("%s", note)
    records = scored_part(annotations, subset, Seen(predictor.card.trained_on), model.reader)
    if unknown := sorted({label for record in records for label in record.labels} - set(model.class_names)):
        advice = suggest(unknown[0], model.class_names)
        raise DataError(f"{source} has classes that the model does not know: {some(unknown)}. {advice}")
    return records


def _spelt_as(annotations: Annotations, class_names: Sequence[str]) -> Annotations:
    """A model's "jump rope" is the data's "JumpRope", where that is the only class that it could be."""
    spellings = Counter(map(heading, class_names))
    by_letters = {heading(name): name for name in class_names if spellings[heading(name)] == 1 and heading(name)}
    names = {name: by_letters.get(heading(name), name) for name in annotations.class_names}
    changes = any(old != new for old, new in names.items()) and len(set(names.values())) == len(names)
    return annotations.renamed(names) if changes else annotations


def test(predictor: Predictor, subset: str | None = None) -> tuple[dict[str, Any], list[VideoRecord], list[Outcome]]:
    """The scores, with the scored videos and their outcomes."""
    metrics = predictor.model.task.build_metrics(predictor.config.get("val_evaluator"))
    records = labelled_videos(predictor, subset)
    values, outcomes = scores_on(predictor, records, metrics)
    return values, records, outcomes


def scores_on(
    predictor: Predictor, records: Sequence[VideoRecord], metrics: Sequence[Metric]
) -> tuple[dict[str, Any], list[Outcome]]:
    model = predictor.model
    outcomes = analyse_shared(partial(predictor.analyse_many, region=WHOLE), [record.path for record in records])
    scorer = Scorer(model.task, metrics, model.class_names, model.min_score, Seen(predictor.card.trained_on))
    return scorer(records, outcomes), outcomes
