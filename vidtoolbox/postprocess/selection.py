"""Thinning candidates out."""

import math

from vidtoolbox.errors import require, require_count, require_share
from vidtoolbox.ops import nms, soft_nms
from vidtoolbox.ops.nms import best_first
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Segments


@POST_PROCESSORS.register_module()
class NMS(PostProcessor):
    """Drops each segment that a better one of its class overlaps by more than `threshold`."""

    def __init__(self, threshold: float = 0.4) -> None:
        require_share(threshold=threshold)
        self.threshold = threshold

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found[nms(found.segment, found.score, found.label, self.threshold)]


@POST_PROCESSORS.register_module()
class TopK(PostProcessor):
    """Keeps the best `k` segments of each video, or `per_minute` for each minute where that is more."""

    def __init__(self, k: int = 200, per_minute: float = 0.0) -> None:
        require_count(k=k)
        self.k, self.per_minute = k, per_minute

    def count(self, duration: float) -> int:
        return max(self.k, math.ceil(self.per_minute * duration / 60))

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found[best_first(found.score)[: self.count(duration)]]


@POST_PROCESSORS.register_module()
class SoftNMS(TopK):
    """Lowers overlapped segments' scores by exp(-tIoU^2 / sigma), then keeps the best as TopK does."""

    def __init__(self, sigma: float = 0.5, k: int = 200, per_minute: float = 0.0, min_score: float = 0.001) -> None:
        super().__init__(k, per_minute)
        require(sigma > 0, f"sigma must be positive, not {sigma}.")
        self.sigma, self.min_score = sigma, min_score

    def __call__(self, found: Segments, duration: float) -> Segments:
        found = found[found.score >= self.min_score]
        chosen, scores = soft_nms(found.segment, found.score, found.label, self.sigma, self.count(duration))
        return found[chosen].replace(score=scores)[scores >= self.min_score]
