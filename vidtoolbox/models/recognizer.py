"""The video classifier."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from vidtoolbox.data import FrameSampler
from vidtoolbox.models.clip_model import ClipModel, clip_batches
from vidtoolbox.ops import namespace
from vidtoolbox.registry import FRAME_SAMPLERS, MODELS, Settings
from vidtoolbox.structures import Segments
from vidtoolbox.video import VideoInfo, VideoReader


def one_row_for_each_class(raw: Segments) -> Segments:
    """The candidates of a classifier, whose only raw row is the whole video."""
    scores = raw.fields["class_scores"][0]
    xp = namespace(scores)
    return raw[xp.zeros(len(scores), dtype=xp.int64)].replace(label=xp.arange(len(scores)), score=scores)


@MODELS.register_module()
class Recognizer(ClipModel):
    """Gives a whole video one class, by averaging the scores of its sampled clips and crops."""

    task = "classify"
    dataset = "ClipDataset"

    def __init__(self, sampling: Settings | None = None, **clip_model: Any) -> None:
        super().__init__(**clip_model)
        self.sampling = FRAME_SAMPLERS.build_as(
            FrameSampler, sampling or {"type": "SegmentSampling"}, layout=self.backbone.layout
        )
        self.require_fields(["class_scores"])

    def dataset_context(self) -> dict[str, Any]:
        return {**super().dataset_context(), "sampling": self.sampling}

    def inputs(self, video: VideoReader) -> Iterator[Tensor]:
        return clip_batches(video, self.sampling.test(len(video)), self.backbone, self.preprocessing)

    def scores(self, info: VideoInfo, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        fields = {name: values.mean(dim=0, keepdim=True) for name, values in self.fields_by_clip(batches).items()}
        return {**fields, "segment": torch.tensor([[0, info.duration]], dtype=torch.float64)}

    def candidates(self, raw: Segments) -> Segments:
        return one_row_for_each_class(raw)
