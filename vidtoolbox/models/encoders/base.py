"""What every encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor, nn

from vidtoolbox.data.step_store import Augmentation
from vidtoolbox.video import VideoInfo, VideoReader
from vidtoolbox.video.shared import Request


class Encoder(nn.Module, ABC):
    """A frozen `extract`, which is cached, and a trained `forward`. Its constructor asks for the model's `width`."""

    step_shape: tuple[int, ...]
    """What `extract` gives for one step."""

    context = 0
    """How many steps to either side `forward` looks."""

    augmentation: Augmentation | None = None
    """`augmentation(values, speed, rng)` changes a training stretch. It goes to workers, so it holds no network."""

    is_cached = True
    videos_at_once = 64  # 1 where `extract` uses all cores by itself

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        nearest = next(vars(base) for base in cls.__mro__ if {"extract", "frames_wanted"} & set(vars(base)))
        if "frames_wanted" not in nearest:  # `extract` was replaced, so an inherited answer may no longer hold
            cls.frames_wanted = Encoder.frames_wanted  # type: ignore[method-assign]

    @abstractmethod
    def identity(self) -> Any:
        """Plain data that differs whenever `extract` would."""

    @abstractmethod
    def extract(self, video: VideoReader, times: np.ndarray) -> Iterator[np.ndarray]:
        """The values at each of these rising, evenly spaced times."""

    def frames_wanted(self, info: VideoInfo, times: np.ndarray) -> Request | None:
        """The one request that `extract` makes of its video, if known. Such streams share one decoding."""
        return None

    @abstractmethod
    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, *step_shape), zero where the (batch, steps) `mask` is false, to (batch, steps, width)."""

    def views(self, values: Tensor) -> list[Tensor]:
        """The forms of a batch whose predictions are averaged, outside training."""
        return [values]

    def init_weights(self) -> None:
        """Called once before training, and never for a saved model."""
