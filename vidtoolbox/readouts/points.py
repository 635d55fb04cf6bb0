"""Each point of a temporal pyramid as a candidate."""

import numpy as np

from vidtoolbox.feeds.base import Piece
from vidtoolbox.ops import namespace, to_numpy
from vidtoolbox.ops.nms import best_first
from vidtoolbox.readouts.base import Readout, Rows
from vidtoolbox.structures import Curve, Segments

_POINTS_KEPT, _LABELS_KEPT = 1000, 2  # of each stretch and on average of each point, however low they score
_ALWAYS_KEPT = 0.02  # a score from which there is no such limit
_CURVE_RATE = 4  # values a second


class PointReadout(Readout):
    def rows(self, fields: Rows, piece: Piece) -> Rows:
        fields = {name: values[0] for name, values in fields.items()}
        times, valid, span = (fields.pop(name) for name in ("time", "valid", "span"))
        xp = namespace(times)
        if piece.classes is not None:
            fields["class_scores"] = fields["class_scores"] * xp.asarray(piece.classes)
        first, stop = ((piece.spans[0] - piece.offset) / piece.step_seconds).round().tolist()
        (points,) = xp.nonzero(valid & (times >= first) & (times < stop) & (span[:, 1] - span[:, 0] > 0.05))
        best = fields["class_scores"][points].max(axis=1)
        points = points[best_first(best)[: max(_POINTS_KEPT, int((best >= _ALWAYS_KEPT).sum()))]]
        segment = to_numpy(span[points]).astype(np.float64) * piece.step_seconds + piece.offset
        return {**{name: values[points] for name, values in fields.items()}, "segment": segment}

    def candidates(self, raw: Segments) -> Segments:
        fields = dict(raw.fields)
        scores = fields.pop("class_scores")
        best = best_first(scores.ravel())[: max(_LABELS_KEPT * len(raw), int((scores >= _ALWAYS_KEPT).sum()))]
        point, label = best // scores.shape[1], best % scores.shape[1]
        found = Segments(**fields)[point].replace(label=label, score=scores[point, label])
        return found[namespace(scores).diff(found.segment, axis=1)[:, 0] > 0]

    def curves(self, raw: Segments, duration: float) -> dict[str, Curve]:
        """At each time, the best score of a segment that covers it."""
        times = (np.arange(max(round(duration * _CURVE_RATE), 1)) + 0.5) / _CURVE_RATE
        values, scores = np.zeros(len(times)), to_numpy(raw.fields["class_scores"].max(axis=1))
        order = np.argsort(scores)
        covered = np.searchsorted(times, to_numpy(raw.segment)[order])
        for (first, stop), score in zip(covered.tolist(), scores[order].tolist()):
            values[first:stop] = score
        return {"actionness": Curve(times, values)}
