"""From records to training samples: frame sampling, windows, transforms, datasets and balancing."""

from vidtoolbox.data.clip_dataset import ClipDataset
from vidtoolbox.data.dataset import UNLABELLED, TrainingSet
from vidtoolbox.data.frame_sampling import DenseSampling, FrameSampler, SegmentSampling
from vidtoolbox.data.photometric import ColorJitter, RandomErasing
from vidtoolbox.data.samplers import ClassBalancedSampler, ProposalBalancedSampler, Sampler, ShuffleSampler
from vidtoolbox.data.step_datasets import LabelledSteps
from vidtoolbox.data.timed_steps import ActionSteps, EveryStep
from vidtoolbox.data.transforms import Clip, Transform, WarpTransform
from vidtoolbox.data.warp import Warp
from vidtoolbox.data.window_dataset import WindowDataset
from vidtoolbox.data.windows import SlidingWindows
from vidtoolbox.features.preprocessing import Preprocessing

__all__ = [
    "UNLABELLED",
    "ActionSteps",
    "ClassBalancedSampler",
    "Clip",
    "ClipDataset",
    "ColorJitter",
    "DenseSampling",
    "EveryStep",
    "FrameSampler",
    "LabelledSteps",
    "Preprocessing",
    "ProposalBalancedSampler",
    "RandomErasing",
    "Sampler",
    "SegmentSampling",
    "ShuffleSampler",
    "SlidingWindows",
    "TrainingSet",
    "Transform",
    "Warp",
    "WarpTransform",
    "WindowDataset",
]
