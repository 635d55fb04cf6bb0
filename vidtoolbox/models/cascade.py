"""The sequential baseline (S-CNN): a proposal network decides which windows a second network sees."""

from typing import Any

import torch
from torch import Tensor

from vidtoolbox.errors import require_share
from vidtoolbox.models.window_detector import WindowDetector
from vidtoolbox.ops import namespace
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import Segments


@MODELS.register_module()
class ProposalNetwork(WindowDetector):
    """Scores windows as "action", whatever their class."""

    needs = ("background",)

    @property
    def output_names(self) -> list[str]:
        return ["action"]

    def candidates(self, raw: Segments) -> Segments:
        window = namespace(raw.segment).arange(len(raw))
        return raw.replace(window=window, label=window * 0, score=1 - raw.fields["background"])


@MODELS.register_module()
class CascadeDetector(WindowDetector):
    """A window detector behind a `gate`: a frozen ProposalNetwork, trained in an earlier stage, on a like backbone."""

    adds = ("window", "background")

    def __init__(self, backbone: Settings, min_proposal_score: float = 0.7, **detector: Any) -> None:
        super().__init__(backbone=backbone, **detector)
        require_share(min_proposal_score=min_proposal_score)
        self.max_background = 1 - min_proposal_score
        self.gate = ProposalNetwork(
            backbone=backbone,
            heads={"proposal": {"type": "ProposalHead"}},
            preprocessing=detector.get("preprocessing"),
            class_names=self.class_names,
        ).requires_grad_(False)

    def clip_fields(self, clips: Tensor) -> dict[str, Tensor]:
        background = self.gate(clips)["background"]
        passed = (background <= self.max_background).nonzero()[:, 0]
        if len(passed) == 0 and list(self.provider) == ["class_scores"]:
            return {"class_scores": background.new_zeros(len(clips), len(self.class_names)), "background": background}
        rows = passed if len(passed) else passed.new_zeros(1)  # other heads' fields are known only by running them
        fields = {
            name: torch.zeros(len(clips), *values.shape[1:], device=values.device).index_copy_(0, rows, values)
            for name, values in self(clips[rows]).items()
        }
        return {**fields, "background": background}

    def candidates(self, raw: Segments) -> Segments:
        return super().candidates(raw[raw.fields["background"] <= self.max_background])
