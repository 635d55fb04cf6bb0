"""The detector that encodes a video once and regresses boundaries, after ActionFormer and TemporalMaxer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.errors import require
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.step_model import StepModel, with_context
from vidtoolbox.ops import namespace, to_numpy
from vidtoolbox.ops.nms import best_first
from vidtoolbox.registry import MODELS
from vidtoolbox.structures import Curve, Segments
from vidtoolbox.video import VideoInfo

_STRETCH_STEPS = 2048
_POINTS_KEPT = 1000  # of each stretch
_CURVE_RATE = 4  # values a second


@MODELS.register_module()
class OnePassDetector(StepModel):
    """Each point of a temporal pyramid proposes a segment. `radius` and `reach` choose which learn an action."""

    task = "detect"
    dataset = "ActionSteps"
    labels = PointLabels

    def __init__(self, radius: float = 1.5, reach: Sequence[float] = (2, 4), **step_model: Any) -> None:
        super().__init__(**step_model)
        require(
            len(reach) == 2 and 0 < 2 * reach[0] <= reach[1], f"reach must span a doubling, as (2, 4) does: {reach}."
        )
        require(self.neck and "points" in self.neck.shapes, 'OnePassDetector needs a neck with the output "points".')
        self.radius, self.reach = radius, (reach[0], reach[1])
        self.require_fields(["class_scores", "distances"])

    def known(self, labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> PointLabels:
        points = outputs["points"]
        return PointLabels(**self.for_each_view(labels), points=points, radius=self.radius, reach=self.reach)

    def predicted(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Also each point's `time`, whether it is `valid`, and its `span`, all in steps."""
        fields = super().predicted(outputs)
        times, strides, valid = outputs["points"].unflatten(0, (len(self.view_weights()), -1))[0].unbind(1)
        back, on = (fields["distances"] * strides[..., None]).unbind(2)
        return {**fields, "time": times, "valid": valid > 0, "span": torch.stack([times - back, times + on], dim=2)}

    def scores(self, info: VideoInfo, batches: Iterable[dict[str, np.ndarray]]) -> dict[str, Tensor]:
        stride, context = (getattr(self.neck, name, 1) for name in ("stride", "context"))
        size = -(-max(_STRETCH_STEPS, 2 * context) // stride) * stride
        pieces = []
        for steps, first, own in with_context(self.encoded_steps(batches), size, context):
            fields = self.fields_of(steps)
            times, valid, span = (fields.pop(name) for name in ("time", "valid", "span"))
            is_last = own.stop == len(steps["encoded"])
            rows = (valid & (times >= own.start) & ((times < own.stop) | is_last)).nonzero()[:, 0]
            rows = rows[fields["class_scores"][rows].amax(dim=1).topk(min(_POINTS_KEPT, len(rows))).indices]
            fields["segment"] = ((span.double() + first) / self.rate).clamp(0, info.duration)
            pieces.append({name: values[rows] for name, values in fields.items()})
        return {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}

    def candidates(self, raw: Segments) -> Segments:
        fields = dict(raw.fields)
        scores = fields.pop("class_scores")
        best = best_first(scores.ravel())[: 2 * len(raw)]
        point, label = best // scores.shape[1], best % scores.shape[1]
        found = Segments(**fields)[point].replace(label=label, score=scores[point, label])
        return found[namespace(scores).diff(found.segment, axis=1)[:, 0] > 0.05 / self.rate]

    def curve(self, raw: Segments, duration: float) -> Curve:
        """At each time, the best score of a segment that covers it."""
        times = (np.arange(max(round(duration * _CURVE_RATE), 1)) + 0.5) / _CURVE_RATE
        values, scores = np.zeros(len(times)), to_numpy(raw.fields["class_scores"].max(axis=1))
        order = np.argsort(scores)
        for (first, stop), score in zip(
            np.searchsorted(times, to_numpy(raw.segment)[order]).tolist(), scores[order].tolist()
        ):
            values[first:stop] = score
        return Curve(times, values)
