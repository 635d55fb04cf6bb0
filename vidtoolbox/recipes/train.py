"""`vidtoolbox.train`: split the data, choose what the config leaves open, and train."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from mmengine.config import Config

from vidtoolbox.config import with_settings
from vidtoolbox.engine import checkpoints
from vidtoolbox.engine.fit import Run, fit
from vidtoolbox.engine.preparation import read_data
from vidtoolbox.engine.run_folder import SPLIT
from vidtoolbox.evaluation.typed import Metrics
from vidtoolbox.recipes.choices import Choices
from vidtoolbox.recipes.from_data import announce, chosen_from_data, inherited_threshold
from vidtoolbox.recipes.open_settings import Recipe
from vidtoolbox.recipes.setting_up import Data, plain_config, running
from vidtoolbox.recipes.trial import run_trial
from vidtoolbox.recipes.tuning import needs_folds, untuned
from vidtoolbox.runtime import processes
from vidtoolbox.runtime.device import choose_device

logger = logging.getLogger(__name__)


def train(
    config: str | Path | Config,
    data: Data = None,
    work_dir: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Metrics:
    """Train, leave `model.safetensors` and `metrics.json` in the work folder, and return the metrics."""
    given, target = plain_config(config, data, work_dir, options), choose_device(device)
    with running(given, target, resume, overwrite) as folder:
        checked = read_data(given)
        earlier_split = json.loads((folder.path / SPLIT).read_bytes()) if folder.owns(SPLIT) else None
        run = Run(checked, checked.split(earlier_split), folder, target, resume)
        digest = checkpoints.data_digest(checked.class_names, run.split.train)
        choices = processes.from_first_process(lambda: Choices.saved_in(folder)) or _choose(given, run, digest)
        checkpoints.require_same_run({"data": choices.data or digest}, {"data": digest})
        processes.from_first_process(lambda: choices.save(folder))
        estimated = {"cross_validation": choices.cross_validation} if choices.cross_validation else {}
        values = fit(choices.applied_to(given), run, choices.operating_points, estimated)
        processes.from_first_process(lambda: folder.remove(*folder.inner_names("folds")))
        return cast(Metrics, values)


def _choose(given: Mapping[str, Any], run: Run, digest: str) -> Choices:
    config = chosen_from_data(given, run)
    count = Recipe.of(given).fold_count(sum(len(record.labels) for record in run.split.train))
    plain = with_settings(config, untuned(config))
    if not (count and needs_folds(config)):
        return Choices.of(plain, data=digest)
    splits = processes.from_first_process(lambda: run.data.splitter.folds(run.split.train, 3 if count == 1 else count))
    splits = [split for split in splits if any(record.labels for record in split.scored)][:1] if count == 1 else splits
    if not splits:
        inherited = inherited_threshold(config)
        fate = "those of load_from are kept" if inherited else "streams count equally, and no threshold is set"
        logger.warning("There are too few new videos to choose settings by cross-validation, so %s.", fate)
        return Choices.of(with_settings(plain, inherited), data=digest)
    logger.info("Cross-validation in %d folds comes before the final run.", len(splits))
    trial = run_trial(config, run, splits, runs_after=1)
    announce(trial.settings)
    return Choices.of(
        with_settings(config, trial.settings),
        data=digest,
        operating_points=trial.operating_points,
        cross_validation=trial.estimate,
    )
