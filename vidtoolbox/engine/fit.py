"""One training run, from a config and a split to a model file and its scores."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from torch.utils.data import DataLoader

from vidtoolbox.config import apply_options
from vidtoolbox.data import UNLABELLED, Sampler, TrainingSet
from vidtoolbox.engine import checkpoints
from vidtoolbox.engine.loader import BatchPlan, LoaderSettings, build_loader
from vidtoolbox.engine.loops import NonFiniteLoss, Schedule
from vidtoolbox.engine.preparation import CheckedData
from vidtoolbox.engine.run_folder import LOG, METRICS, MODEL, SPLIT, RunFolder
from vidtoolbox.engine.runner import VideoRunner
from vidtoolbox.engine.starting_weights import start_from_model, start_from_stages
from vidtoolbox.errors import TrainingError, counted, require, some
from vidtoolbox.evaluation import headline
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.inference.scoring import Scorer
from vidtoolbox.models import VideoModel, build_model
from vidtoolbox.models.weights import is_finite, load_exactly
from vidtoolbox.ops.arrays import choose_namespace
from vidtoolbox.registry import DATA_SAMPLERS, DATASETS, MODELS, POST_PROCESSORS, Settings, construct
from vidtoolbox.runtime import processes
from vidtoolbox.runtime.device import place
from vidtoolbox.runtime.files import write_text
from vidtoolbox.splits.splitter import Split
from vidtoolbox.structures import VideoRecord

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a config is trained on, and where."""

    data: CheckedData
    split: Split
    folder: RunFolder
    device: torch.device
    resume: bool = False
    runs_after: int = 0  # of about this length, that the command will go on to; for the estimate of its time
    also_prepared: Sequence[VideoRecord] = ()  # videos that the caller will score the model on

    def inner(self, name: str, split: Split, runs_after: int) -> "Run":
        """A run in a folder below this one's."""
        processes.from_first_process(lambda: self.folder.add(f"{name}/"))
        return replace(self, split=split, folder=self.folder.inner(name), runs_after=runs_after, also_prepared=())


def fit(
    config: Mapping[str, Any],
    run: Run,
    operating_points: Sequence[Sequence[float]] = (),
    further_metrics: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train, leave the model file and the metrics in the run's folder, and return the metrics."""
    cfg, split = Config(dict(config)), run.split
    _derive_settings(cfg, run)
    require("optim_wrapper" in cfg, "The config has no optim_wrapper.")
    schedule = construct(Schedule, cfg.get("train_cfg", {}), "train_cfg")
    _check_plateau(cfg, split, schedule)
    torch.manual_seed(cfg.randomness.seed)
    model = build_model(cfg.model, run.data.class_names)
    choose_namespace(model.arrays, run.device)
    seen = run.data.seen.plus([*split.train, *split.held_back])
    metrics = model.task.build_metrics(cfg.get("val_evaluator"))
    scorer = Scorer(model.task, metrics, model.class_names, model.min_score, seen)

    identity = checkpoints.run_identity(cfg.to_dict(), run.data.class_names, split.train)
    checkpoint = _set_first_weights(cfg, model, run, identity)
    run.data.prepare(place(model, run.device), [*split.train, *split.held_back, *split.scored, *run.also_prepared])
    model.front_end.fit(split.train, run.data.infos, model.class_names)
    loader = _loader(cfg, model, run)
    processes.from_first_process(lambda: _write_records(cfg, run))
    watched = ("held-back", split.held_back) if split.held_back else (split.scored_name, split.scored)
    runner = VideoRunner(cfg, run.folder, model, loader, schedule, watched, scorer, identity)
    runner.runs_after = run.runs_after
    logger.info(
        "Training %s on %s (classes: %d) for %d iterations, on %s.",
        *(type(model).__name__, counted(len(split.train), "video"), len(model.class_names)),
        *(runner.max_iters, run.device),
    )
    values = None
    try:
        card = {"trained_on": seen.marks, "operating_points": [list(point) for point in operating_points]}
        _train_and_save(runner, checkpoint, cfg, card)
        values = _final_scores(runner, split) | dict(further_metrics or {})
    finally:
        runner.finish(values)
    processes.from_first_process(lambda: run.folder.write_json(METRICS, values))
    return values


def _derive_settings(cfg: Config, run: Run) -> None:
    """Write into the config what the decoder and the post-processors take from the training videos."""
    parts = [(POST_PROCESSORS, step) for step in cfg.model.get("post_processors") or ()]
    for registry, part in [*parts, (MODELS, cfg.model.get("decoder") or {})]:
        kind = registry.find(part["type"]) if "type" in part else None
        if kind is not None and hasattr(kind, "derive"):
            for key, value in kind.derive(run.split.train, run.data.class_names).items():
                part.setdefault(key, value)


def _check_plateau(cfg: Config, split: Split, schedule: Schedule) -> None:
    given = cfg.get("param_scheduler") or []
    schedulers = [given] if isinstance(given, Mapping) else given
    others = [scheduler for scheduler in schedulers if "Plateau" not in scheduler.get("type", "")]
    if len(others) < len(schedulers):
        require(schedule.val_interval, "A plateau schedule needs train_cfg.val_interval.")
        if not split.held_back:
            logger.warning("No training videos are held back (data.holdout_share), so the plateau schedule is off.")
            cfg.param_scheduler = others


def _set_first_weights(cfg: Config, model: VideoModel, run: Run, identity: Mapping[str, str]) -> dict[str, Any] | None:
    """Returns the checkpoint to go on from, if there is one."""

    def train_stage(name: str, changes: Settings) -> Path:
        earlier = Config({key: value for key, value in cfg.to_dict().items() if key != "stages"})
        apply_options(earlier, changes)
        stage = run.inner(f"stages/{name}", Split(run.split.train, [], []), run.runs_after + 1)
        logger.info("Stage: %s", name)
        fit(earlier.to_dict(), stage)
        return stage.folder.path / MODEL

    checkpoint = checkpoints.latest(run.folder) if run.resume else None
    if checkpoint is not None:
        checkpoints.require_same_run(checkpoint["meta"]["identity"], identity)
        load_exactly(model, checkpoint["state_dict"], "the checkpoint")  # cached features depend on frozen weights
    elif run.resume and run.folder.owns(MODEL):
        raise TrainingError(f"{run.folder.path} holds a finished model and no checkpoint to resume from.")
    elif cfg.get("load_from"):
        start_from_model(model, cfg.load_from)
    elif cfg.get("stages"):
        start_from_stages(model, cfg.stages, train_stage)
    else:
        model.init_weights()
    return checkpoint


def _loader(cfg: Config, model: VideoModel, run: Run) -> DataLoader:
    settings = construct(LoaderSettings, cfg.get("train_dataloader", {}), "train_dataloader")
    samples, sampler = training_samples(model, settings, run.split.train)
    balance_losses(model, sampler)
    plan = BatchPlan(sampler, settings.batch_size, cfg.randomness.seed, processes.rank(), processes.process_count())
    return build_loader(samples, plan, settings, run.device, run.data.versions)


def training_samples(
    model: VideoModel, settings: LoaderSettings, records: Sequence[VideoRecord]
) -> tuple[TrainingSet, Sampler]:
    name, context = model.front_end.dataset(model.decoder.labels)
    context |= {"records": records, "class_names": model.class_names}
    samples = DATASETS.build_as(TrainingSet, {"type": name, **settings.dataset}, **context)
    tags, drawn = {tag for record in records for tag in record.tags or ()}, set(samples.labels.tolist())
    if empty := [name for number, name in enumerate(model.class_names) if number not in drawn and name not in tags]:
        logger.warning("These classes have no training samples, and are skipped: %s.", some(empty, 20))
    return samples, DATA_SAMPLERS.build_as(
        Sampler, settings.sampler, labels=samples.labels, class_names=model.class_names
    )


def balance_losses(model: VideoModel, sampler: Sampler) -> None:
    labelled = sampler.labels != UNLABELLED
    shares = np.bincount(sampler.labels[labelled], sampler.chances()[labelled], len(model.class_names) + 1)
    for head in model.named_heads().values():
        head.balance(torch.from_numpy(shares / shares.sum()).float())


def _write_records(cfg: Config, run: Run) -> None:
    run.folder.require_free(MODEL, METRICS, LOG)
    run.folder.write_json(SPLIT, run.split.names())
    with run.folder.writing(run.folder.config_name()) as path:
        write_text(path, cfg.pretty_text)
    run.folder.add(LOG)


def _train_and_save(runner: VideoRunner, checkpoint: dict[str, Any] | None, cfg: Config, card: dict[str, Any]) -> None:
    def save() -> None:
        with runner.folder.writing(MODEL) as path:
            save_model(path, runner.network, cfg.to_dict(), history=runner.history, **card)

    try:
        runner.train(checkpoint)
        if not is_finite(runner.network):
            raise NonFiniteLoss("The last step left weights that are not numbers. Lower optim_wrapper.optimizer.lr.")
    except NonFiniteLoss as error:
        if (good := checkpoints.latest(runner.folder)) is None:
            raise
        load_exactly(runner.network, good["state_dict"], "the checkpoint")
        if runner.rank == 0:
            save()
        raise TrainingError(
            f"{error} {runner.folder.path / MODEL} holds the last good model, from iteration {good['meta']['iter']}."
        ) from None
    if runner.rank == 0:
        save()


def _final_scores(runner: Any, split: Split) -> dict[str, Any]:
    """No weights have been picked on the scored videos."""
    if not split.scored:
        return {}
    values = runner.val_loop.score(split.scored)
    runner.visualizer.add_scalars(headline(values), step=runner.iter)
    return values | {"subset": split.scored_name, "skipped_in_training": sorted(runner.train_loop.damaged)}
