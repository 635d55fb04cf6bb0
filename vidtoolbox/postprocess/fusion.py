"""Joining the three heads' scores, as in section 4.4 of Zhu and Newsam (2017)."""

from vidtoolbox.errors import require, require_share
from vidtoolbox.ops import namespace
from vidtoolbox.postprocess.base import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Segments


@POST_PROCESSORS.register_module()
class ActionnessWeighting(PostProcessor):
    """Multiplies each score by the share of its window that seems to hold action."""

    needs = ("actionness",)

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found.replace(score=found.score * found.fields["actionness"])


@POST_PROCESSORS.register_module()
class VideoLevelWeighting(PostProcessor):
    """Multiplies each score by exp(-alpha * background probability).

    With `literal`, the weights are divided by their sum over the video, as in the paper's equation 1. That keeps the
    order inside a video, but shrinks a long video's scores, so that they no longer compare with another's.
    """

    needs = ("background", "window")

    def __init__(self, alpha: float = 1.0, literal: bool = False) -> None:
        require(alpha >= 0, f"alpha must not be negative, not {alpha}.")
        self.alpha, self.literal = alpha, literal

    def __call__(self, found: Segments, duration: float) -> Segments:
        xp = namespace(found.score)
        weights = xp.exp(-self.alpha * found.fields["background"])
        if self.literal and len(found):
            _, once_each = xp.unique(found.fields["window"], return_index=True)
            weights = weights / weights[once_each].sum()
        return found.replace(score=found.score * weights)


@POST_PROCESSORS.register_module()
class BackgroundThreshold(PostProcessor):
    """Drops the windows whose background probability is above `threshold`."""

    needs = ("background",)

    def __init__(self, threshold: float = 0.5) -> None:
        require_share(threshold=threshold)
        self.threshold = threshold

    def __call__(self, found: Segments, duration: float) -> Segments:
        return found[found.fields["background"] <= self.threshold]
