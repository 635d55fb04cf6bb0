"""Classify videos and find actions in long ones."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vidtoolbox.errors import VideoError, VidtoolboxError
    from vidtoolbox.evaluation.typed import Metrics
    from vidtoolbox.finding.from_text import from_text
    from vidtoolbox.finding.search import search
    from vidtoolbox.inference.predictor import Predictor, load
    from vidtoolbox.inference.stream import Stream
    from vidtoolbox.quantization import quantize
    from vidtoolbox.recipes.cross_validate import cross_validate
    from vidtoolbox.recipes.train import train
    from vidtoolbox.structures import Event, Prediction, VideoResult
    from vidtoolbox.video import open_video

__version__ = "0.2.0"
__all__ = [
    "Event",
    "Metrics",
    "Prediction",
    "Predictor",
    "Stream",
    "VideoError",
    "VideoResult",
    "VidtoolboxError",
    "cross_validate",
    "from_text",
    "load",
    "open_video",
    "quantize",
    "search",
    "train",
]

# Torch's idle threads would otherwise spin for milliseconds, on cores that the decoder or another program needs.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

# Imported on first use, so that `--help`, `eval` and `check` never pay for torch.
_HOMES = {
    **dict.fromkeys(("Event", "Prediction", "VideoResult"), "structures"),
    **dict.fromkeys(("VideoError", "VidtoolboxError"), "errors"),
    "Metrics": "evaluation.typed",
    "Predictor": "inference.predictor",
    "Stream": "inference.stream",
    "from_text": "finding.from_text",
    "search": "finding.search",
    "load": "inference.predictor",
    "open_video": "video",
    "quantize": "quantization",
    "train": "recipes.train",
    "cross_validate": "recipes.cross_validate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vidtoolbox' has no attribute {name!r}")
    return getattr(import_module(f"vidtoolbox.{_HOMES[name]}"), name)
