"""MMEngine's Runner, with its faults worked around in this one place."""

import logging
import re
import time
import uuid
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.optim.optimizer import default_constructor
from mmengine.registry import HOOKS as MMENGINE_HOOKS
from mmengine.runner import Runner
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from vidtoolbox.config import sections_in
from vidtoolbox.engine import checkpoints
from vidtoolbox.engine.loops import Schedule, TrainLoop, ValLoop
from vidtoolbox.engine.optimiser_checks import check_optimiser_settings
from vidtoolbox.engine.run_folder import LOG, RunFolder
from vidtoolbox.errors import ConfigError, require, suggest
from vidtoolbox.evaluation import headline
from vidtoolbox.inference.scoring import Scorer
from vidtoolbox.models import VideoModel, fast
from vidtoolbox.registry import HOOKS, Settings
from vidtoolbox.runtime import processes
from vidtoolbox.structures import VideoRecord

# It looks for mmcv's compiled operators, which mmcv-lite lacks, by a function that Python 3.14 has removed.
default_constructor.mmcv_full_available = lambda: False

_DEFAULT_HOOKS: dict[str, dict[str, Any]] = {
    "runtime_info": {"type": "RuntimeInfoHook"},
    "timer": {"type": "IterTimerHook"},
    "logger": {"type": "LoggerHook", "interval": 10},
    "param_scheduler": {"type": "ParamSchedulerHook"},
    "checkpoint": {"type": "CheckpointHook"},
    "history": {"type": "HistoryHook"},
    "progress": {"type": "ProgressHook"},
}


class VideoRunner(Runner):
    """Is handed built parts, so MMEngine's global default scope plays no role."""

    runs_after = 0
    """How many runs of about this length the command will go on to, for the estimate of its time."""

    final_weights: Mapping[str, torch.Tensor] | None = None
    """Where a hook sets these, they take the place of the last weights."""

    def __init__(
        self,
        cfg: Config,
        folder: RunFolder,
        network: VideoModel,
        loader: DataLoader,
        schedule: Schedule,
        watched: tuple[str, Sequence[VideoRecord]],
        scorer: Scorer,
        identity: Mapping[str, str],
    ) -> None:
        self.network, self.device, self.identity, self.watched = network, network.device, identity, watched[0]
        self.folder = folder
        self.history: dict[str, list[list[float]]] = {}
        self.accumulation = cfg.optim_wrapper.get("accumulative_counts", 1)
        sections = ["log_processor", "visualizer", "default_hooks", "custom_hooks"]
        try:
            super().__init__(
                model=network,
                work_dir=str(folder.path),
                default_hooks=cfg.get("default_hooks"),
                custom_hooks=[_hook(settings) for settings in cfg.get("custom_hooks") or []],
                log_processor={"by_epoch": False, **cfg.get("log_processor", {})},
                visualizer=cfg.get("visualizer") and {"type": "Visualizer", **cfg.visualizer},
                default_scope=None,  # type: ignore[arg-type]
                randomness=cfg.randomness,
                experiment_name=uuid.uuid4().hex[:8],  # MMEngine keeps loggers by name, for the life of the process
                cfg=cfg,
            )
            self._train_loop = TrainLoop(self, loader, schedule)  # type: ignore[assignment]
            self._val_loop = ValLoop(self, watched[1], scorer) if watched[1] else None  # type: ignore[assignment]
            sections = ["optim_wrapper"]
            check_optimiser_settings(network, cfg.optim_wrapper)
            self.optim_wrapper: Any = self.build_optim_wrapper(cfg.optim_wrapper)
            sections = ["param_scheduler"]
            self.param_schedulers = self.build_param_scheduler(cfg.get("param_scheduler") or [])
        except (TypeError, KeyError, ValueError, AssertionError, ImportError) as error:
            if not _is_about_settings(error, [cfg.get(name) for name in sections]):
                raise
            raise ConfigError(f"The config's {' or '.join(sections)} cannot be built: {error}") from error

    def train(self, checkpoint: dict[str, Any] | None = None) -> None:  # type: ignore[override]
        """Train the weights as they are, or go on from a checkpoint."""
        self._resume = checkpoint is not None
        # With accumulated gradients, the schedule does step before the optimiser.
        warnings.filterwarnings("ignore", "Detected call of `scheduler.step", module="mmengine")
        try:
            self.call_hook("before_run")
            if checkpoint is not None:
                checkpoints.restore(self, checkpoint)
            self.optim_wrapper.initialize_count_status(self.model, self.iter, self.max_iters)
            self.train_loop.run()
            if self.final_weights is not None:
                self.network.load_state_dict(self.final_weights)
        finally:
            for hook in self.hooks:
                getattr(hook, "close", lambda: None)()

    def finish(self, values: dict[str, Any] | None) -> None:
        """Log the final scores, and let go of the log files."""
        if values is not None:
            self.logger.info("Final scores: %s", headline(values))
        self.call_hook("after_run")
        self.visualizer.close()
        for file in Path(self.log_dir).rglob("*") if self.rank == 0 else ():  # in a folder named after the time
            if file.is_file():
                self.folder.add(file.relative_to(self.work_dir).as_posix())
        for handler in list(self.logger.handlers):
            logging.getLogger("vidtoolbox").removeHandler(handler)
            handler.close()

    def any_process(self, flag: bool) -> bool:
        """Whether the flag is set here or in another process, so that all act alike."""
        if not self.distributed:
            return flag
        shared = torch.tensor(int(flag), device=self.device)
        distributed.all_reduce(shared)
        return bool(shared)

    def setup_env(self, env_cfg: dict) -> None:
        """MMEngine's own would force a start method, and one OpenCV thread, on the caller's whole process."""
        self._rank, self._world_size = processes.rank(), processes.process_count()
        self._timestamp = processes.from_first_process(lambda: time.strftime("%Y%m%d_%H%M%S"))
        self._distributed = self.world_size > 1  # the process group was made by us, for CPUs too

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        model = fast.for_training(model)
        if not self.distributed:
            return model
        devices = [self.device] if self.device.type == "cuda" else None
        return DistributedDataParallel(model, devices, broadcast_buffers=False, find_unused_parameters=True)

    def register_default_hooks(self, hooks: Any = None) -> None:
        for name, given in {**dict.fromkeys(_DEFAULT_HOOKS, {}), **(hooks or {})}.items():  # noqa: RUF024
            is_known = name in _DEFAULT_HOOKS or given is None or "type" in given
            require(is_known, f"default_hooks has no {name!r}. {suggest(name, _DEFAULT_HOOKS)}")
            if given is not None:
                usual = _DEFAULT_HOOKS.get(name, {})
                self.register_hook(
                    _hook({**usual, **given} if given.get("type") in (None, usual.get("type")) else given)
                )

    def build_logger(self, log_level: int | str = "INFO", log_file: str | None = None, **settings: Any) -> MMLogger:
        """MMEngine's messages and ours go to the log file. The terminal gets only ours."""
        log = super().build_logger(log_level, str(self.folder.path / LOG), **settings)
        for handler in list(log.handlers):
            if isinstance(handler, logging.FileHandler):
                logging.getLogger("vidtoolbox").addHandler(handler)
            else:
                log.removeHandler(handler)
        log.addHandler(logging.NullHandler())
        return log

    def _log_env(self, env_cfg: dict) -> None:
        # MMEngine's own needs distutils, which Python no longer has.
        self.logger.info("torch %s on %s with %d threads", torch.__version__, self.device, torch.get_num_threads())

    def dump_config(self) -> None:
        """`fit` has written it, under a name that replaces nobody's file."""


def _hook(settings: Settings) -> Any:
    """One of ours or a plugin's, or else the settings of one of MMEngine's."""
    name = settings.get("type", "")
    if name in MMENGINE_HOOKS.module_dict and not HOOKS.get(name):
        return dict(settings)
    hook = HOOKS.build({key: value for key, value in settings.items() if key != "priority"})
    hook.priority = settings.get("priority", hook.priority)
    return hook


def _is_about_settings(error: Exception, settings: Any) -> bool:
    """Whether a library's error names one of the user's keys or values, or a missing setting or optional package."""
    words = {str(word) for _, section in sections_in(settings) for entry in section.items() for word in entry}
    is_named = any(re.search(rf"(?<![\w.]){re.escape(word)}(?!\w)", str(error)) for word in words)
    return is_named or re.search(r"missing \d+ required|pip install", str(error)) is not None
