"""`vidtoolbox.cross_validate`: how well a config does on groups of videos that it was not trained on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from mmengine.config import Config

from vidtoolbox.engine.fit import Run
from vidtoolbox.engine.preparation import read_data
from vidtoolbox.engine.run_folder import METRICS, MODEL
from vidtoolbox.errors import DataError, TrainingError, require, require_choice
from vidtoolbox.evaluation.typed import Metrics
from vidtoolbox.recipes.from_data import chosen_from_data
from vidtoolbox.recipes.setting_up import Data, plain_config, running
from vidtoolbox.recipes.trial import run_trial
from vidtoolbox.runtime import processes
from vidtoolbox.runtime.device import choose_device
from vidtoolbox.splits.splitter import Split

_USUAL_FOLDS, _MOST_GROUPS_LEFT_OUT = 5, 10


def cross_validate(
    config: str | Path | Config,
    data: Data = None,
    work_dir: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    folds: int | str | None = None,
    subset: str = "train",
) -> Metrics:
    """The out-of-fold metrics of the training part, or with `subset="all"` of all videos.

    `folds` is a number, or "groups" to leave one group out at a time. By default that is done for up to ten stated
    groups, and there are five folds otherwise.
    """
    require(
        folds in (None, "groups") or (isinstance(folds, int) and folds > 1),
        f"folds is 2 or more, or groups, not {folds}.",
    )
    require_choice("subset", subset, ("train", "all"))
    given, target = plain_config(config, data, work_dir, options, "-cross-validation"), choose_device(device)
    with running(given, target, resume, overwrite) as folder:
        if folder.owns(MODEL):
            raise TrainingError(
                f"{folder.path} holds a trained model, not a cross-validation. Choose another --work-dir."
            )
        checked = read_data(given)
        splitter = checked.splitter
        records = [record for record in splitter.records if subset == "all" or record.subset in (None, "train")]
        stated = {splitter.stated[record.name] for record in records} if splitter.stated else set()
        if folds is None:
            folds = "groups" if 1 < len(stated) <= _MOST_GROUPS_LEFT_OUT and "" not in stated else _USUAL_FOLDS
        count = folds if isinstance(folds, int) else 5 * len(records)  # a long video may be cut in five
        splits = processes.from_first_process(lambda: splitter.folds(records, count))
        if not splits:
            raise DataError(
                f"{checked.source} has too little to cross-validate: it takes two groups of labelled videos that the "
                "model's ancestors have not seen, or one video with several actions."
            )
        run = Run(checked, Split(records, [], []), folder, target, resume)
        values = run_trial(chosen_from_data(given, run), run, splits, runs_after=0).estimate
        processes.from_first_process(lambda: folder.write_json(METRICS, values))
        return cast(Metrics, values)
