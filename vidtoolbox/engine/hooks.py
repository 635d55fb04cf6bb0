"""Our hooks: checkpoints, history and progress."""

import logging
import signal
import threading
import time
from datetime import timedelta
from statistics import fmean
from typing import Any

from mmengine.hooks import Hook

from vidtoolbox.engine import checkpoints, training_aids  # noqa: F401
from vidtoolbox.errors import require_count
from vidtoolbox.registry import HOOKS
from vidtoolbox.runtime import processes
from vidtoolbox.runtime.progress import Progress

logger = logging.getLogger(__name__)

_TIMED_STEPS = 10


@HOOKS.register_module()
class CheckpointHook(Hook):
    """Saves every `minutes`, or every `interval` iterations, at the end, and on Ctrl-C or SIGTERM."""

    priority = "VERY_HIGH"  # before other hooks touch the step that a resumed run will repeat

    def __init__(self, minutes: float = 5.0, interval: int | None = None, max_keep_ckpts: int = 2) -> None:
        require_count(max_keep_ckpts=max_keep_ckpts, interval=interval or 1)
        self.seconds, self.interval, self.keep = minutes * 60, interval, max_keep_ckpts
        self._handlers: dict[signal.Signals, Any] = {}
        self._stop = False

    def before_train(self, runner: Any) -> None:
        self._saved_at, self._saved_iter = time.monotonic(), runner.iter
        if threading.current_thread() is threading.main_thread():
            self._handlers = {kind: signal.signal(kind, self._ask_to_stop) for kind in (signal.SIGINT, signal.SIGTERM)}

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if runner.iter % runner.accumulation:  # half-summed gradients are not saved
            return
        stop = runner.any_process(self._stop)
        by_count = self.interval is not None and runner.iter - self._saved_iter >= self.interval
        if stop or by_count or time.monotonic() - self._saved_at >= self.seconds:
            self._save(runner)
        if stop:
            logger.warning(
                "Stopped at iteration %d. To go on, repeat the command with --resume (in place of --overwrite).",
                runner.iter,
            )
            raise KeyboardInterrupt

    def after_train(self, runner: Any) -> None:
        self._save(runner)
        self.close()

    def close(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _ask_to_stop(self, kind: int, _frame: Any) -> None:
        if self._stop and kind == signal.SIGINT and processes.process_count() == 1:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait; torchrun repeats the first by itself
        self._stop = True

    def _save(self, runner: Any) -> None:
        if runner.rank == 0 and runner.iter > self._saved_iter:
            checkpoints.save(runner, self.keep)
        self._saved_at, self._saved_iter = time.monotonic(), runner.iter


@HOOKS.register_module()
class HistoryHook(Hook):
    """Keeps about `points` means of each loss, and every validation, for the model file and so for the report."""

    def __init__(self, points: int = 100) -> None:
        require_count(points=points)
        self.points = points
        self._recent: list[dict[str, float]] = []

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self._recent += [outputs] if outputs else []
        if self._recent and (runner.iter + 1) % max(runner.max_iters // self.points, 1) == 0:
            names = list(self._recent[0]) if len(self._recent[0]) > 2 else ["loss"]  # one head's loss is the total
            self._add(runner, runner.iter + 1, {name: fmean(losses[name] for losses in self._recent) for name in names})
            self._recent = []

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        self._add(runner, runner.iter, metrics or {})

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = runner.history

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        runner.history = checkpoint.get("history", {})

    @staticmethod
    def _add(runner: Any, iteration: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            runner.history.setdefault(name, []).append([iteration, round(value, 4)])


@HOOKS.register_module()
class ProgressHook(Hook):
    """Shows the step, the loss, the time left and each validation."""

    priority = "LOW"

    def before_train(self, runner: Any) -> None:
        self._progress = Progress("Training", runner.max_iters, runner.iter)
        self._loss: float | None = None
        self._estimate_at, self._timed_from = runner.iter + 2 * _TIMED_STEPS, 0.0

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        if runner.iter + _TIMED_STEPS == self._estimate_at:  # the first steps are slower than the rest
            self._timed_from = time.monotonic()
        elif runner.iter == self._estimate_at:
            steps = runner.max_iters * (1 + runner.runs_after) - runner.iter
            left = timedelta(seconds=round((time.monotonic() - self._timed_from) / _TIMED_STEPS * steps))
            included = ", with the runs after this" if runner.runs_after else ""
            logger.info("Training will take about %s more%s.", left, included)
        if outputs:
            self._loss = outputs["loss"] if self._loss is None else 0.9 * self._loss + 0.1 * outputs["loss"]
            self._progress.update(runner.iter + 1, f"epoch {runner.epoch + 1}, loss {self._loss:.3f}")

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        shown = ", ".join(f"{name} {value:.3f}" for name, value in (metrics or {}).items())
        logger.info("Iteration %d, on %d %s videos: %s", runner.iter, len(runner.val_dataloader), runner.watched, shown)

    def after_train(self, runner: Any) -> None:
        self.close()

    def close(self) -> None:
        if hasattr(self, "_progress"):
            self._progress.close()
