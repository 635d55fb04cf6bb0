"""Augmentation of motion maps, which makes one person in one place stand for many."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FlowJitter:
    zoom: float = 0.5  # the largest change of scale, as a natural logarithm
    noise: float = 0.1  # the strongest false motion, in short sides a second
    mirror: bool = True

    def __call__(self, maps: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
        """(steps, 2, grid, grid) maps of a video played at `speed`, as another camera might have seen them."""
        steps, _, grid, _ = maps.shape
        zoom, stretch, strength = np.exp(rng.uniform(-1, 1, 3) * (self.zoom, 0.15, 0.3))
        across, down = zoom * stretch * (rng.choice([-1, 1]) if self.mirror else 1), zoom / stretch
        centres = (np.arange(grid) + 0.5) / grid * 2 - 1
        columns = _resampling(centres / across + rng.uniform(-0.3, 0.3), grid)
        rows = _resampling(centres / down + rng.uniform(-0.2, 0.2), grid)
        maps = rows @ maps @ columns.T.copy()  # many small products: a large one would wake threads that fight torch's
        maps *= (np.array([across, down]) * speed * strength).astype(np.float32)[:, None, None]

        cells = int(rng.choice([4, 8, 12]))
        blobs = rng.standard_normal((steps, 2, cells, cells), dtype=np.float32)
        blobs *= (rng.random(2) * rng.random() * self.noise).astype(np.float32)[:, None, None]
        widen = _resampling(centres * (1 - 1 / cells), cells)
        return maps + widen @ blobs @ widen.T.copy()


def _resampling(positions: np.ndarray, size: int) -> np.ndarray:
    """The matrix that reads `size` cells, spanning -1 to 1, at `positions`. Outside them is zero."""
    cells = (positions + 1) / 2 * size - 0.5
    return np.maximum(1 - np.abs(cells[:, None] - np.arange(size)), 0).astype(np.float32)
