"""What every post-processor offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from vidtoolbox.structures import Segments, VideoRecord


class PostProcessor(ABC):
    """One step on a video's candidates. Write it with `vidtoolbox.ops.namespace` to run on NumPy and CuPy."""

    needs: ClassVar[tuple[str, ...]] = ()
    """The fields it reads besides `segment`, `label` and `score`. Some head must provide each."""

    @abstractmethod
    def __call__(self, found: Segments, duration: float) -> Segments:
        """New candidates, leaving `found` unchanged. There may be none. `duration` is the video's, in seconds."""

    @classmethod
    def derive(cls, records: Sequence[VideoRecord], class_names: Sequence[str]) -> dict[str, Any]:
        """Settings taken from the training videos. They are saved with the model, under those that the user gave."""
        return {}
