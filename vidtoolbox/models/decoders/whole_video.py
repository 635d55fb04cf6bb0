"""One score for each class, for the whole video."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from vidtoolbox.errors import require_count
from vidtoolbox.models.decoders.base import Decoder, Fields, Network, blended, by_row
from vidtoolbox.models.front_ends.base import Piece
from vidtoolbox.ops import namespace
from vidtoolbox.registry import MODELS
from vidtoolbox.structures import Segments


@MODELS.register_module()
class WholeVideo(Decoder):
    """Averages the scores of a video's clips, or of its stretches of `max_steps` steps, by their lengths."""

    auto_settings: ClassVar[Mapping[str, str]] = {"max_steps": "pooled_steps"}

    def __init__(self, max_steps: int = 256, multi_label: bool = False) -> None:
        super().__init__()
        require_count(max_steps=max_steps)
        self.stretch_steps, self.multi_label = max_steps, multi_label

    def complete(self, fields: Fields, outputs: Mapping[str, Tensor]) -> Fields:
        if "probe_logits" not in outputs:
            return fields
        scores, probes, share = fields["class_scores"], outputs["probe_logits"].mean(dim=1), outputs["probe_share"]
        if self.multi_label:
            return {**fields, "class_scores": blended(scores, probes.sigmoid(), share)}
        return {**fields, "class_scores": torch.lerp(scores.clamp(min=1e-12).log(), probes, share).softmax(dim=1)}

    def rows(self, network: Network, piece: Piece) -> Fields:
        places = {"segment": torch.from_numpy(piece.spans), "length": torch.from_numpy(piece.lengths)}
        return {**by_row(network(piece.inputs), piece), **places}

    def candidates(self, raw: Segments) -> Segments:
        fields, xp = dict(raw.fields), namespace(raw.segment)
        spans, lengths = fields.pop("segment"), fields.pop("length")
        shares = (lengths / lengths.sum()).astype(xp.float32)
        means = {name: xp.tensordot(shares, values, axes=1) for name, values in fields.items()}
        scores = means.pop("class_scores")
        whole = Segments(segment=xp.stack([spans.min(), spans.max()])[None], **{n: v[None] for n, v in means.items()})
        return whole[xp.zeros(len(scores), dtype=xp.int64)].replace(label=xp.arange(len(scores)), score=scores)
