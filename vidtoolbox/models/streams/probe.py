"""A stream that scores the classes by itself, which makes the most of a few examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.errors import require
from vidtoolbox.features import FeatureStore
from vidtoolbox.models.streams.regression import Regression
from vidtoolbox.models.streams.vectors import BackboneStream, VectorAdapter, backbone_extractor
from vidtoolbox.ops import spans
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import VideoInfo

USUAL_C = 0.01
_NETWORK_DROPOUT = 0.5

Example = tuple[VideoRecord, np.ndarray, np.ndarray]
"""A training video, the time at the middle of each of its clips, and their (clips, channels) features."""


@MODELS.register_module()
class LinearProbe(BackboneStream):
    """Logistic regression on a frozen backbone's "features", for a clip of `span` seconds `every` so many seconds.

    It is fitted in one go before the network is trained, and its scores bypass the neck and the heads. With
    `every=None`, one clip is spread over the whole video. A `zoom` above 1 crops each clip to what moves in it,
    enlarging it at most that much. `c` is the inverse of the regularisation's strength. With `mirror`, the
    features are averaged with those of the clip's mirror image, which takes twice as long. With `network`, they also
    go through the neck and the heads, and that way has half of the stream's weight.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {
        "every": "probe_interval",
        "zoom": "subject_zoom",
        "mirror": "same_mirroring",
        "network": "probe_network",
        "c": "probe_c",
    }

    weight: Tensor
    bias: Tensor

    def __init__(
        self,
        backbone: Settings,
        num_classes: int,
        preprocessing: Settings | None = None,
        every: float | None = 1.0,
        span: float = 2.0,
        zoom: float = 1.0,
        c: float = USUAL_C,
        mirror: bool = False,
        network: bool = False,
        width: int = 96,
    ) -> None:
        super().__init__()
        require(c > 0, f"c must be positive, not {c}.")
        self.extractor, self.c = backbone_extractor(backbone, preprocessing, every, span, zoom, mirror), c
        self.hold_backbone()
        self.network = VectorAdapter(self.extractor, width, _NETWORK_DROPOUT) if network else None
        self.register_buffer("weight", torch.zeros(num_classes, *self.extractor.step_shape))
        self.register_buffer("bias", torch.zeros(num_classes))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, classes) logits."""
        return F.linear(values, self.weight, self.bias)

    def fit(self, examples: Sequence[Example], class_names: Sequence[str]) -> None:
        weight, bias = regression_of(examples, class_names).fitted(self.c)
        self.weight.copy_(torch.from_numpy(weight))
        self.bias.copy_(torch.from_numpy(bias))


def examples_of(
    store: FeatureStore, name: str, records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo]
) -> list[Example]:
    """From a store that has been filled. It holds nothing of a damaged video."""
    kept = [(record, store.kept(name, record.path)) for record in records]
    return [(record, store.row_times(name, infos[record.path]), rows) for record, rows in kept if rows is not None]


def regression_of(examples: Sequence[Example], class_names: Sequence[str], most_rows: int = 20_000) -> Regression:
    """Videos that have one label each give a softmax. Actions, which may overlap, give a sigmoid for each class."""
    features, targets = (np.concatenate(parts) for parts in zip(*(_clips(*e, class_names) for e in examples)))
    rows = np.random.default_rng(0).permutation(len(features))[:most_rows]
    is_exclusive = all(record.label is not None for record, _, _ in examples)
    return Regression(features[rows].astype(np.float64), targets[rows], is_exclusive)


def _clips(
    record: VideoRecord, middles: np.ndarray, features: np.ndarray, class_names: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the clips whose classes are known, and whether each class holds at a clip's middle."""

    by_class = [spans.holds([(a.start, a.end) for a in record.actions if a.label == n], middles) for n in class_names]
    targets = np.stack(by_class, axis=1) | np.isin(class_names, record.labels if record.is_labelled_whole else [])
    is_known = spans.holds(spans.outside(record.untaught, *(record.within or ())), middles)
    return features[np.flatnonzero(is_known)], targets[is_known]
