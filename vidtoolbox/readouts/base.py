"""What every readout offers. Arrays are NumPy's or CuPy's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from vidtoolbox.feeds.base import Piece
from vidtoolbox.structures import Array, Curve, Segments

Rows = dict[str, Array]


class Readout(ABC):
    settings: ClassVar[tuple[str, ...]] = ()
    """Its attributes, besides the next three, that go with an exported graph."""

    stretch_steps, context_steps = 256, 0
    """Where inputs are sequences: how many steps it takes at a time, and how many it looks back and ahead of them."""

    step_multiple = 1
    """A stretch must start at a multiple of this many steps."""

    @abstractmethod
    def rows(self, fields: Rows, piece: Piece) -> Rows:
        """From the network's result for one piece. The rows have a `segment` in seconds, as NumPy's float64."""

    @abstractmethod
    def candidates(self, raw: Segments) -> Segments:
        """All of a video's rows as rows with one `label` and one `score` each."""

    def on_frames(self, spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """The final (N, 2) spans, moved onto frames with these `edges` where that is what they stand for."""
        return spans

    def curves(self, raw: Segments, duration: float) -> dict[str, Curve]:
        """Values over time, such as "actionness"."""
        return {}

    def output_names(self, class_names: Sequence[str]) -> list[str]:
        """What the labels of its candidates mean."""
        return list(class_names)


def by_row(fields: Rows, piece: Piece) -> Rows:
    """The fields of a piece's inputs, averaged over the crops of each row, with its `segment`."""
    means = {name: values.reshape(-1, piece.crops, *values.shape[1:]).mean(axis=1) for name, values in fields.items()}
    return {**means, "segment": piece.spans}
