"""Models and their parts. Importing this registers them all."""

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.c3d import C3D
from vidtoolbox.models.backbones.tdn import TDN
from vidtoolbox.models.base import VideoModel, build_model
from vidtoolbox.models.cascade import CascadeDetector, ProposalNetwork
from vidtoolbox.models.encoders.base import Encoder
from vidtoolbox.models.encoders.features import ClipFeatures, StoredFeatures
from vidtoolbox.models.encoders.motion import MotionEncoder
from vidtoolbox.models.heads.base import ClipLabels, Head
from vidtoolbox.models.heads.clip_heads import ActionnessHead, ClassificationHead, ProposalHead
from vidtoolbox.models.heads.point_heads import PointBoundaryHead, PointClassHead
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.models.losses.clip_losses import CrossEntropyLoss, LocalizationLoss, SquaredErrorLoss
from vidtoolbox.models.losses.point_losses import DIoULoss, FocalLoss
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.necks.temporal import TemporalPooling, TemporalPyramid
from vidtoolbox.models.one_pass_detector import OnePassDetector
from vidtoolbox.models.recognizer import Recognizer
from vidtoolbox.models.shapes import Shape, Shapes, shape_of
from vidtoolbox.models.step_model import StepModel
from vidtoolbox.models.step_recognizer import StepRecognizer
from vidtoolbox.models.window_detector import WindowDetector

__all__ = [
    "C3D",
    "TDN",
    "ActionnessHead",
    "Backbone",
    "CascadeDetector",
    "ClassificationHead",
    "ClipFeatures",
    "ClipLabels",
    "CrossEntropyLoss",
    "DIoULoss",
    "Encoder",
    "FocalLoss",
    "Head",
    "LocalizationLoss",
    "Loss",
    "MotionEncoder",
    "Neck",
    "OnePassDetector",
    "PointBoundaryHead",
    "PointClassHead",
    "PointLabels",
    "ProposalHead",
    "ProposalNetwork",
    "Recognizer",
    "Shape",
    "Shapes",
    "SquaredErrorLoss",
    "StepModel",
    "StepRecognizer",
    "StoredFeatures",
    "TemporalPooling",
    "TemporalPyramid",
    "VideoModel",
    "WindowDetector",
    "build_model",
    "shape_of",
]
