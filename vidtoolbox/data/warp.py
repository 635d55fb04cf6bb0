"""Crops, flips and shears as one affine map, so that they can be chosen in one place and drawn in another."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

_SHARP_UP_TO = 1.5  # shrinking by more needs averaging, or fine patterns turn into false coarse ones


@dataclass(frozen=True)
class Warp:
    """Where the pixels of a new frame come from. Points are (x, y), with pixel edges at whole numbers."""

    size: tuple[int, int]  # the new height and width
    matrix: np.ndarray  # (3, 3), from new points to old
    box: np.ndarray  # (2, 2): the corners of the old pixels that are used. Beyond them, the edge repeats

    @classmethod
    def identity(cls, height: int, width: int) -> "Warp":
        return cls((height, width), np.eye(3), np.array([[0, 0], [width, height]]))

    def crop(self, top: int, left: int, height: int, width: int, side: int) -> "Warp":
        """Cut this out, and scale it to a square."""
        return self._then([[width / side, 0, left], [0, height / side, top]], (side, side))

    def flip(self) -> "Warp":
        return self._then([[-1, 0, self.size[1]], [0, 1, 0]], self.size)

    def shear(self, slope: float) -> "Warp":
        """Sideways, about the middle row."""
        return self._then([[1, -slope, slope * self.size[0] / 2], [0, 1, 0]], self.size)

    def then(self, step: "Warp") -> "Warp":
        return self._then(step.matrix[:2].tolist(), step.size)

    def _then(self, step: list[list[float]], size: tuple[int, int]) -> "Warp":
        matrix = self.matrix @ [*step, [0, 0, 1]]
        corners = (matrix[:2] @ [[0, size[1], 0, size[1]], [0, 0, size[0], size[0]], [1, 1, 1, 1]]).round(6)
        first = np.floor(corners.min(axis=1)).clip(self.box[0], self.box[1] - 1)
        last = np.ceil(corners.max(axis=1)).clip(first + 1, self.box[1])
        return Warp(size, matrix, np.array([first, last], dtype=np.int64))

    @property
    def needs_averaging(self) -> bool:
        return bool(np.abs(self.matrix.diagonal()[:2]).min() > _SHARP_UP_TO)

    def cut(self, frames: np.ndarray) -> "Undrawn":
        """Only the pixels that are used."""
        (left, top), (right, bottom) = self.box
        matrix = [[1, 0, -left], [0, 1, -top], [0, 0, 1]] @ self.matrix
        return Undrawn(frames[:, top:bottom, left:right], replace(self, matrix=matrix, box=self.box - self.box[0]))


@dataclass(frozen=True)
class Undrawn:
    """A clip's uint8 (frames, height, width, 3), cut to the box of the warp that is still to be drawn."""

    frames: np.ndarray
    warp: Warp

    def draw(self) -> np.ndarray:
        """With OpenCV. Plain cuts, flips and scalings have quicker routines than the general one."""
        size, matrix = self.warp.size, self.warp.matrix
        height, width = self.frames.shape[1:3]
        is_scaling = matrix[:2].tolist() == [[width / size[1], 0, 0], [0, height / size[0], 0]]
        if is_scaling and (height, width) == size:
            return self.frames
        is_flip = (height, width) == size and matrix[:2].tolist() == [[-1, 0, width], [0, 1, 0]]
        between_centres = np.column_stack([matrix[:2, :2], matrix[:2] @ [0.5, 0.5, 1] - 0.5])
        method = cv2.INTER_AREA if self.warp.needs_averaging else cv2.INTER_LINEAR
        drawn = np.empty((len(self.frames), *size, 3), dtype=np.uint8)
        for source, target in zip(self.frames, drawn):
            if is_scaling:
                cv2.resize(source, size[::-1], target, interpolation=method)
            elif is_flip:
                cv2.flip(source, 1, target)
            else:
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                cv2.warpAffine(source, between_centres, size[::-1], target, flags, cv2.BORDER_REPLICATE)
        return drawn
