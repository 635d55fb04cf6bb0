"""What every decoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.models.front_ends.base import Piece
from vidtoolbox.models.heads.base import ClipLabels
from vidtoolbox.structures import Curve, Segments, VideoRecord

Fields = dict[str, Tensor]
Network = Callable[[Any], Fields]
"""From a batch of inputs to the fields that the heads provide."""


class Decoder(nn.Module, ABC):
    """Says what the heads' fields mean. Its constructor may ask for `neck`, `class_names` and `multi_label`."""

    labels: ClassVar[type] = ClipLabels
    """The kind of labels that its heads learn from."""

    needs: ClassVar[tuple[str, ...]] = ("class_scores",)
    """The fields that some head must provide."""

    adds: ClassVar[tuple[str, ...]] = ()
    """The fields that its candidates have besides those of the heads, `segment`, `label` and `score`."""

    stretch_steps, context_steps = 256, 0
    """Where inputs are sequences: how many steps it takes at a time, and how many it looks back and ahead of them."""

    @classmethod
    def derive(cls, records: Sequence[VideoRecord], class_names: Sequence[str]) -> dict[str, Any]:
        """Settings taken from the training videos, where the config names this decoder. The user's own stand."""
        return {}

    def head_labels(self, labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Any:
        """A training batch's labels as the heads take them."""
        return self.labels(**labels)

    def complete(self, fields: Fields, outputs: Mapping[str, Tensor]) -> Fields:
        """The network's result for a batch, from the heads' fields and the outputs that they read."""
        return fields

    def exported(self, network: Network, inputs: Any) -> Fields:
        """The outputs of an exported graph."""
        return network(inputs)

    @abstractmethod
    def rows(self, network: Network, piece: Piece) -> Fields:
        """Runs the network on one piece of a video. The rows have a `segment` in seconds, as float64 on the CPU."""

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


def blended(scores: Tensor, probes: Tensor, share: Tensor) -> Tensor:
    """Chances that each stand alone, with their log-odds moved by `share` towards the probes'."""
    return torch.lerp(scores.logit(eps=1e-6), probes.logit(eps=1e-3), share).sigmoid()


def by_row(fields: Fields, piece: Piece) -> Fields:
    """The fields of a piece's inputs, averaged over the crops of each row."""
    return {name: values.unflatten(0, (-1, piece.crops)).mean(dim=1) for name, values in fields.items()}
