"""Preferring the lengths that each class had in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.errors import require, require_share
from vidtoolbox.ops import namespace
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Segments, VideoRecord

_OCTAVES = np.arange(-3, 12)  # lengths of 1/8 s to 34 min, a doubling apart like the windows


@POST_PROCESSORS.register_module()
class DurationPrior(PostProcessor):
    """Multiplies each score by how common its length is for its class, relative to the commonest length.

    `counts` (classes, octaves) comes from the training data. No weight is below `floor`.
    """

    def __init__(self, counts: Sequence[Sequence[float]] | None = None, floor: float = 0.05) -> None:
        require_share(floor=floor)
        self.weights = None
        if counts is not None:
            table = np.asarray(counts, dtype=np.float32)
            require(table.shape[1:] == _OCTAVES.shape, f"counts needs {len(_OCTAVES)} values for each class.")
            peak = table.max(axis=1, keepdims=True)
            self.weights = np.where(peak > 0, np.maximum(table / np.maximum(peak, 1e-9), floor), 1)

    @classmethod
    def derive(cls, records: Sequence[VideoRecord], class_names: Sequence[str]) -> dict[str, Any]:
        counts = {name: np.zeros(len(_OCTAVES)) for name in class_names}
        # A trimmed clip's length says how it was cut, not how long the action lasts.
        for action in (action for record in records if not record.trimmed for action in record.actions):
            if action.end > action.start and action.label in counts:
                octave = np.clip(np.log2(action.end - action.start), _OCTAVES[0], _OCTAVES[-1])
                counts[action.label] += np.maximum(1 - np.abs(_OCTAVES - octave), 0)
        return {"counts": [row.round(2).tolist() for row in counts.values()]}

    def __call__(self, found: Segments, duration: float) -> Segments:
        if self.weights is None:  # no training data was seen, so no length is preferred
            return found
        xp = namespace(found.score)
        weights = xp.asarray(self.weights)
        lengths = xp.maximum(found.segment[:, 1] - found.segment[:, 0], 1e-6)
        position = xp.clip(xp.log2(lengths) - int(_OCTAVES[0]), 0, len(_OCTAVES) - 1.001)
        below = position.astype(xp.int64)
        low, high = weights[found.label, below], weights[found.label, below + 1]
        return found.replace(score=(found.score * (low + (high - low) * (position - below))).astype(found.score.dtype))
