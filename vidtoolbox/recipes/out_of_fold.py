"""A model for each fold, and its predictions on the videos that it was not trained on."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from vidtoolbox.engine.fit import Run, fit
from vidtoolbox.errors import VideoError, counted
from vidtoolbox.evaluation import Comparison
from vidtoolbox.inference.analysis import CutVideo
from vidtoolbox.inference.live_analysis import decides_as_it_goes
from vidtoolbox.inference.pipeline import analyse_videos
from vidtoolbox.inference.predictor import Predictor, load
from vidtoolbox.inference.scoring import Outcome, analyse_shared, results_of
from vidtoolbox.regions import WHOLE
from vidtoolbox.registry import POST_PROCESSORS, Settings
from vidtoolbox.splits.splitter import Split
from vidtoolbox.structures import VideoRecord, VideoResult

logger = logging.getLogger(__name__)


Weights = Mapping[str, float] | None
"""A weight for each stream; None for those that the fold was trained with."""


class Fold:
    """A trained fold, with the `records` that it holds out. Other stream weights are tried without encoding again."""

    def __init__(self, run: Run, records: Sequence[VideoRecord]) -> None:
        self.run, self.records = run, records
        self._outcomes: dict[str, list[Outcome]] = {}
        self._cut: dict[str | Path, CutVideo] = {}

    def outcomes(self, weights: Weights = None, calibration: Settings | None = None) -> list[Outcome]:
        key, paths = json.dumps(weights), [record.path for record in self.records]
        if key not in self._outcomes:
            analyse = partial(self._reweighed, weights) if weights else partial(self._load().analyse_many, region=WHOLE)
            self._outcomes[key] = analyse_shared(analyse, paths)
        if calibration is None:
            return self._outcomes[key]
        step = POST_PROCESSORS.build(calibration)
        return [
            replace(outcome, found=step(outcome.found, outcome.duration))
            if isinstance(outcome, VideoResult)
            else outcome
            for outcome in self._outcomes[key]
        ]

    def _load(self) -> Predictor:
        return load(self.run.folder.path, str(self.run.device))

    @cached_property
    def _model(self) -> Any:
        return self._load().fast_model

    def _reweighed(self, weights: Mapping[str, float], paths: Sequence[str | Path]) -> Iterator[Outcome]:
        self._model.front_end.stream_weights = dict(weights)
        if decides_as_it_goes(self._model):  # whose pieces depend on the moment
            yield from analyse_videos(self._model, paths)
            return
        for path in paths:
            try:
                self._cut[path] = self._cut.get(path) or CutVideo(self._model, path)
                yield self._cut[path].result(self._model)
            except VideoError as error:
                yield error


def train_folds(config: Mapping[str, Any], run: Run, splits: Sequence[Split], runs_after: int) -> list[Fold]:
    """Each in `folds/<number>` of the run's folder. They share features through the cache."""
    folds = []
    for number, split in enumerate(splits, 1):
        logger.info("Fold %d of %d, which holds out %s.", number, len(splits), counted(len(split.scored), "video"))
        unscored = Split(split.train, split.held_back, [])
        inner = run.inner(f"folds/{number}", unscored, runs_after + len(splits) - number)
        fit(config, replace(inner, also_prepared=split.scored))
        folds.append(Fold(inner, split.scored))
    return folds


def pooled(folds: Sequence[Fold], weights: Weights, calibration: Settings | None = None) -> Comparison:
    records = [record for fold in folds for record in fold.records]
    results = [result for fold in folds for result in results_of(fold.outcomes(weights, calibration))]
    return Comparison.of_results(records, folds[0].run.data.class_names, results)
