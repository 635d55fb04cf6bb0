"""One score for each class, for the whole video."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from vidtoolbox.errors import require_count
from vidtoolbox.models.decoders.base import Decoder, Fields, blended
from vidtoolbox.readouts.whole_video import WholeVideoReadout
from vidtoolbox.registry import MODELS


@MODELS.register_module()
class WholeVideo(Decoder, WholeVideoReadout):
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
