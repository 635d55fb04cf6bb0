"""The training and validation loops."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.runner import BaseLoop
from torch import distributed

from vidtoolbox.engine.batches import on_device
from vidtoolbox.errors import TrainingError, require, require_count, require_share, some
from vidtoolbox.evaluation import headline
from vidtoolbox.inference.pipeline import analyse_videos
from vidtoolbox.inference.scoring import Scorer, analyse_shared
from vidtoolbox.structures import VideoRecord

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    """A config's `train_cfg`. With both limits, training stops at the first."""

    auto_settings: ClassVar[Mapping[str, str]] = {"max_iters": "iterations"}

    max_epochs: int | None = None
    max_iters: int | None = None
    val_interval: int | None = None  # in epochs if `max_epochs` is set, else in iterations; None: only at the end
    max_damaged_share: float = 0.05  # of the training videos, that may turn out damaged and be skipped

    def __post_init__(self) -> None:
        require(self.max_epochs or self.max_iters, "train_cfg needs max_epochs or max_iters.")
        limits = {"max_epochs": self.max_epochs, "max_iters": self.max_iters, "val_interval": self.val_interval}
        require_count(**{name: value for name, value in limits.items() if value is not None})
        require_share(max_damaged_share=self.max_damaged_share)


class TrainLoop(BaseLoop):
    """Counts in iterations, and calls MMEngine's epoch hooks as well. Setting `iter` is all it takes to resume."""

    def __init__(self, runner: Any, dataloader: Any, schedule: Schedule) -> None:
        super().__init__(runner, dataloader)
        self.schedule, self.epoch_length = schedule, len(dataloader)
        by_epochs = schedule.max_epochs and schedule.max_epochs * self.epoch_length
        self.max_iters = min(filter(None, (by_epochs, schedule.max_iters)))
        self.max_epochs = math.ceil(self.max_iters / self.epoch_length)
        self.val_every = (schedule.val_interval or self.max_iters) * (self.epoch_length if by_epochs else 1)
        self.iter = self.epoch = 0
        self.damaged: dict[str, str] = {}
        self.stop_training = False  # hooks set it

    def run(self) -> None:
        self.epoch = self.iter // self.epoch_length
        self.runner.call_hook("before_train")
        while self.iter < self.max_iters and not self.stop_training:
            self._run_epoch()
        self.runner.call_hook("after_train")

    def _run_epoch(self) -> None:
        runner = self.runner
        runner.call_hook("before_train_epoch")
        self.dataloader.batch_sampler.go_to(self.iter)
        runner.model.train()
        for loaded in self.dataloader:
            batch, place = on_device(loaded, runner.device), self.iter % self.epoch_length
            runner.call_hook("before_train_iter", batch_idx=place, data_batch=batch)
            losses = self._step(batch)
            runner.call_hook("after_train_iter", batch_idx=place, data_batch=batch, outputs=losses)
            self.iter += 1
            if place + 1 == self.epoch_length:
                runner.call_hook("after_train_epoch")
                self.epoch += 1
            if runner.val_loop is not None and self.iter % self.val_every == 0 and self.iter < self.max_iters:
                runner.val_loop.run()
                runner.model.train()
            if self.iter >= self.max_iters or self.stop_training:
                return

    def _step(self, batch: dict[str, Any]) -> dict[str, float]:
        runner = self.runner
        self._note_damage(batch["damaged"])
        if runner.any_process("inputs" not in batch):
            return {}
        # Dropout then depends on the step alone, so a resumed run needs no saved random state.
        torch.manual_seed(int(np.random.default_rng([runner.seed, self.iter, runner.rank, 2]).integers(2**63)))
        with runner.optim_wrapper.optim_context(runner.model):
            losses = runner.model(batch["inputs"], batch["labels"])
            total = torch.stack(list(losses.values())).sum()
            values = dict(
                zip(["loss", *(f"loss_{name}" for name in losses)], torch.stack([total, *losses.values()]).tolist())
            )
            if runner.any_process(not math.isfinite(values["loss"])):
                raise NonFiniteLoss(
                    f"The loss became {values['loss']} at iteration {self.iter + 1}. "
                    "Lower optim_wrapper.optimizer.lr, or set optim_wrapper.clip_grad.max_norm."
                )
        runner.optim_wrapper.update_params(total)
        return values

    def _note_damage(self, damaged: dict[str, str]) -> None:
        for name in damaged.keys() - self.damaged.keys():
            logger.warning("Skipped in training: %s", damaged[name])
        self.damaged |= damaged
        videos = len(self.dataloader.dataset.samples.records)
        share = self.schedule.max_damaged_share
        if len(self.damaged) > max(share * videos, share > 0 and videos > 1):
            raise TrainingError(
                f"{len(self.damaged)} of {videos} training videos are damaged or have changed, which is over "
                f"train_cfg.max_damaged_share={share}: {some(self.damaged, 20)}. Replace or remove them."
            )


class NonFiniteLoss(TrainingError):
    """Training has diverged."""


class ValLoop(BaseLoop):
    """Scores whole videos through the same path as `predict`."""

    def __init__(self, runner: Any, records: Sequence[VideoRecord], scorer: Scorer) -> None:
        super().__init__(runner, records)
        self.evaluator = scorer

    def run(self) -> dict[str, Any]:
        self.runner.call_hook("before_val")
        self.runner.call_hook("before_val_epoch")
        values = self.score(self.dataloader)
        self.runner.call_hook("after_val_epoch", metrics=headline(values))
        self.runner.call_hook("after_val")
        return values

    def score(self, records: Sequence[VideoRecord]) -> dict[str, Any]:
        return self.evaluator(records, self.analyse(records))

    def analyse(self, records: Sequence[VideoRecord]) -> list[Any]:
        model = self.runner.network
        if self.runner.distributed:  # each process has BatchNorm statistics of its own; the saved ones are the first's
            for buffer in model.buffers():
                distributed.broadcast(buffer, 0)
        return analyse_shared(partial(analyse_videos, model.for_inference()), [record.path for record in records])
