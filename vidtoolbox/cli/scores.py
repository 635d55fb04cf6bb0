"""Metrics on the console: as tables, and in plain words."""

import logging
from collections.abc import Mapping
from typing import Any

from vidtoolbox.cli.printing import print_table, printable
from vidtoolbox.evaluation.base import headline, listed_apart
from vidtoolbox.tasks import Task

logger = logging.getLogger(__name__)


def print_metrics(task: Task, values: Mapping[str, Any]) -> None:
    for own in (values, *listed_apart(values).values()):
        for table in task.tables(own):
            print_table(*table)
    if numbers := [(name, value) for name, value in values.items() if isinstance(value, int | float)]:
        title = f"Scores on the {values['subset']} part" if "subset" in values else "Scores"
        print_table(title, ["Metric", "Value"], numbers)
    if absent := values.get("classes_without_truth"):
        print(printable(f"Left out of the means, for lack of ground truth: {', '.join(absent)}"))


def print_folds(values: Mapping[str, Any]) -> None:
    folds = [headline(fold) for fold in values["folds"]]
    rows: list[list[Any]] = [["videos", *(fold["videos"] for fold in values["folds"]), values["videos"], ""]]
    for name, value in headline(values).items():
        interval = "{:.3f} to {:.3f}".format(*values["interval"][name]) if name in values["interval"] else ""
        rows.append([name, *(fold.get(name, "-") for fold in folds), value, interval])
    columns = ["Metric", *(f"Fold {number}" for number in range(1, len(folds) + 1)), "Pooled", "95% interval"]
    print_table(f"By fold, with an interval over the {values['groups']} groups", columns, rows)


def print_verdict(task: Task, values: Mapping[str, Any], where: str) -> None:
    print(printable(f"{where}, the model {task.verdict(values)}."))
    if task.needs_threshold and (rates := values["at_threshold"])["false_alarms"] and not rates["threshold"]:
        print(
            "  With no threshold, every candidate is shown. --min-score sets one, and training with "
            "--cfg-options model.min_score=auto chooses one."
        )
    if doubts := task.doubts(values):
        print(printable(f"  That is too little data to rely on. {' '.join(doubts)}"))
    warn_if_trained_on(values)


def warn_if_trained_on(values: Mapping[str, Any]) -> None:
    if values["trained_on"]:
        logger.warning(
            "The model, or one that it started from, was trained on %d of these %d videos, so the scores flatter it.",
            *(values["trained_on"], values["videos"]),
        )
