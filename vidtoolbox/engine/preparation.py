"""From a config to checked data that is ready to be split."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.checks import Problem, annotation_problems, video_problems
from vidtoolbox.config import sections_in
from vidtoolbox.errors import DataError, WeightsError, one_per_line
from vidtoolbox.inference.card import read_card
from vidtoolbox.models import VideoModel, task_of
from vidtoolbox.registry import construct
from vidtoolbox.runtime import processes
from vidtoolbox.splits.seen import Seen
from vidtoolbox.splits.source import DataSource
from vidtoolbox.splits.splitter import Split, Splitter
from vidtoolbox.structures import VideoRecord
from vidtoolbox.tasks import task_named
from vidtoolbox.video import VideoInfo
from vidtoolbox.video.content import file_version
from vidtoolbox.video.survey import survey

logger = logging.getLogger(__name__)

_LISTED_WARNINGS = 3


@dataclass(frozen=True)
class CheckedData:
    source: DataSource
    class_names: list[str]
    infos: dict[Path, VideoInfo]
    versions: dict[Path, tuple[int, int] | None]  # of each video when it was checked against its labels
    seen: Seen  # by the models that this one starts from
    splitter: Splitter
    multi_label: bool

    def split(self, earlier: Mapping[str, Sequence[str]] | None = None) -> Split:
        split = processes.from_first_process(lambda: self.splitter.split(earlier))
        if split.scored and not any(record.labels for record in split.scored):
            raise DataError(
                f"The {split.scored_name} videos of {self.source} hold no action, so there is nothing to score against."
            )
        if not any(label in self.class_names for record in split.train for label in record.labels):
            raise DataError(f"The training videos of {self.source} hold no action to learn from.")
        return split

    def prepare(self, model: VideoModel, records: Sequence[VideoRecord]) -> None:
        """Each process prepares its share of the videos, and then whatever it does not find of the others'."""
        videos = {record.path: self.infos[record.path] for record in records}
        if processes.process_count() > 1:
            model.front_end.prepare(videos, slice(processes.rank(), None, processes.process_count()))
            processes.wait_for_all()
        model.front_end.prepare(videos)


def read_data(config: Mapping[str, Any]) -> CheckedData:
    """Every error is named at once, before any training."""
    task, reader = task_of(config.get("model", {})), config["model"].get("reader", "pyav")
    source = construct(DataSource, config.get("data", {}), "data")
    annotations = source.read(with_trimmed=True)
    task.require_fit(annotations, source)
    multi_label = task.multi_label or task.is_multi_label(annotations)
    task = task_named(task.name, multi_label)
    paths = [record.path for record in annotations.records]
    versions, found = {path: file_version(path) for path in paths}, survey(paths, reader)
    selected = task.select(annotations)
    noted = replace(annotations, notes=selected.notes)
    _report(annotation_problems(noted) + video_problems(annotations, found), source)
    annotations = selected
    task.require_classes(annotations.class_names, source)
    infos = {path: info for path, info in zip(paths, found) if isinstance(info, VideoInfo)}
    seen = _seen_by_ancestors(config)
    splitter = Splitter(source, annotations, infos, reader, seen)
    return CheckedData(source, annotations.class_names, infos, versions, seen, splitter, multi_label)


def _seen_by_ancestors(config: Mapping[str, Any]) -> Seen:
    marks = list(read_card(config["load_from"]).trained_on) if config.get("load_from") else []
    for _, section in sections_in([config["model"], config.get("stages")]):
        if section.get("pretrained"):
            with suppress(WeightsError):  # other projects' weights do not say what they have seen
                marks += read_card(section["pretrained"]).trained_on
    return Seen(marks)


def _report(problems: list[Problem], source: object) -> None:
    if errors := [problem.message for problem in problems if problem.is_error]:
        raise DataError(f"{source} has {len(errors)} faults to mend:{one_per_line(errors)}")
    by_kind = defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem.message)
    for kind, messages in by_kind.items():
        limit = len(messages) if kind == "note" else _LISTED_WARNINGS
        for message in messages[:limit]:
            logger.warning("%s", message)
        if len(messages) > limit:
            logger.warning("There are %d more like that. `vidtoolbox check` lists them.", len(messages) - limit)
