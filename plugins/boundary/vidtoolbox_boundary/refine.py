"""The post-processor."""

from vidtoolbox.ops import namespace
from vidtoolbox.postprocess import PostProcessor
from vidtoolbox.registry import POST_PROCESSORS
from vidtoolbox.structures import Segments

_MAX_OFFSET = 0.45  # of a window's length; under a half, so that the ends cannot cross


@POST_PROCESSORS.register_module()
class RefineBoundaries(PostProcessor):
    """Moves each window's ends by the offsets that BoundaryHead predicted. Put it before NMS."""

    needs = ("boundary_offsets",)

    def __call__(self, found: Segments, duration: float) -> Segments:
        xp = namespace(found.segment)
        offsets = xp.clip(found.fields["boundary_offsets"], -_MAX_OFFSET, _MAX_OFFSET)
        lengths = found.segment[:, 1:] - found.segment[:, :1]
        return found.replace(segment=xp.clip(found.segment + offsets * lengths, 0, duration))
