"""Augmentation. One random choice holds for all frames of a clip."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vidtoolbox.data.warp import Warp
from vidtoolbox.errors import require, require_share
from vidtoolbox.registry import TRANSFORMS


@dataclass(frozen=True)
class Clip:
    frames: np.ndarray  # uint8 RGB (frames, height, width, 3); may be read-only
    label: int


class Transform(ABC):
    """One step of a training pipeline. Its constructor may ask for `crop_size` and `class_names`."""

    @abstractmethod
    def __call__(self, clip: Clip, rng: np.random.Generator) -> Clip:
        """A changed copy. All randomness comes from `rng`, so that a run can be repeated."""


class WarpTransform(Transform):
    """A transform that only moves pixels. It says how, so that a GPU can draw several such in one go."""

    @abstractmethod
    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        """This step, made from the `warp` that leaves frames as they are, and the label after it."""

    def __call__(self, clip: Clip, rng: np.random.Generator) -> Clip:
        warp, label = self.choose(Warp.identity(*clip.frames.shape[1:3]), clip.label, rng)
        return replace(clip, frames=warp.cut(clip.frames).draw(), label=label)


@TRANSFORMS.register_module()
class RandomCrop(WarpTransform):
    """A square crop at a random place, as if the short side had first been scaled to a random `short_side`."""

    def __init__(self, crop_size: int, short_side: Sequence[int] | None = None) -> None:
        is_range = short_side is None or crop_size <= short_side[0] <= short_side[1]
        require(is_range, f"RandomCrop's short_side is a range from the crop's {crop_size} up, not {short_side}.")
        self.size, self.short_side = crop_size, short_side

    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        height, width = warp.size
        side = self.size
        if self.short_side is not None:
            side = round(side * min(height, width) / int(rng.integers(self.short_side[0], self.short_side[1] + 1)))
        top, left = int(rng.integers(height - side + 1)), int(rng.integers(width - side + 1))
        return warp.crop(top, left, side, side, self.size), label


@TRANSFORMS.register_module()
class CornerCrop(WarpTransform):
    """A square crop at one of the four corners or the centre."""

    def __init__(self, crop_size: int) -> None:
        self.size = crop_size

    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        rows, columns = (side - self.size for side in warp.size)
        top, left = [(0, 0), (0, columns), (rows, 0), (rows, columns), (rows // 2, columns // 2)][rng.integers(5)]
        return warp.crop(top, left, self.size, self.size, self.size), label


@TRANSFORMS.register_module()
class MultiScaleCrop(WarpTransform):
    """TSN's crop: each side a share of the short side, at most one step apart, at one of 13 places."""

    # In quarters of the free room: corners, centre, edge centres, quadrant centres.
    _PLACES = ((0, 0), (0, 4), (4, 0), (4, 4), (2, 2), (2, 0), (2, 4), (0, 2), (4, 2), (1, 1), (1, 3), (3, 1), (3, 3))

    def __init__(self, crop_size: int, scales: Sequence[float] = (1, 0.875, 0.75, 0.66)) -> None:
        require(scales and all(0 < scale <= 1 for scale in scales), f"scales lie above 0, up to 1, not {scales}.")
        self.size = crop_size
        self.shapes = [(a, b) for i, a in enumerate(scales) for j, b in enumerate(scales) if abs(i - j) <= 1]

    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        full_height, full_width = warp.size
        sides = [int(min(full_height, full_width) * scale) for scale in self.shapes[rng.integers(len(self.shapes))]]
        height, width = (self.size if abs(side - self.size) < 3 else side for side in sides)
        down, across = self._PLACES[rng.integers(len(self._PLACES))]
        top, left = (full_height - height) // 4 * down, (full_width - width) // 4 * across
        return warp.crop(top, left, height, width, self.size), label


@TRANSFORMS.register_module()
class RandomFlip(WarpTransform):
    """Mirrors left and right. `swap_labels` lists the pairs of classes, by name or number, that become each other."""

    def __init__(
        self, probability: float = 0.5, swap_labels: Sequence[Sequence[str | int]] = (), class_names: Sequence[str] = ()
    ) -> None:
        require_share(probability=probability)
        self.probability = probability
        self.mirrored: dict[int, int] = {}
        for pair in swap_labels:
            known = all(label in class_names or label in range(len(class_names)) for label in pair)
            require(known, f"RandomFlip's swap_labels names {pair}, which are not both classes of the data.")
            left, right = (class_names.index(label) if isinstance(label, str) else label for label in pair)
            self.mirrored |= {left: right, right: left}

    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        if rng.random() >= self.probability:
            return warp, label
        return warp.flip(), self.mirrored.get(label, label)


@TRANSFORMS.register_module()
class RandomShear(WarpTransform):
    """Shears sideways about the middle row by up to `max_degrees`, repeating the edges and keeping the size."""

    def __init__(self, max_degrees: float = 25.0) -> None:
        require(0 <= max_degrees < 90, f"max_degrees is from 0 to below 90, not {max_degrees}.")
        self.max_degrees = max_degrees

    def choose(self, warp: Warp, label: int, rng: np.random.Generator) -> tuple[Warp, int]:
        return warp.shear(math.tan(math.radians(rng.uniform(-self.max_degrees, self.max_degrees)))), label
