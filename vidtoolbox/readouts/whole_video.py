"""One score for each class, for the whole video."""

from vidtoolbox.feeds.base import Piece
from vidtoolbox.ops import namespace
from vidtoolbox.readouts.base import Readout, Rows, by_row
from vidtoolbox.structures import Segments


class WholeVideoReadout(Readout):
    def rows(self, fields: Rows, piece: Piece) -> Rows:
        return {**by_row(fields, piece), "length": piece.lengths}

    def candidates(self, raw: Segments) -> Segments:
        fields, xp = dict(raw.fields), namespace(raw.segment)
        spans, lengths = fields.pop("segment"), fields.pop("length")
        shares = (lengths / lengths.sum()).astype(xp.float32)
        means = {name: xp.tensordot(shares, values, axes=1) for name, values in fields.items()}
        scores = means.pop("class_scores")
        whole = Segments(segment=xp.stack([spans.min(), spans.max()])[None], **{n: v[None] for n, v in means.items()})
        return whole[xp.zeros(len(scores), dtype=xp.int64)].replace(label=xp.arange(len(scores)), score=scores)
