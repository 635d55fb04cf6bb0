"""Finding a small subject by its motion, and cropping a clip to it."""

import cv2
import numpy as np

from vidtoolbox.video.base import resize_frame

LOOKING_SIDE = 128
"""The pixels at which motion is looked for."""

_MARGIN = 1.3
_NOISE_TIMES, _LEAST_CHANGE = 4, 4.0  # a change counts from so many times the usual one, and from so many grey levels


def subject_box(clip: np.ndarray) -> tuple[float, float, float]:
    """The middle's row and column, and the side, of a square around what moves in (frames, side, side, 3) frames.

    All are shares of the frame's side. It is the whole frame where nothing moves, or where the camera does.
    """
    size = (LOOKING_SIDE, LOOKING_SIDE)
    greys = np.stack([cv2.cvtColor(resize_frame(frame, size), cv2.COLOR_RGB2GRAY) for frame in clip]).astype(np.float32)
    greys -= greys.mean(axis=(1, 2), keepdims=True)  # flicker, and a camera's changes of exposure
    change = cv2.blur(np.ptp(greys, axis=0), (3, 3))
    moves = change > max(_NOISE_TIMES * float(np.median(change)), _LEAST_CHANGE, 0.2 * change.max())
    count, blobs = cv2.connectedComponents(cv2.dilate(moves.astype(np.uint8), np.ones((3, 3), np.uint8)))
    if count == 1:
        return 0.5, 0.5, 1.0
    amounts = np.bincount(blobs[moves], change[moves], count)
    places = np.argwhere(moves & (amounts >= 0.1 * amounts.max())[blobs])  # not a ticking clock or a leaf
    first, stop = places.min(axis=0) / LOOKING_SIDE, (places.max(axis=0) + 1) / LOOKING_SIDE
    row, column = ((first + stop) / 2).tolist()
    return row, column, min(_MARGIN * float((stop - first).max()), 1.0)


def cropped_to_subject(clip: np.ndarray, side: int) -> np.ndarray:
    """Square frames at `side` pixels. The crop is one for the whole clip, and never has fewer pixels than that."""
    row, column, share = subject_box(clip)
    whole = clip.shape[1]
    length = max(round(share * whole), side)
    top, left = (int(np.clip(round(middle * whole - length / 2), 0, whole - length)) for middle in (row, column))
    return np.stack([resize_frame(frame[top : top + length, left : left + length], (side, side)) for frame in clip])
