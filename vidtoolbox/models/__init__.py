"""Models and their parts. Importing this registers them all."""

from vidtoolbox.feeds.base import Piece
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.c3d import C3D
from vidtoolbox.models.backbones.tdn import TDN
from vidtoolbox.models.decoders.base import Decoder
from vidtoolbox.models.decoders.bouts import Bouts
from vidtoolbox.models.decoders.points import PointSegments
from vidtoolbox.models.decoders.steps import Peaks
from vidtoolbox.models.decoders.whole_video import WholeVideo
from vidtoolbox.models.decoders.windows import GatedWindows, WindowProposals, WindowScores
from vidtoolbox.models.front_ends.base import FrontEnd
from vidtoolbox.models.front_ends.clips import SampledClips, WindowClips
from vidtoolbox.models.front_ends.streams import Streams
from vidtoolbox.models.heads.base import ClipLabels, Head
from vidtoolbox.models.heads.clip_heads import ActionnessHead, ClassificationHead, ProposalHead, SimilarityHead
from vidtoolbox.models.heads.point_heads import PointBoundaryHead, PointClassHead, StepClassHead
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.heads.step_heads import InstantHead, StateHead, StepLabels
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.models.losses.clip_losses import CrossEntropyLoss, LocalizationLoss, SquaredErrorLoss
from vidtoolbox.models.losses.point_losses import DIoULoss, FocalLoss
from vidtoolbox.models.model_types import (
    CascadeDetector,
    OnePassDetector,
    ProposalNetwork,
    Recognizer,
    Segmenter,
    Spotter,
    StepRecognizer,
    WindowDetector,
)
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.necks.temporal import DilatedSteps, TemporalPooling, TemporalPyramid
from vidtoolbox.models.shapes import Shape, Shapes, shape_of
from vidtoolbox.models.streams.base import Adapter, Encoder
from vidtoolbox.models.streams.motion import MotionEncoder
from vidtoolbox.models.streams.picture import PictureEncoder
from vidtoolbox.models.streams.probe import LinearProbe
from vidtoolbox.models.streams.vectors import ClipFeatures, StoredFeatures
from vidtoolbox.models.video_model import VideoModel, build_model, task_of

__all__ = [
    "C3D",
    "TDN",
    "ActionnessHead",
    "Adapter",
    "Backbone",
    "Bouts",
    "CascadeDetector",
    "ClassificationHead",
    "ClipFeatures",
    "ClipLabels",
    "CrossEntropyLoss",
    "DIoULoss",
    "Decoder",
    "DilatedSteps",
    "Encoder",
    "FocalLoss",
    "FrontEnd",
    "GatedWindows",
    "Head",
    "InstantHead",
    "LinearProbe",
    "LocalizationLoss",
    "Loss",
    "MotionEncoder",
    "Neck",
    "OnePassDetector",
    "Peaks",
    "PictureEncoder",
    "Piece",
    "PointBoundaryHead",
    "PointClassHead",
    "PointLabels",
    "PointSegments",
    "ProposalHead",
    "ProposalNetwork",
    "Recognizer",
    "SampledClips",
    "Segmenter",
    "Shape",
    "Shapes",
    "SimilarityHead",
    "Spotter",
    "SquaredErrorLoss",
    "StateHead",
    "StepClassHead",
    "StepLabels",
    "StepRecognizer",
    "StoredFeatures",
    "Streams",
    "TemporalPooling",
    "TemporalPyramid",
    "VideoModel",
    "WholeVideo",
    "WindowClips",
    "WindowDetector",
    "WindowProposals",
    "WindowScores",
    "build_model",
    "shape_of",
    "task_of",
]
