"""Which of a recipe's streams a run can afford. It follows from the data and the kind of device alone."""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import torch

from vidtoolbox.config import AUTO, sections_in, setting_at
from vidtoolbox.engine.fit import Run
from vidtoolbox.errors import WeightsError
from vidtoolbox.models.backbones import WeightsUnavailableError
from vidtoolbox.recipes.open_settings import Recipe
from vidtoolbox.recipes.stream_weights import is_probe
from vidtoolbox.registry import MODELS, parameters
from vidtoolbox.runtime.downloads import is_hub_name
from vidtoolbox.runtime.precision import frozen_dtype
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video.feature_reader import FeatureInfo

logger = logging.getLogger(__name__)

Config = Mapping[str, Any]

_SPEED_UP = {"float32": 1.0, "bfloat16": 4.0, "gpu": 100.0}
_INTERVALS = (1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0)  # seconds between clips
# What extraction may take, in seconds of one core: about 20 minutes of two for half an hour of video, and always 11.
_BUDGET_A_SECOND, _LEAST_BUDGET = 1.35, 1320


def affordable_probes(config: Config, run: Run) -> dict[str, Any]:
    """Removes the probes that the run does without, gives the others their intervals, and limits mirroring."""
    probes = {key: section for key, section in sections_in(config["model"], "model") if is_probe(section)}
    if not probes or "recipe" not in config:
        is_idle = setting_at(config, "recipe.effort") and Recipe.of(config).quick_share == 1
        if is_idle and not config["model"].get("latency"):
            logger.warning("This config has no linear probes, so its effort changes nothing.")
        return {}
    recipe, settings = Recipe.of(config), dict[str, Any]()
    paths = {record.path for record in (*run.split.train, *run.split.held_back, *run.split.scored)}
    seconds = sum(run.data.infos[path].duration for path in paths)
    has_frames = not any(isinstance(run.data.infos[path], FeatureInfo) for path in paths)
    total_cost, download_bytes = 0.0, 0
    for key, probe in probes.items():
        owner, _, name = key.rsplit(".", 2)
        is_weighed = name in (setting_at(config, f"{owner}.stream_weights") or [name])
        cost = recipe.clip_seconds.get(name, 0) / _SPEED_UP[_kind(run.device)]
        is_open = probe.get("every") == AUTO
        every = _interval(cost, seconds) if is_open else probe.get("every", 1.0)
        if recipe.effort == "quick" or not (is_weighed and has_frames):
            settings[key] = None
        elif is_open and _is_too_sparse(every, run.split.train):
            settings[key] = None
            logger.info(
                "The stream %s is left out: this device could afford a clip only every %g s, which is too few for "
                "these actions. To use it anyway, set %s.every=1.",
                *(name, every, key),
            )
        else:
            settings |= {f"{key}.every": every} if is_open else {}
            own_cost, mirror = cost * (seconds / every if every else len(paths)), probe.get("mirror")
            if mirror == AUTO and 2 * own_cost > _budget(seconds):
                settings[f"{key}.mirror"] = mirror = False
            total_cost += own_cost * (2 if mirror else 1)
            download_bytes += MODELS.find(probe["backbone"]["type"]).download_bytes(probe["backbone"])
    _say_what_it_takes(total_cost, download_bytes)
    return settings


def streams_worth_training(config: Config, run: Run) -> dict[str, Any]:
    """Removes the streams that need more labels than there are, or more effort, unless they have a stated weight."""
    recipe, model = Recipe.of(config), config["model"]
    labels = sum(len(record.labels) for record in run.split.train)
    return {
        f"model.streams.{name}": None
        for name, least in recipe.least_labels.items()
        if name in (model.get("streams") or ()) and name not in (model.get("stream_weights") or ())
        if labels < least or recipe.effort == "quick" or model.get("stream_weights")
    }


def streams_in_time(config: Config, run: Run) -> dict[str, Any]:
    """With a latency, removes the streams on a backbone that read too far ahead, or that only a GPU keeps up with."""
    latency, settings = config["model"].get("latency"), dict[str, Any]()
    for name, stream in (config["model"].get("streams") or {}).items() if latency and "recipe" in config else ():
        if not stream or "backbone" not in stream or name in (config["model"].get("stream_weights") or ()):
            continue
        usual = {key: parameter.default for key, parameter in parameters(MODELS.find(stream["type"])).items()}
        every, span = (stream.get(key, usual.get(key)) for key in ("every", "span"))
        reach = 0.0 if every is None else ((_INTERVALS[0] if every == AUTO else every) + span) / 2
        if reach > latency / 4 or (is_probe(stream) and run.device.type != "cuda"):
            settings[f"model.streams.{name}"] = None
            logger.info("The stream %s is left out, since it could not keep to a latency of %g s.", name, latency)
    return settings


def _is_too_sparse(every: float, records: Sequence[VideoRecord]) -> bool:
    """Whether a typical action would get under two clips, though closer clips are possible."""
    lengths = [action.end - action.start for record in records for action in record.actions]
    return bool(lengths) and every > max(float(np.median(lengths)) / 2, _INTERVALS[0])


def _say_what_it_takes(core_seconds: float, download_bytes: int) -> None:
    if core_seconds > 30 or download_bytes:
        logger.info(
            "The pretrained models %stake up to about %s on two cores for videos that are not in the cache. "
            "--effort quick does without them.",
            f"are a download of {download_bytes / 1e9:.1f} GB, and " if download_bytes else "",
            timedelta(seconds=round(core_seconds / 2, -1)),
        )


def without_unreachable_probe(config: Config, backbone_key: str, error: WeightsUnavailableError) -> dict[str, Any]:
    """A config whose other streams download nothing has been set up for a machine with no network, and goes on."""
    stream_key = backbone_key.rpartition(".")[0]
    if "recipe" not in config or not is_probe(setting_at(config, stream_key)):
        raise error
    if any(is_hub_name(str(section.get("pretrained"))) for _, section in sections_in(config["model"])):
        raise WeightsError(
            f"{error} That is --cfg-options {backbone_key}.name=FOLDER. Or train without the pretrained video models, "
            "with --effort quick."
        ) from error
    logger.warning("%s Training goes on without the stream %s, and may be less accurate.", error, stream_key)
    return {stream_key: None}


def _kind(device: torch.device) -> str:
    if device.type == "cuda":
        return "gpu"
    return "bfloat16" if frozen_dtype("auto", device) == torch.bfloat16 else "float32"


def _budget(seconds: float) -> float:
    return max(_BUDGET_A_SECOND * seconds, _LEAST_BUDGET)


def _interval(clip_cost: float, seconds: float) -> float:
    least = clip_cost * seconds / _budget(seconds)
    return next((interval for interval in _INTERVALS if interval >= least), _INTERVALS[-1])
