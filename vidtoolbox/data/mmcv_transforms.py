"""mmcv's transforms of images, as transforms of clips. mmcv is slow to import, so that waits until one is named."""

import random
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from vidtoolbox.data.transforms import Clip, Transform
from vidtoolbox.errors import ConfigError, require, suggest
from vidtoolbox.registry import TRANSFORMS, Settings

_PREFIX = "mmcv."
_GLOBAL_RANDOMNESS = threading.Lock()


def build_transform(settings: Settings, **context: Any) -> Transform:
    """One of ours or a plugin's, or one of mmcv's, which is named as in "mmcv.RandomGrayscale"."""
    if isinstance(settings, Mapping) and str(settings.get("type")).startswith(_PREFIX):
        return MMCVTransform(settings, context["crop_size"])
    return TRANSFORMS.build_as(Transform, settings, **context)


class MMCVTransform(Transform):
    """mmcv draws from the global random state. Seeding that anew for each frame gives them all the same draw."""

    def __init__(self, settings: Settings, crop_size: int) -> None:
        from mmcv import transforms

        self.name, self.crop_size, self._settings = settings["type"], crop_size, _without_prefixes(settings)
        known = transforms.TRANSFORMS.module_dict
        require(self._settings["type"] in known, f"mmcv has no {self.name}. {suggest(self._settings['type'], known)}")
        try:
            self._transform = transforms.TRANSFORMS.build(self._settings)
        except (TypeError, ValueError, KeyError, AssertionError) as error:  # mmcv checks its settings by assertion
            raise ConfigError(f"{self.name} cannot be built from {dict(settings)}: {error}") from error
        self._colours = slice(None, None, 1 if settings.get("color_format") == "rgb" else -1)  # mmcv expects BGR

    def __call__(self, clip: Clip, rng: np.random.Generator) -> Clip:
        seed, pictures = int(rng.integers(2**32)), []
        with _own_global_randomness():
            for frame in clip.frames:
                random.seed(seed)
                np.random.seed(seed)
                pictures.append(self._transform({"img": frame[..., self._colours].copy()})["img"])
        frames = np.stack(pictures)
        require(
            frames.dtype == np.uint8, f"{self.name} gives {frames.dtype}. Leave it out: the model normalises frames."
        )
        require(
            min(frames.shape[1:3]) >= self.crop_size,
            f"{self.name} gives frames of {frames.shape[2]}x{frames.shape[1]}, under the crop of {self.crop_size}.",
        )
        coloured = np.broadcast_to(
            frames.reshape(*frames.shape[:3], -1), (*frames.shape[:3], 3)
        )  # grey has one channel
        return replace(clip, frames=np.ascontiguousarray(coloured[..., self._colours]))


@contextmanager
def _own_global_randomness() -> Iterator[None]:
    with _GLOBAL_RANDOMNESS:
        states = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _without_prefixes(settings: Any) -> Any:
    """Also in the transforms that a wrapper such as RandomApply holds. mmcv wants tuples where a file gives lists."""
    if isinstance(settings, Mapping):
        return {k: v.removeprefix(_PREFIX) if k == "type" else _without_prefixes(v) for k, v in settings.items()}
    if not isinstance(settings, list | tuple):
        return settings
    is_size = len(settings) == 2 and all(isinstance(value, int) for value in settings)
    return tuple(settings) if is_size else type(settings)(map(_without_prefixes, settings))
