"""Frozen extractors, which turn a video into values at evenly spaced steps, and their store. They need no model.

Only `features.backbone` imports torch.
"""

from vidtoolbox.features.base import Extractor
from vidtoolbox.features.flow import FlowExtractor
from vidtoolbox.features.picture import PictureExtractor
from vidtoolbox.features.ready import ReadyFeatures
from vidtoolbox.features.steps import StepClock
from vidtoolbox.features.store import FeatureStore

__all__ = ["Extractor", "FeatureStore", "FlowExtractor", "PictureExtractor", "ReadyFeatures", "StepClock"]
