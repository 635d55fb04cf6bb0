"""Each sliding window as a candidate."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import nn

from vidtoolbox.errors import require_count, require_share
from vidtoolbox.feeds.base import Piece
from vidtoolbox.models.decoders.base import Decoder, Fields, Network
from vidtoolbox.readouts.windows import GatedReadout, ProposalReadout, WindowReadout
from vidtoolbox.registry import MODELS, Settings


@MODELS.register_module()
class WindowScores(Decoder, WindowReadout):
    """Each window offers its best `labels_per_window` classes."""

    adds: ClassVar[tuple[str, ...]] = ("window",)

    def __init__(self, labels_per_window: int = 2) -> None:
        super().__init__()
        require_count(labels_per_window=labels_per_window)
        self.labels_per_window = labels_per_window


@MODELS.register_module()
class WindowProposals(WindowScores, ProposalReadout):
    """Scores windows as "action", whatever their class."""

    needs = ("background",)


@MODELS.register_module()
class GatedWindows(WindowScores, GatedReadout):
    """Scores only the windows that a `gate` lets through: a frozen model that provides `background`."""

    adds = ("window", "background")

    def __init__(
        self, gate: Settings, class_names: Sequence[str], min_proposal_score: float = 0.7, **windows: Any
    ) -> None:
        super().__init__(**windows)
        require_share(min_proposal_score=min_proposal_score)
        self.max_background = 1 - min_proposal_score
        self.gate: nn.Module = MODELS.build(gate, class_names=class_names).requires_grad_(False)
        self._blank_row: Fields = {}

    def exported(self, network: Network, inputs: Any) -> Fields:
        return {**network(inputs), **self.gate(inputs)}  # the caller applies the gate

    def run(self, network: Network, piece: Piece) -> Fields:
        clips = piece.inputs
        background = self.gate(clips)["background"]
        passed = (background <= self.max_background).nonzero()[:, 0]
        if not self._blank_row:  # the heads' fields are known only by running them
            self._blank_row = {name: torch.zeros_like(values) for name, values in network(clips[:1]).items()}
        fields = {name: row.repeat_interleave(len(clips), dim=0) for name, row in self._blank_row.items()}
        for name, values in network(clips[passed.cpu()]).items() if len(passed) else ():
            fields[name][passed] = values
        return {**fields, "background": background}
