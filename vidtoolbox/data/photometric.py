"""Augmentation that changes pixels and moves none. One random choice holds for all frames of a clip."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidtoolbox.data.transforms import Clip, Transform
from vidtoolbox.errors import require, require_share
from vidtoolbox.registry import TRANSFORMS

_LUMA = np.array([0.299, 0.587, 0.114])


@TRANSFORMS.register_module()
class ColorJitter(Transform):
    """Scales brightness, contrast and saturation by up to these shares. `hue` is a share of a turn of the wheel."""

    def __init__(
        self, brightness: float = 0.4, contrast: float = 0.4, saturation: float = 0.4, hue: float = 0.05
    ) -> None:
        require_share(brightness=brightness, contrast=contrast, saturation=saturation, hue=hue)
        self.limits = np.array([brightness, contrast, saturation, hue])

    def __call__(self, clip: Clip, rng: np.random.Generator) -> Clip:
        brightness, contrast, saturation, turn = rng.uniform(-1, 1, 4) * self.limits + (1, 1, 1, 0)
        to_grey = np.tile(_LUMA, (3, 1))
        about_grey = cv2.Rodrigues(np.full(3, 2 * math.pi * turn / math.sqrt(3)))[0]
        colours = (to_grey + saturation * (np.eye(3) - to_grey) @ about_grey) * contrast
        offset = np.full((3, 1), (1 - contrast) * (clip.frames[:, ::4, ::4] @ _LUMA).mean())
        rows = np.ascontiguousarray(clip.frames).reshape(-1, *clip.frames.shape[2:])  # all frames as one tall picture
        return replace(
            clip, frames=cv2.transform(rows, brightness * np.hstack([colours, offset])).reshape(clip.frames.shape)
        )


@TRANSFORMS.register_module()
class RandomErasing(Transform):
    """With this `probability`, covers a box whose `area` is in this range of shares of the frame with one colour."""

    def __init__(self, probability: float = 0.25, area: Sequence[float] = (0.02, 0.25)) -> None:
        require_share(probability=probability)
        require(len(area) == 2 and 0 < area[0] <= area[1] <= 1, f"area is a range of shares of the frame, not {area}.")
        self.probability, self.area = probability, area

    def __call__(self, clip: Clip, rng: np.random.Generator) -> Clip:
        if rng.random() >= self.probability:
            return clip
        sides, aspect = np.array(clip.frames.shape[1:3]), math.exp(rng.uniform(-0.55, 0.55))
        shares = math.sqrt(rng.uniform(self.area[0], self.area[1])) * np.array([aspect, 1 / aspect])
        height, width = np.clip((sides * shares).round(), 1, sides).astype(np.int64)
        top, left = rng.integers(sides - (height, width) + 1)
        frames = clip.frames.copy()
        frames[:, top : top + height, left : left + width] = rng.integers(256, size=3)
        return replace(clip, frames=frames)
