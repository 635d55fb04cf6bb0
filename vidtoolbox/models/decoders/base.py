"""What every decoder offers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vidtoolbox.feeds.base import Piece
from vidtoolbox.models.heads.base import ClipLabels
from vidtoolbox.readouts.base import Readout
from vidtoolbox.structures import VideoRecord

Fields = dict[str, Tensor]
Network = Callable[[Any], Fields]
"""From a batch of inputs to the fields that the heads provide."""


class Decoder(nn.Module, Readout):
    """Says what the heads' fields mean. Its constructor may ask for `neck`, `class_names` and `multi_label`."""

    labels: ClassVar[type] = ClipLabels
    """The kind of labels that its heads learn from."""

    needs: ClassVar[tuple[str, ...]] = ("class_scores",)
    """The fields that some head must provide."""

    adds: ClassVar[tuple[str, ...]] = ()
    """The fields that its candidates have besides those of the heads, `segment`, `label` and `score`."""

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

    def run(self, network: Network, piece: Piece) -> Fields:
        """What `rows` takes."""
        return network(piece.inputs)

    def exported(self, network: Network, inputs: Any) -> Fields:
        """The outputs of an exported graph."""
        return network(inputs)


def blended(scores: Tensor, probes: Tensor, share: Tensor) -> Tensor:
    """Chances that each stand alone, with their log-odds moved by `share` towards the probes'."""
    return torch.lerp(scores.logit(eps=1e-6), probes.logit(eps=1e-3), share).sigmoid()
