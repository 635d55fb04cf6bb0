"""Augmentation of a stretch's small maps, which makes one person in one place stand for many."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FlowJitter:
    zoom: float = 0.5  # the largest change of scale, as a natural logarithm
    noise: float = 0.1  # the strongest false motion, in short sides a second
    mirror: bool = True

    def __call__(self, maps: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
        """(steps, 2, grid, grid) maps of a video played at `speed`, as another camera might have seen them."""
        maps, scales, strength = _reframed(maps, self.zoom, self.mirror, rng)
        maps *= (scales * speed * strength).astype(np.float32)[:, None, None]

        cells = int(rng.choice([4, 8, 12]))
        blobs = rng.standard_normal((len(maps), 2, cells, cells), dtype=np.float32)
        blobs *= (rng.random(2) * rng.random() * self.noise).astype(np.float32)[:, None, None]
        return maps + _widened(blobs, maps.shape[-1])


@dataclass(frozen=True)
class PictureJitter:
    zoom: float = 0.3  # the largest change of scale, as a natural logarithm
    shadows: float = 0.4  # their usual depth, in a picture's own spread of greys
    mirror: bool = True

    def __call__(self, pictures: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
        """(steps, 1, grid, grid) pictures, as another camera might have seen them in another light."""
        pictures, _, strength = _reframed(pictures, self.zoom, self.mirror, rng)
        shadows = self.shadows * rng.standard_normal((6, 6), dtype=np.float32)
        return pictures * strength + _widened(shadows, pictures.shape[-1])


def _reframed(
    maps: np.ndarray, most_zoom: float, mirror: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """The maps zoomed and shifted, their scales across and down, and a factor for their values."""
    grid = maps.shape[-1]
    zoom, stretch, strength = np.exp(rng.uniform(-1, 1, 3) * (most_zoom, 0.15, 0.3)).tolist()
    across, down = zoom * stretch * (rng.choice([-1, 1]) if mirror else 1), zoom / stretch
    columns = _resampling(_centres(grid) / across + rng.uniform(-0.3, 0.3), grid)
    rows = _resampling(_centres(grid) / down + rng.uniform(-0.2, 0.2), grid)
    # Many small products: a large one would wake threads that fight torch's.
    return rows @ maps @ columns.T.copy(), np.array([across, down]), strength


def _widened(coarse: np.ndarray, grid: int) -> np.ndarray:
    cells = coarse.shape[-1]
    widen = _resampling(_centres(grid) * (1 - 1 / cells), cells)
    return widen @ coarse @ widen.T.copy()


def _centres(grid: int) -> np.ndarray:
    return (np.arange(grid) + 0.5) / grid * 2 - 1


def _resampling(positions: np.ndarray, size: int) -> np.ndarray:
    """The matrix that reads `size` cells, spanning -1 to 1, at `positions`. Outside them is zero."""
    cells = (positions + 1) / 2 * size - 0.5
    return np.maximum(1 - np.abs(cells[:, None] - np.arange(size)), 0).astype(np.float32)
