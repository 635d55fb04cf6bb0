"""MMEngine's Runner, with its faults worked around in this one place."""

import logging
import uuid
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import HOOKS as MMENGINE_HOOKS
from mmengine.runner import Runner
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from vidtoolbox.engine import checkpoints
from vidtoolbox.engine.loops import Schedule, TrainLoop, ValLoop, headline
from vidtoolbox.errors import ConfigError, VidtoolboxError, require, suggest
from vidtoolbox.evaluation import Metric
from vidtoolbox.models import VideoModel, fast
from vidtoolbox.registry import HOOKS, Settings
from vidtoolbox.structures import VideoRecord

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

    def __init__(
        self,
        cfg: Config,
        network: VideoModel,
        loader: DataLoader,
        schedule: Schedule,
        watched: tuple[str, Sequence[VideoRecord]],
        metrics: Sequence[Metric],
        identity: Mapping[str, str],
    ) -> None:
        self.network, self.device, self.identity, self.watched = network, network.device, identity, watched[0]
        self.history: dict[str, list[list[float]]] = {}
        self.accumulation = cfg.optim_wrapper.get("accumulative_counts", 1)
        section = "log_processor, visualizer or hooks"
        try:
            super().__init__(
                model=network,
                work_dir=cfg.work_dir,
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
            self._val_loop = ValLoop(self, watched[1], metrics) if watched[1] else None  # type: ignore[assignment]
            section = "optim_wrapper"
            _check_optimiser_keys(network, cfg.optim_wrapper)
            self.optim_wrapper: Any = self.build_optim_wrapper(cfg.optim_wrapper)
            section = "param_scheduler"
            self.param_schedulers = self.build_param_scheduler(cfg.get("param_scheduler") or [])
        except VidtoolboxError:
            raise
        except (TypeError, KeyError, ValueError, AssertionError, ImportError) as error:
            raise ConfigError(f"The config's {section} cannot be built: {error}") from error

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
        finally:
            for hook in self.hooks:
                getattr(hook, "close", lambda: None)()

    def finish(self, values: dict[str, Any] | None) -> None:
        """Log the final scores, and let go of the log files."""
        if values is not None:
            self.logger.info("Final scores: %s", headline(values))
        self.call_hook("after_run")
        self.visualizer.close()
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
        super().setup_env({})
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
        log = super().build_logger(log_level, str(Path(self.work_dir, "train.log")), **settings)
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
        if self.rank == 0:
            self.cfg.dump(Path(self.work_dir, "config.py"))


def _hook(settings: Settings) -> Any:
    """One of ours or a plugin's, or else the settings of one of MMEngine's."""
    name = settings.get("type", "")
    if name in MMENGINE_HOOKS.module_dict and not HOOKS.get(name):
        return dict(settings)
    hook = HOOKS.build({key: value for key, value in settings.items() if key != "priority"})
    hook.priority = settings.get("priority", hook.priority)
    return hook


def _check_optimiser_keys(network: VideoModel, optim_wrapper: Settings) -> None:
    """MMEngine passes over the settings here that it does not know, and layer names that match nothing."""
    for key in optim_wrapper.get("clip_grad") or {}:
        require(key in ("type", "max_norm", "norm_type", "clip_value"), f"clip_grad has no setting {key!r}.")
    paramwise = optim_wrapper.get("paramwise_cfg") or {}
    known = "custom_keys bias_lr_mult bias_decay_mult norm_decay_mult dwconv_decay_mult flat_decay_mult".split()
    for key in paramwise if "constructor" not in optim_wrapper else ():
        require(key in known, f"paramwise_cfg has no setting {key!r}. {suggest(key, known)}")
    names = [name for name, _ in network.named_parameters()]
    for key, factors in (paramwise.get("custom_keys") or {}).items():
        require(any(key in name for name in names), f"paramwise_cfg names {key!r}, which is in no parameter's name.")
        for factor in factors:
            require(
                factor in ("lr_mult", "decay_mult"),
                f"{key} in paramwise_cfg takes lr_mult and decay_mult, not {factor}.",
            )
