"""The video classifier."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data import FrameSampler
from vidtoolbox.data.clip_stream import stream_clips
from vidtoolbox.models.clip_model import ClipModel, clips_per_batch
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

    def inputs(self, video: VideoReader) -> Iterator[np.ndarray]:
        batch_size = clips_per_batch(self.backbone, self.preprocessing)
        return stream_clips(video, self.sampling.test(len(video)), self.preprocessing, batch_size)

    def scores(self, info: VideoInfo, batches: Iterable[np.ndarray]) -> dict[str, Tensor]:
        fields = {name: values.mean(dim=0, keepdim=True) for name, values in self.fields_by_clip(batches).items()}
        return {**fields, "segment": torch.tensor([[0, info.duration]], dtype=torch.float64)}

    def candidates(self, raw: Segments) -> Segments:
        return one_row_for_each_class(raw)
