"""The sliding-window detector of Zhu and Newsam (WACV 2017)."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data import SlidingWindows
from vidtoolbox.data.frame_sampling import spread_over
from vidtoolbox.errors import require_count
from vidtoolbox.models.clip_model import ClipModel, clip_batches
from vidtoolbox.ops import namespace, to_numpy
from vidtoolbox.registry import MODELS, Settings, construct
from vidtoolbox.structures import Curve, Segments
from vidtoolbox.video import VideoInfo, VideoReader


@MODELS.register_module()
class WindowDetector(ClipModel):
    """Scores windows of several lengths, each as its best `labels_per_window` classes, then post-processes them."""

    task = "detect"
    dataset = "WindowDataset"
    needs: ClassVar[tuple[str, ...]] = ("class_scores",)
    adds: ClassVar[tuple[str, ...]] = ("window",)

    def __init__(self, windows: Settings | None = None, labels_per_window: int = 2, **clip_model: Any) -> None:
        super().__init__(**clip_model)
        require_count(labels_per_window=labels_per_window)
        self.windows = construct(SlidingWindows, windows or {}, "model.windows")
        self.labels_per_window = labels_per_window
        self.require_fields(self.needs, self.adds)

    def dataset_context(self) -> dict[str, Any]:
        return {**super().dataset_context(), "windows": self.windows}

    def inputs(self, video: VideoReader) -> Iterator[Tensor]:
        indices = spread_over(self.windows.over(len(video)), self.backbone.layout).astype(np.int32)
        return clip_batches(video, indices, self.backbone, self.preprocessing)

    def scores(self, info: VideoInfo, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        spans = torch.from_numpy(self.windows.over(len(info)))
        seconds = torch.from_numpy(info.edges[spans.numpy()])
        return {**self.fields_by_clip(batches), "segment": seconds, "window_frames": spans[:, 1] - spans[:, 0]}

    def candidates(self, raw: Segments) -> Segments:
        fields = dict(raw.fields)
        scores = fields.pop("class_scores")
        xp = namespace(scores)
        best = xp.argsort(-scores, axis=1, kind="stable")[:, : self.labels_per_window]
        window, label = xp.arange(best.size) // best.shape[1], best.ravel()
        return Segments(**fields)[window].replace(window=window, label=label, score=scores[window, label])

    def curve(self, raw: Segments, duration: float) -> Curve | None:
        """The actionness of the shortest windows, which tile the video, at their middles."""
        if "actionness" not in raw.fields:
            return None
        shortest = raw[raw.fields["window_frames"] == raw.fields["window_frames"].min()]
        return Curve(to_numpy(shortest.segment.mean(axis=1)), to_numpy(shortest.fields["actionness"]))
