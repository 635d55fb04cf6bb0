"""Hooks that change what training gives: mixup, weight averaging, keeping the best weights and stopping early."""

import logging
from typing import Any

import numpy as np
from mmengine import hooks
from torch import Tensor

from vidtoolbox.errors import require, require_choice, require_count, suggest
from vidtoolbox.evaluation import headline
from vidtoolbox.registry import HOOKS

logger = logging.getLogger(__name__)


@HOOKS.register_module()
class MixupHook(hooks.Hook):
    """Blends each clip with another of its batch, and their losses alike. The share follows Beta(alpha, alpha)."""

    def __init__(self, alpha: float = 0.2) -> None:
        require(alpha > 0, f"alpha must be positive, not {alpha}.")
        self.alpha = alpha

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if "inputs" not in data_batch:  # every video of it was damaged
            return
        clips, labels = data_batch["inputs"], data_batch["labels"]
        require(isinstance(clips, Tensor), "MixupHook blends clips of frames, and this model trains on streams.")
        share = float(np.random.default_rng([runner.seed, runner.iter, runner.rank, 3]).beta(self.alpha, self.alpha))
        data_batch["inputs"] = clips.roll(1, 0).float().lerp_(clips.float(), share)
        data_batch["labels"] = [(share, labels), (1 - share, {name: own.roll(1, 0) for name, own in labels.items()})]


@HOOKS.register_module()
class EMAHook(hooks.EMAHook):
    """MMEngine's moving average of the weights, which here also becomes the model that is saved and scored.

    `momentum` is the share of each step's weights, so the average spans about 1 / `momentum` steps.
    """

    def __init__(self, momentum: float = 0.01, interval: int = 1, update_buffers: bool = True, **settings: Any) -> None:
        super().__init__(momentum=momentum, interval=interval, update_buffers=update_buffers, **settings)

    def after_train(self, runner: Any) -> None:
        self._swap_ema_parameters()


def _can_steer(runner: Any, hook: hooks.Hook) -> bool:
    """Choosing weights on the scored videos would flatter the score."""
    name = type(hook).__name__
    if runner.val_loop is None:
        logger.warning("No videos are held back in this run, so %s does nothing.", name)
        return False
    require(
        runner.watched == "held-back",
        f"{name} must not choose on the {runner.watched} videos, which are scored. Hold some training videos back for "
        "it: --cfg-options data.holdout_share=0.2.",
    )
    require(runner.train_loop.schedule.val_interval, f"{name} needs train_cfg.val_interval.")
    return True


@HOOKS.register_module()
class BestWeightsHook(hooks.Hook):
    """Ends with the weights that did best on the held-back videos, and stops after `patience` validations with no gain.

    `monitor` names the score, which is the task's main one by default. By `rule`, "greater" or "less" is better.
    """

    priority = "HIGH"  # while an EMAHook still has its average in the network

    def __init__(self, monitor: str | None = None, rule: str = "greater", patience: int | None = None) -> None:
        require_choice("rule", rule, ("greater", "less"))
        require_count(patience=1 if patience is None else patience)
        self.monitor, self.sign, self.patience = monitor, 1 if rule == "greater" else -1, patience
        self._best: dict[str, Any] = {}

    def before_train(self, runner: Any) -> None:
        self._is_on = _can_steer(runner, self)
        self.monitor = self.monitor or runner.network.task.main_score
        runner.train_loop.stop_training = self._has_run_out()  # a run that has stopped early may be resumed

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        scores = headline(metrics or {})
        require(self.monitor in scores, f"There is no score {self.monitor!r}. {suggest(str(self.monitor), scores)}")
        value = scores[str(self.monitor)]
        if not self._best or self.sign * value > self.sign * self._best["value"]:
            weights = {key: own.detach().cpu().clone() for key, own in runner.network.state_dict().items()}
            self._best = {"value": value, "iter": runner.iter, "weights": weights, "misses": 0}
            return
        self._best["misses"] += 1
        if self._has_run_out() and runner.iter < runner.max_iters:
            logger.info("Stopping early at iteration %d: %d validations brought no gain.", runner.iter, self.patience)
            runner.train_loop.stop_training = True

    def after_train(self, runner: Any) -> None:
        if not self._is_on:
            return
        if not runner.train_loop.stop_training:
            runner.val_loop.run()  # the last weights have not been tried yet
        runner.final_weights = self._best["weights"]
        logger.info(
            "Keeping the weights of iteration %d, whose %s on the held-back videos was %.3f.",
            *(self._best["iter"], self.monitor, self._best["value"]),
        )

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = self._best

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        self._best = checkpoint.get("best", {})

    def _has_run_out(self) -> bool:
        return self.patience is not None and self._best.get("misses", 0) >= self.patience


@HOOKS.register_module()
class EarlyStoppingHook(hooks.EarlyStoppingHook):
    """MMEngine's, on held-back videos alone. It keeps the last weights."""

    def before_train(self, runner: Any) -> None:
        _can_steer(runner, self)

    def after_train(self, runner: Any) -> None:
        if runner.iter < runner.max_iters:
            logger.info("Stopped early, at iteration %d of %d.", runner.iter, runner.max_iters)
