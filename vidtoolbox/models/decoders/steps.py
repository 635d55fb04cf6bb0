"""From a score for every step and class to candidates, such as instants."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.errors import require, require_count
from vidtoolbox.models.decoders.base import Decoder, Fields, Network, blended
from vidtoolbox.models.front_ends.base import Piece
from vidtoolbox.models.heads.step_heads import StepLabels
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.ops import namespace, to_numpy
from vidtoolbox.registry import MODELS
from vidtoolbox.structures import Curve, Segments

_STRETCH_STEPS = 2048
_LEAST_PEAK = 0.005


class StepScores(Decoder):
    """Has a row for each step. A subclass says what the rows amount to."""

    labels = StepLabels

    def __init__(self, neck: Neck | None = None) -> None:
        super().__init__()
        self.context_steps = getattr(neck, "context", 0)
        self.stretch_steps = max(_STRETCH_STEPS, 2 * self.context_steps)

    def complete(self, fields: Fields, outputs: Mapping[str, Tensor]) -> Fields:
        if "probe_logits" not in outputs:
            return fields
        probes = outputs["probe_logits"].sigmoid()
        return {**fields, "class_scores": blended(fields["class_scores"], probes, outputs["probe_share"])}

    def rows(self, network: Network, piece: Piece) -> Fields:
        require(piece.classes is not None and piece.classes.all(), f"{type(self).__name__} takes no class_strides.")
        first, count = round((piece.spans[0, 0] - piece.offset) / piece.step_seconds), int(piece.lengths[0])
        fields = {name: values[0, first : first + count] for name, values in network(piece.inputs).items()}
        steps = torch.arange(first, first + count, dtype=torch.float64)[:, None] + torch.tensor([0, 1])
        return {**fields, "segment": piece.offset + steps * piece.step_seconds}

    def candidates(self, raw: Segments) -> Segments:
        fields, xp = dict(raw.fields), namespace(raw.segment)
        step, found = self.find(to_numpy(fields.pop("class_scores")), to_numpy(raw.segment))
        return Segments(**fields)[xp.asarray(step)].replace(**{n: xp.asarray(v) for n, v in found.fields.items()})

    @abstractmethod
    def find(self, scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Segments]:
        """From (steps, classes) scores and the steps' spans: the step whose other fields each candidate takes, and the
        candidates."""

    def curves(self, raw: Segments, duration: float) -> dict[str, Curve]:
        times, scores = to_numpy(raw.segment).mean(axis=1), to_numpy(raw.fields["class_scores"])
        return {"class_scores": Curve(times, scores), "actionness": Curve(times, scores.max(axis=1))}


@MODELS.register_module()
class Peaks(StepScores):
    """An instant wherever a class scores higher than in the `radius` steps to either side."""

    def __init__(self, neck: Neck | None = None, radius: int = 3) -> None:
        super().__init__(neck)
        require_count(radius=radius)
        self.radius = radius

    def find(self, scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Segments]:
        is_peak = scores >= np.minimum(scores.max(axis=0), _LEAST_PEAK)  # each class keeps its best, however low
        for shift in range(1, self.radius + 1):
            is_peak[shift:] &= scores[shift:] > scores[:-shift]
            is_peak[:-shift] &= scores[:-shift] >= scores[shift:]
        step, label = is_peak.nonzero()
        times = steps[step].mean(axis=1, keepdims=True)
        return step, Segments(segment=times.repeat(2, axis=1), label=label, score=scores[step, label])

    def on_frames(self, spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return edges[np.clip(np.searchsorted(edges, spans + 1e-6, side="right") - 1, 0, len(edges) - 2)]
