"""Pictures inside a page."""

import base64
from pathlib import Path

import cv2
import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.video import open_video


def data_url(picture: np.ndarray) -> str:
    encoded = cv2.imencode(".jpg", np.ascontiguousarray(picture[..., ::-1]), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"


def strip(path: str | Path, start: float, end: float) -> str | None:
    """Three frames of a span side by side, as a data URL."""
    try:
        with open_video(path) as video:
            start, end = (start - 0.2, end + 0.2) if start == end else (start, end)
            frames = video.read(video.info.frames_at(start + (end - start) * np.array([0.15, 0.5, 0.85])), resize=90)
    except VideoError:
        return None
    return data_url(np.hstack(list(frames)))
