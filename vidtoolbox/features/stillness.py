"""Not running a network again on a clip that shows what the one before did, as in an empty room."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np

_BLOCK = 4  # pixels: noise averages out over a block this wide, and a small subject does not
_NOISE = 0.04  # of the mean brightness, so that a dark clip's faint motion counts


def without_repeats(features: Callable[[Any], np.ndarray], batches: Iterable[Any]) -> Iterator[np.ndarray]:
    """Each clip's vector. A clip takes that of the last computed one if no part of any frame differs beyond noise."""
    last_looks, last_vector = None, np.empty(0)
    for batch in batches:
        is_new = []
        for looks in map(_blocks, np.asarray(batch)):
            is_new.append(last_looks is None or cv2.norm(looks, last_looks, cv2.NORM_INF) > _NOISE * looks.mean())
            last_looks = looks if is_new[-1] else last_looks
        new = batch if all(is_new) else batch[np.flatnonzero(is_new)]  # a copy would lose the pinning of its memory
        computed = iter(features(new) if len(new) else ())
        for is_computed in is_new:
            last_vector = next(computed) if is_computed else last_vector
            yield last_vector


def _blocks(clip: np.ndarray) -> np.ndarray:
    """The mean colours of the blocks of (crops, frames, side, side, 3), with the frames one below another."""
    column = clip.reshape(-1, *clip.shape[-2:])
    return cv2.resize(column, [max(side // _BLOCK, 1) for side in column.shape[1::-1]], interpolation=cv2.INTER_AREA)
