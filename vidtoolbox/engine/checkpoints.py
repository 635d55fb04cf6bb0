"""Checkpoints: tensors and plain data only, written atomically, and resumed only by the run that wrote them."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from vidtoolbox.config import load_config
from vidtoolbox.engine.run_folder import CONFIG, RunFolder
from vidtoolbox.errors import TrainingError, WeightsError, some
from vidtoolbox.inference.card import from_format_1
from vidtoolbox.models.weights import is_finite, read_checkpoint
from vidtoolbox.regions import region_of
from vidtoolbox.runtime import processes
from vidtoolbox.runtime.files import replacing
from vidtoolbox.splits.seen import name_and_size_mark
from vidtoolbox.structures import VideoRecord

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2

_AFTER_THE_NETWORK = ("post_processors", "calibration", "min_score")  # these may change in mid-run


def save(runner: Any, keep: int) -> None:
    if not is_finite(runner.network):
        return  # never in the place of a good one
    checkpoint = {
        "format_version": FORMAT_VERSION,
        "meta": {"iter": runner.iter, "epoch": runner.epoch, "identity": runner.identity},
        "state_dict": runner.network.state_dict(),
        "optimizer": runner.optim_wrapper.state_dict(),
        "param_schedulers": [scheduler.state_dict() for scheduler in runner.param_schedulers],
    }
    runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
    name = f"checkpoints/iter_{runner.iter:09}.pth"
    path = runner.folder.path / name
    runner.folder.require_free(name)
    try:
        with replacing(runner.folder.add(name)) as scratch, scratch.open("wb") as file:
            torch.save(_plain(checkpoint), file)
            file.flush()
            os.fsync(file.fileno())
    except (OSError, RuntimeError) as error:
        raise TrainingError(
            f"The checkpoint {path} could not be written ({error}). Is the disk full? Earlier ones are intact: "
            "make room, and add --resume."
        ) from error
    older = [other for other in runner.folder.checkpoints() if other < path]
    runner.folder.remove(*(f"checkpoints/{stale.name}" for stale in older[keep - 1 :]))
    for unfinished in path.parent.glob(f".{'[0-9a-f]' * 32}.partial"):  # from a write that was killed
        unfinished.unlink()


def latest(folder: RunFolder) -> dict[str, Any] | None:
    """The newest checkpoint that can be read, in the present format, or None if there are none."""
    paths = folder.checkpoints()
    for path in paths:
        try:
            checkpoint = read_checkpoint(path)
            if not isinstance(checkpoint, dict) or checkpoint.get("format_version") not in (1, FORMAT_VERSION):
                raise WeightsError(f"{path} is not a checkpoint that this vidtoolbox can resume.")
        except WeightsError as error:
            if path == paths[-1]:
                raise
            logger.warning("%s Trying the one before it.", error)
            continue
        if checkpoint["format_version"] == 1:  # its digest covers settings that no longer count, and lacks a new one
            checkpoint["meta"]["identity"]["model"] = _model_digest(format_1_config(folder)["model"])
        return checkpoint
    return None


def format_1_config(folder: RunFolder) -> dict[str, Any]:
    config = load_config(folder.path / CONFIG).to_dict()
    return {**config, "model": from_format_1(config["model"])}


def run_identity(config: Mapping[str, Any], class_names: Sequence[str], train: Sequence[VideoRecord]) -> dict[str, str]:
    """Digests of all that a resumed run must share with the stopped one."""
    loader = {k: v for k, v in config.get("train_dataloader", {}).items() if k not in ("num_workers", "start_method")}
    return {
        "model": _model_digest(config["model"]),
        **{name: _digest(config.get(name)) for name in ("optim_wrapper", "param_scheduler", "randomness")},
        "data": data_digest(class_names, train),
        "train_dataloader": _digest(loader),
        "the number of processes": _digest(processes.process_count()),
    }


def data_digest(class_names: Sequence[str], train: Sequence[VideoRecord]) -> str:
    videos = [(name_and_size_mark(r), r.label, [(a.label, a.start, a.end) for a in r.actions]) for r in train]
    further = [(r.name, r.tags, r.unknown, region_of(r.path)) for r in train]
    return _digest([class_names, videos, *(entry for entry in further if any(entry[1:]))])  # as in format 1, if none


def _model_digest(model: Mapping[str, Any]) -> str:
    return _digest({key: value for key, value in model.items() if key not in _AFTER_THE_NETWORK})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def require_same_run(stopped: Mapping[str, str], identity: Mapping[str, str]) -> None:
    if changed := [name for name in identity if stopped.get(name) != identity[name]]:
        raise TrainingError(
            f"This run cannot be resumed, because these differ from the run that was stopped: {some(changed, 10)}. "
            "Repeat its command with --resume, or start a new run in another --work-dir."
        )


def restore(runner: Any, checkpoint: dict[str, Any]) -> None:
    runner.call_hook("after_load_checkpoint", checkpoint=checkpoint)
    runner.network.load_state_dict(checkpoint["state_dict"])  # hooks such as EMAHook exchange the weights
    runner.optim_wrapper.load_state_dict(checkpoint["optimizer"])
    for scheduler, state in zip(runner.param_schedulers, checkpoint["param_schedulers"]):
        scheduler.load_state_dict(state)
    runner.train_loop.iter = checkpoint["meta"]["iter"]
    logger.info("Resuming from iteration %d.", runner.iter)


def _plain(value: Any) -> Any:
    """Without the config and NumPy types that a safe load would refuse."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_plain(item) for item in value)
    return value.item() if type(value).__module__ == "numpy" else value
