"""Each sliding window as a candidate."""

from collections.abc import Sequence
from typing import ClassVar

from vidtoolbox.feeds.base import Piece
from vidtoolbox.ops import namespace, to_numpy
from vidtoolbox.readouts.base import Readout, Rows, by_row
from vidtoolbox.structures import Curve, Segments


class WindowReadout(Readout):
    settings: ClassVar[tuple[str, ...]] = ("labels_per_window",)
    labels_per_window: int

    def rows(self, fields: Rows, piece: Piece) -> Rows:
        return {**by_row(fields, piece), "window_frames": piece.lengths}

    def candidates(self, raw: Segments) -> Segments:
        fields = dict(raw.fields)
        scores = fields.pop("class_scores")
        xp = namespace(scores)
        best = xp.argsort(-scores, axis=1, kind="stable")[:, : self.labels_per_window]
        window, label = xp.arange(best.size) // best.shape[1], best.ravel()
        return Segments(**fields)[window].replace(window=window, label=label, score=scores[window, label])

    def curves(self, raw: Segments, duration: float) -> dict[str, Curve]:
        """The actionness of the shortest windows, which tile the video, at their middles."""
        if "actionness" not in raw.fields:
            return {}
        shortest = raw[raw.fields["window_frames"] == raw.fields["window_frames"].min()]
        return {"actionness": Curve(to_numpy(shortest.segment.mean(axis=1)), to_numpy(shortest.fields["actionness"]))}


class ProposalReadout(WindowReadout):
    def output_names(self, class_names: Sequence[str]) -> list[str]:
        return ["action"]

    def candidates(self, raw: Segments) -> Segments:
        window = namespace(raw.segment).arange(len(raw))
        return raw.replace(window=window, label=window * 0, score=1 - raw.fields["background"])


class GatedReadout(WindowReadout):
    settings = (*WindowReadout.settings, "max_background")
    max_background: float

    def candidates(self, raw: Segments) -> Segments:
        return super().candidates(raw[raw.fields["background"] <= self.max_background])
