"""Models and their parts. Importing this registers them all."""

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.c3d import C3D
from vidtoolbox.models.backbones.tdn import TDN
from vidtoolbox.models.base import VideoModel, build_model
from vidtoolbox.models.cascade import CascadeDetector, ProposalNetwork
from vidtoolbox.models.heads.base import ClipLabels, Head
from vidtoolbox.models.heads.clip_heads import ActionnessHead, ClassificationHead, ProposalHead
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.models.losses.clip_losses import CrossEntropyLoss, LocalizationLoss, SquaredErrorLoss
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.recognizer import Recognizer
from vidtoolbox.models.shapes import Shape, Shapes, shape_of
from vidtoolbox.models.window_detector import WindowDetector

__all__ = [
    "C3D",
    "TDN",
    "ActionnessHead",
    "Backbone",
    "CascadeDetector",
    "ClassificationHead",
    "ClipLabels",
    "CrossEntropyLoss",
    "Head",
    "LocalizationLoss",
    "Loss",
    "Neck",
    "ProposalHead",
    "ProposalNetwork",
    "Recognizer",
    "Shape",
    "Shapes",
    "SquaredErrorLoss",
    "VideoModel",
    "WindowDetector",
    "build_model",
    "shape_of",
]
