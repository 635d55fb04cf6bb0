"""Rates and lengths at which every class of the training data can be represented."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.errors import some
from vidtoolbox.features import StepClock
from vidtoolbox.ops.spans import outside
from vidtoolbox.recipes.open_settings import Recipe
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import VideoInfo

logger = logging.getLogger(__name__)

_USUAL_RATE = 10  # steps a second, which follow a person's limbs
_THRIFTY_RATE, _USUAL_STEPS = 5, 7500  # uncut video that would get more steps has a slower rate, down to this one
_BRIEF_STEPS, _TYPICAL_STEPS = 6, 64  # that a brief action should get at least, and a typical one at most
_LONG_STEPS = 400  # a class with longer actions takes a stride, since a training stretch must hold them whole
_LONGEST_FLICKER = 0.75  # seconds
_INSTANT_CONTEXT = 2.0  # seconds
_MAX_STEPS = 1_000_000  # in all videos: about 5 GB of cached features


def time_scales(
    records: Sequence[VideoRecord],
    infos: Mapping[Path, VideoInfo],
    class_names: Sequence[str],
    recipe: Recipe,
    batch_size: int,
    rate: float | None = None,
    may_stride: bool = True,
) -> dict[str, Any]:
    """Each quantity by name. A `rate` that is given is kept."""
    durations, by_class = _lengths(records, infos, class_names)
    if any(record.actions for record in records) and not any(len(lengths) for lengths in by_class):
        return _of_instants(records, infos, recipe, batch_size, rate)
    has_actions = any(len(lengths) for lengths in by_class)
    groups = [lengths for lengths in by_class if len(lengths)] or [durations]
    if rate is None:
        usual = np.clip(_USUAL_STEPS / durations.sum(), _THRIFTY_RATE, _USUAL_RATE) if has_actions else _USUAL_RATE
        rate = _rate(groups, usual, max(infos[record.path].usual_fps for record in records), durations.sum())
    strides = [_stride(lengths * rate) if may_stride and len(lengths) else 1 for lengths in by_class]
    if brief := [
        name for name, lengths in zip(class_names, by_class) if len(lengths) and np.median(lengths) * rate < 1
    ]:
        logger.warning(
            "At %g steps a second, the actions of %s last under one step, and may be missed.", rate, some(brief)
        )

    if has_actions:
        steps = [lengths * rate / stride for lengths, stride in zip(by_class, strides) if len(lengths)]
        pooled = np.concatenate(steps)
        longest = max(np.quantile(pooled, 0.98), *(np.quantile(lengths, 0.75) for lengths in steps))
        length = min(max(2.5 * np.quantile(pooled, 0.9), 1.25 * longest, 32), durations.max() * rate, 1024)
        stretches = _known_seconds(records, infos) * rate / length
        samples = min(len(pooled), 4 * stretches) + stretches
    else:
        longest, length = np.quantile(durations, 0.98) * rate, min(np.median(durations) * rate, 96)
        samples = len(durations)
    length = max(round(length), 4)
    return {
        "step_rate": rate,
        "flow_gap": min(1 / rate, 0.1),
        "class_strides": strides if max(strides) > 1 else None,
        "pyramid_levels": int(
            np.clip(math.ceil(math.log2(max(longest / 5, 1))) + 1, 2, 10)
        ),  # the top spans the longest
        "dilated_layers": int(np.clip(round(math.log2(length / 2)), 3, 9)),  # which see about one stretch
        "change_cost": _change_cost(records, groups, rate),
        "stretch_steps": length,
        "pooled_steps": 4 * length,
        "iterations": recipe.iterations(samples, batch_size),
    }


def _of_instants(
    records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo], recipe: Recipe, batch_size: int, rate: float | None
) -> dict[str, Any]:
    """A step for each frame, and about two seconds of context on either side."""
    own = [infos[record.path] for record in records]
    fps, seconds = np.median([info.usual_fps for info in own]), sum(len(info) / info.usual_fps for info in own)
    rate = rate or float(f"{min(fps, _MAX_STEPS / seconds):.4g}")
    layers = int(np.clip(round(math.log2(_INSTANT_CONTEXT * rate)), 3, 9))
    length = 2**layers
    stretches = _known_seconds(records, infos) * rate / length
    samples = min(sum(len(record.actions) for record in records), 4 * stretches) + stretches
    return {
        "step_rate": rate,
        "flow_gap": 0.001,  # from each frame to the next
        "dilated_layers": layers,
        "stretch_steps": length,
        "iterations": recipe.iterations(samples, batch_size),
    }


def _change_cost(records: Sequence[VideoRecord], groups: Sequence[np.ndarray], rate: float) -> float:
    """A quarter of the steps that the briefest state usually lasts, background included, up to those of 0.75 s."""
    gaps = [end - start for r in records for start, end in outside((a.start, a.end) for a in r.actions)[1:-1]]
    has_background = 4 * len(gaps) > sum(map(len, groups))
    briefest = min(map(np.median, [*groups, np.array(gaps)] if has_background else groups))
    return round(float(min(briefest / 4, _LONGEST_FLICKER) * rate), 1)


def _known_seconds(records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo]) -> float:
    """Of recorded time."""
    seconds = 0.0
    for record in records:
        info = infos[record.path]
        known = np.reshape(outside(record.unknown, *(record.within or (0, info.duration))), (-1, 2))
        seconds += np.diff(StepClock(info, 1).steps_at(known.clip(0, info.duration))).sum()
    return seconds


def _lengths(
    records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo], class_names: Sequence[str]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The recorded seconds of each video, and of each class's actions."""
    durations, by_class = [], {name: list[float]() for name in class_names}
    for record in records:
        info = infos[record.path]
        spans = np.array([record.within or (0, info.duration), *((a.start, a.end) for a in record.actions)])
        whole, *lengths = np.diff(StepClock(info, 1).steps_at(spans.clip(0, info.duration)))[:, 0].tolist()
        durations.append(whole)
        for action, length in zip(record.actions, lengths):
            if length > 0 and action.label in by_class:
                by_class[action.label].append(length)
    return np.array(durations), [np.array(lengths) for lengths in by_class.values()]


def _rate(groups: Sequence[np.ndarray], usual: float, fps: float, seconds: float) -> float:
    """Set by the class with the briefest actions, however rare it is."""
    briefest = min(np.quantile(np.concatenate(groups), 0.1), *map(np.median, groups))
    wanted = min(max(usual, _BRIEF_STEPS / briefest), _TYPICAL_STEPS / min(map(np.median, groups)))
    return float(f"{min(wanted, fps, _MAX_STEPS / seconds):.2g}")


def _stride(steps: np.ndarray) -> int:
    """A power of four, so that classes of like length share one pass over the video."""
    if np.quantile(steps, 0.75) <= _LONG_STEPS:
        return 1
    return 4 ** math.ceil(math.log(np.median(steps) / _TYPICAL_STEPS, 4) - 0.25)
