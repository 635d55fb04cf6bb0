"""What every front end offers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from vidtoolbox.features.backbone import BackboneExtractor
from vidtoolbox.feeds.base import Feed
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.models.streams.base import ExportInputs
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import VideoInfo, VideoReader


def some_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """Up to `count`, each from the middle of an equal part."""
    return rows[np.unique((2 * np.arange(count) + 1) * len(rows) // (2 * count))] if len(rows) else rows


class FrontEnd(nn.Module, Feed):
    """Owns a model's inputs: how they are read from a video, in training and in prediction, and how they are exported.

    Its constructor may ask for the model's `reader` and `num_classes`.
    """

    shapes: Shapes
    """The outputs of `forward`."""

    @abstractmethod
    def forward(self, inputs: Any) -> dict[str, Tensor]:
        """From a batch of training samples, or a piece's inputs, to the outputs of `shapes`."""

    @abstractmethod
    def init_weights(self) -> None:
        """Called once before training, and never for a saved model."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """How a video becomes the network's input, as plain data for other programs."""

    def backbone_extractors(self) -> dict[str, BackboneExtractor]:
        """Its backbones by name, each with the way that it sees frames."""
        return {}

    def sample_clips(self, video: VideoReader, count: int) -> Iterator[tuple[Backbone, Tensor]]:
        """For each backbone, batches of up to `count` of the uint8 clips that it would be given for this video."""
        return iter(())

    # Training

    @abstractmethod
    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        """The training set that gives this kind of labels, and what it must know to see videos as prediction does."""

    def prepare(self, videos: Mapping[Path, VideoInfo], part: slice = slice(None)) -> None:
        """Compute and cache, for this `part` of the videos, whatever training will read many times."""

    def fit(self, records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo], class_names: Sequence[str]) -> None:
        """Fit the parts that do not learn by gradient descent, on videos that have been prepared."""

    def pictures(self, sample: Any) -> dict[str, np.ndarray]:
        """A training sample's inputs as named uint8 RGB (pictures, height, width, 3), for `browse`."""
        return {}

    def repeat_labels(self, labels: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """A batch's labels, for each row of the outputs. A front end may give several views of each input."""
        return labels

    def merge_views(self, output: Tensor) -> Tensor:
        """A head's output with one row for each input."""
        return output

    # Export

    @abstractmethod
    def export_inputs(self, video: VideoReader, steps: int) -> ExportInputs:
        """An exported graph's inputs for a video; for this many of its steps, where they are sequences."""

    def export_stages(self) -> dict[str, nn.Module]:
        """By the name of their input, the frozen networks that a caller may run apart from the rest."""
        return {}

    def portable(self) -> dict[str, Any] | None:
        """Plain data from which its feed is made again beside an exported graph, if it can be."""
        return None

    @abstractmethod
    def from_export_inputs(self, inputs: Mapping[str, Tensor]) -> Any:
        """What `forward` takes. This runs inside the exported graph."""
