"""From a score for every step and state to clean bouts."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.models.decoders.steps import StepScores
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.ops import spans
from vidtoolbox.readouts.steps import BoutReadout
from vidtoolbox.registry import MODELS
from vidtoolbox.structures import VideoRecord

_TOUCHING_SECONDS = 0.1


@MODELS.register_module()
class Bouts(StepScores, BoutReadout):
    """The likeliest run of states, where a change of state costs `change_cost` in log-chance. A bout scores its mean.

    `successions` counts how often each state followed each other one in training, with background last. A change that
    was rare there costs more. With `multi_label`, each state comes and goes by itself.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {"change_cost": "change_cost"}

    def __init__(
        self,
        class_names: Sequence[str],
        neck: Neck | None = None,
        change_cost: float = 4.0,
        successions: Sequence[Sequence[int]] | None = None,
        multi_label: bool = False,
    ) -> None:
        super().__init__(neck)
        require(change_cost >= 0, f"change_cost must not be negative, not {change_cost}.")
        self.multi_label, states = multi_label, 2 if multi_label else len(class_names) + 1
        is_change = 1 - np.eye(states)
        counts = is_change if successions is None or multi_label else (np.array(successions) + 0.5) * is_change
        surprise = -np.log(counts / counts.sum(axis=1, keepdims=True) + np.eye(states))
        self.change_costs = (change_cost * (1 + surprise / 2) * is_change).tolist()

    @classmethod
    def derive(cls, records: Sequence[VideoRecord], class_names: Sequence[str]) -> dict[str, Any]:
        counts, background = np.zeros((len(class_names) + 1,) * 2, dtype=np.int64), len(class_names)
        for record in records:
            for earlier, later in pairwise(sorted(record.actions, key=lambda action: action.start)):
                has_gap = later.start - earlier.end > _TOUCHING_SECONDS
                if not (has_gap and spans.common(record.unknown, [(earlier.end, later.start)])):
                    first, last = class_names.index(earlier.label), class_names.index(later.label)
                    for change in pairwise([first, background, last] if has_gap else [first, last]):
                        counts[change] += 1
        return {"successions": counts.tolist()}
