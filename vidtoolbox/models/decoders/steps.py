"""From a score for every step and class to candidates, such as instants."""

from collections.abc import Mapping

from torch import Tensor

from vidtoolbox.errors import require_count
from vidtoolbox.models.decoders.base import Decoder, Fields, blended
from vidtoolbox.models.heads.step_heads import StepLabels
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.readouts.steps import PeakReadout, StepReadout
from vidtoolbox.registry import MODELS

_STRETCH_STEPS = 2048


class StepScores(Decoder, StepReadout):
    """Blends the probes into each step's scores."""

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


@MODELS.register_module()
class Peaks(StepScores, PeakReadout):
    """An instant wherever a class scores higher than in the `radius` steps to either side."""

    def __init__(self, neck: Neck | None = None, radius: int = 3) -> None:
        super().__init__(neck)
        require_count(radius=radius)
        self.radius = radius
