"""What every front end offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from vidtoolbox.features.backbone import BackboneExtractor
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.models.streams.base import ExportInputs
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import VideoInfo, VideoReader


@dataclass(frozen=True)
class Piece:
    """What the network takes in one go, and which part of the video each row of it stands for."""

    inputs: Any
    spans: np.ndarray  # (rows, 2) seconds
    lengths: np.ndarray  # (rows,) frames or steps
    crops: int = 1  # consecutive inputs that make one row
    offset: float = 0.0  # the seconds at which a stretch's input starts, which is before its span by its context
    step_seconds: float = 0.0  # of a stretch
    classes: np.ndarray | None = None  # (classes,) whether each is looked for in this piece; None: all


class Cutter:
    """Turns one video's batches into pieces, as they come. This one serves batches that are pieces already."""

    def push(self, batch: Any) -> list[Piece]:
        return [batch]

    def finish(self) -> list[Piece]:
        return []


class FrontEnd(nn.Module, ABC):
    """Owns a model's inputs: how they are read from a video, in training and in prediction, and how they are exported.

    Its constructor may ask for the model's `reader` and `num_classes`.
    """

    shapes: Shapes
    """The outputs of `forward`."""

    look_ahead: float = math.inf
    """The seconds of video that must follow a moment before its inputs are settled."""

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

    # Prediction

    @abstractmethod
    def batches(self, video: VideoReader, since: float = 0.0, until: float = math.inf) -> Iterator[Any]:
        """The inputs for the moments in these seconds, in batches of bounded size. It may run in its own thread."""

    def cutter(self, length: int, context: int) -> Cutter:
        """For one video. Where inputs are sequences, a piece has `length` steps, and `context` on either side."""
        return Cutter()

    def video_spans(self, spans: np.ndarray, info: VideoInfo) -> np.ndarray:
        """(N, 2) seconds on the pieces' clock, as seconds of the video."""
        return spans

    @abstractmethod
    def frame_sizes(self, info: VideoInfo) -> set[tuple[int, int]]:
        """The heights and widths at which `batches` reads frames."""

    def first_frame_needed(self, info: VideoInfo, since: float) -> int:
        """The first frame that `batches` may read for the moments from `since` on."""
        return 0

    # Export

    @abstractmethod
    def export_inputs(self, video: VideoReader, steps: int) -> ExportInputs:
        """An exported graph's inputs for a video; for this many of its steps, where they are sequences."""

    @abstractmethod
    def from_export_inputs(self, inputs: Mapping[str, Tensor]) -> Any:
        """What `forward` takes. This runs inside the exported graph."""
