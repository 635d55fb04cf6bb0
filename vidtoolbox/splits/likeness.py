"""How alike videos look, from a few tiny frames of each. It uses no network, and so favours no model's stream."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.registry import Settings
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.runtime.progress import track
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import open_video

_MOMENTS = np.linspace(0.1, 0.9, 5)
_SIDE, _MOTION_SIDE, _BINS = 48, 12, 16
_SAME_MOTION = 0.9
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Looks:
    """A unit vector of each kind for each video, or zeros where its frames cannot be read."""

    colours: np.ndarray  # (videos, bins): the same throughout a recording, even from a hand-held camera
    motion: np.ndarray  # (videos, values): how the frames differ from their mean, which only a copy shares

    def copies(self) -> np.ndarray:
        """For each video, the number of its set of re-encoded or rescaled copies."""
        return chains(self.motion, _SAME_MOTION)


def looks_of(records: Sequence[VideoRecord], reader: str | Settings) -> Looks:
    def look(record: VideoRecord) -> tuple[np.ndarray, np.ndarray]:
        try:
            with open_video(record.path, reader) as video:
                frames = video.read((_MOMENTS * len(video)).astype(np.int64), (_SIDE, _SIDE))
        except VideoError:  # ready features have no frames, and training names a damaged video
            return np.zeros(_BINS**3, np.float32), np.zeros(len(_MOMENTS) * _MOTION_SIDE**2, np.float32)
        return _colours(frames), _motion(frames)

    with ThreadPoolExecutor(min(usable_cores(), 8)) as pool:
        colours, motion = zip(*track(pool.map(look, records), len(records), "Comparing videos"))
    return Looks(np.stack(colours), np.stack(motion))


def chains(vectors: np.ndarray, least_likeness: float) -> np.ndarray:
    """Numbers the sets of unit vectors that are linked, directly or through others, by a product this high."""
    from scipy import sparse  # slow to import

    numbers = np.arange(len(vectors))
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        # Only links between sets are kept, or many videos from one camera would give a link for every pair.
        rows = slice(first, first + _ROWS_AT_ONCE)
        ones, others = np.nonzero((vectors[rows] @ vectors.T >= least_likeness) & (numbers[rows, None] != numbers))
        links = sparse.coo_array(
            (np.ones(len(ones), bool), (numbers[rows][ones], numbers[others])), (len(numbers),) * 2
        )
        numbers = sparse.csgraph.connected_components(links, directed=False)[1][numbers]
    return np.unique(numbers, return_inverse=True)[1]


def _colours(frames: np.ndarray) -> np.ndarray:
    """The roots of a smoothed histogram of brightness and tint, so that the product of two is their overlap."""
    from scipy.ndimage import gaussian_filter

    brightest = frames.max(axis=(0, 3))
    is_picture = brightest >= 0.08 * brightest.max()  # black bars would make unrelated videos alike
    pixels = frames[:, is_picture.any(axis=1)][:, :, is_picture.any(axis=0)].reshape(-1, 3)
    red, green, blue = np.sqrt(pixels / np.float32(255)).T  # lifts shadows
    places = np.stack([(red + green + blue) / 3, 2 * (red - green) + 0.5, 2 * (blue - green) + 0.5])
    cells = np.ravel_multi_index(tuple((places * _BINS).astype(np.int64)), (_BINS,) * 3, mode="clip")
    counts = gaussian_filter(np.bincount(cells, minlength=_BINS**3).reshape((_BINS,) * 3).astype(np.float32), 0.4)
    return np.sqrt(counts / counts.sum()).ravel()


def _motion(frames: np.ndarray) -> np.ndarray:
    greys = frames.mean(axis=3, dtype=np.float32)
    small = np.stack([cv2.resize(grey, (_MOTION_SIDE,) * 2, interpolation=cv2.INTER_AREA) for grey in greys])
    small -= small.mean(axis=(1, 2), keepdims=True)  # or all videos that fade in would be copies
    changes = (small - small.mean(axis=0)).ravel()
    return changes / max(np.linalg.norm(changes), 1.0)
