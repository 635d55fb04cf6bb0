"""Post-processors: from scored candidates to final segments, on NumPy or CuPy arrays alike."""

from vidtoolbox.postprocess.action_order import ActionOrder
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.postprocess.calibration import Calibration, PlattScaling, TemperatureScaling
from vidtoolbox.postprocess.duration_prior import DurationPrior
from vidtoolbox.postprocess.fusion import ActionnessWeighting, BackgroundThreshold, VideoLevelWeighting
from vidtoolbox.postprocess.selection import NMS, SoftNMS, TopK

__all__ = [
    "NMS",
    "ActionOrder",
    "ActionnessWeighting",
    "BackgroundThreshold",
    "Calibration",
    "DurationPrior",
    "PlattScaling",
    "PostProcessor",
    "SoftNMS",
    "TemperatureScaling",
    "TopK",
    "VideoLevelWeighting",
]
