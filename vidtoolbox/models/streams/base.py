"""What every stream offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.data.step_datasets import Augmentation
from vidtoolbox.features import Extractor
from vidtoolbox.video import VideoReader

ExportInputs = dict[str, tuple[Tensor, dict[int, str]]]
"""An exported graph's inputs by name: their values for one video, and the names of their free axes."""


class Adapter(nn.Module, ABC):
    """The trained half of a stream, on the values of its `extractor`. Its constructor asks for the model's `width`."""

    extractor: Extractor

    context = 0
    """How many steps to either side `forward` looks."""

    augmentation: Augmentation | None = None
    """`augmentation(values, speed, rng)` changes a training stretch. It goes to workers, so it holds no network."""

    @abstractmethod
    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, *step_shape), zero where the (batch, steps) `mask` is false, to (batch, steps, width)."""

    def views(self, values: Tensor) -> list[Tensor]:
        """The forms of a batch whose predictions are averaged, outside training."""
        return [values]

    def init_weights(self) -> None:
        """Called once before training, and never for a saved model."""

    def pictures(self, values: np.ndarray) -> np.ndarray:
        """(steps, *step_shape) as uint8 RGB (pictures, height, width, 3). By default, some channels over time."""
        channels = values.reshape(len(values), -1).T[:64]
        greys = 128 + 48 * (channels - channels.mean(axis=1, keepdims=True)) / (channels.std() + 1e-6)
        return greys.clip(0, 255).astype(np.uint8)[None, :, :, None].repeat(3, axis=3)

    def export_inputs(self, name: str, video: VideoReader, times: np.ndarray) -> ExportInputs:
        """What an exported graph takes of a video for this stream: by default, its extractor's values."""
        values = np.stack(list(self.extractor.extract(video, times)))
        return {name: (torch.from_numpy(values).float()[None], {0: "batch", 1: "steps"})}

    def export_stage(self) -> nn.Module | None:
        """A frozen network from its first export input to features, which a caller may run apart from the rest."""
        return None

    def exported_values(self, name: str, inputs: Mapping[str, Tensor]) -> Tensor:
        """What `forward` takes, from a batch of `export_inputs`."""
        return inputs[name]


class Encoder(Adapter, Extractor):
    """Both halves of a stream in one. It sets `step_shape`, and implements `identity`, `extract` and `forward`."""

    @property
    def extractor(self) -> Extractor:  # type: ignore[override]
        return self
