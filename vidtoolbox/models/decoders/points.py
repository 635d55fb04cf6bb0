"""Each point of a temporal pyramid as a candidate, after ActionFormer and TemporalMaxer."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.errors import require
from vidtoolbox.models.decoders.base import Decoder, Fields, blended
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.readouts.points import PointReadout
from vidtoolbox.registry import MODELS

_STRETCH_STEPS = 2048


@MODELS.register_module()
class PointSegments(Decoder, PointReadout):
    """Each point proposes a segment around itself. `radius` and `reach` choose which points learn an action."""

    labels = PointLabels
    needs = ("class_scores", "distances")

    def __init__(self, neck: Neck | None, radius: float = 1.5, reach: Sequence[float] = (2, 4)) -> None:
        super().__init__()
        require(
            len(reach) == 2 and 0 < 2 * reach[0] <= reach[1], f"reach must span a doubling, as (2, 4) does: {reach}."
        )
        require(neck and "points" in neck.shapes, 'This model needs a neck with the output "points".')
        self.radius, self.reach = radius, (reach[0], reach[1])
        stride, self.context_steps = (getattr(neck, name, 1) for name in ("stride", "context"))
        self.stretch_steps = math.ceil(max(_STRETCH_STEPS, 2 * self.context_steps) / stride) * stride
        self.step_multiple = stride

    def head_labels(self, labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> PointLabels:
        return PointLabels(**labels, points=outputs["points"], radius=self.radius, reach=self.reach)

    def complete(self, fields: Fields, outputs: Mapping[str, Tensor]) -> Fields:
        """Also each point's `time`, whether it is `valid`, and its `span`, all in steps."""
        first_view = outputs["points"].unflatten(0, (-1, fields["distances"].shape[0]))[0]
        times, strides, valid = first_view.unbind(1)
        back, on = (fields["distances"] * strides[..., None]).unbind(2)
        span = torch.stack([times - back, times + on], dim=2)
        if "probe_logits" in outputs:
            probes = _standing_out(span, outputs["probe_logits"].sigmoid())
            fields = {**fields, "class_scores": blended(fields["class_scores"], probes, outputs["probe_share"])}
        return {**fields, "time": times, "valid": valid > 0, "span": span}


def _standing_out(spans: Tensor, chances: Tensor) -> Tensor:
    """(batch, points, classes): how far a class holds within each span, and not for as long before and after it.

    The mean within would alone favour any scrap of a long action. `spans` are (batch, points, 2) steps, and `chances`
    are (batch, steps, classes). Beyond the ends, no class holds.
    """
    totals, steps = F.pad(chances.cumsum(dim=1), (0, 0, 1, 0)), chances.shape[1]
    first = spans[..., :1].round().clamp(0, steps - 1)
    stop = torch.maximum(spans[..., 1:].round().clamp(max=steps), first + 1)
    length = stop - first

    def total_until(step: Tensor) -> Tensor:
        return totals.gather(1, step.clamp(0, steps).long().expand(-1, -1, chances.shape[2]))

    within = total_until(stop) - total_until(first)
    around = total_until(stop + length) - total_until(first - length) - within
    return within / length * (1 - around / (2 * length))
