"""What every backbone offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vidtoolbox.errors import WeightsError
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.models.weights import State, entries_under, load_exactly, read_state
from vidtoolbox.registry import Settings
from vidtoolbox.structures import ClipLayout

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
_STATISTICS = (".running_mean", ".running_var", ".num_batches_tracked")


def state_digest(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for values in module.state_dict().values():
        digest.update(values.cpu().contiguous().numpy().reshape(-1).data)
    return digest.hexdigest()


class Backbone(nn.Module, ABC):
    """From clips to named features. A subclass sets `layout` and `shapes`; its constructor may ask for `crop_size`."""

    layout: ClipLayout
    """The frames that make one clip."""

    shapes: Shapes
    """Every output. One is the vector "features", so that any head fits."""

    segments_setting: ClassVar[str | None] = None
    """The setting that `convert --segments` gives, where foreign checkpoints depend on it but do not hold it."""

    precision = "auto"
    """That of its fast twin, which the model sets. It is "int8" where its `int8_ranges` are in use."""

    int8_ranges: Mapping[str, Tensor]

    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(
        self,
        pretrained: str | None = None,
        pixel_mean: Sequence[float] = IMAGENET_MEAN,
        pixel_std: Sequence[float] = IMAGENET_STD,
        norm_eval: bool = False,
    ) -> None:
        """With `norm_eval`, BatchNorms keep their statistics in training."""
        super().__init__()
        self.pretrained, self.norm_eval = pretrained, norm_eval
        # Buffers, so that they travel with the weights that expect them.
        self.register_buffer("pixel_mean", torch.tensor(pixel_mean, dtype=torch.float32).view(3))
        self.register_buffer("pixel_std", torch.tensor(pixel_std, dtype=torch.float32).view(3))

    def train(self, mode: bool = True) -> "Backbone":
        super().train(mode)
        for module in self.modules() if self.norm_eval else ():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        return self

    @classmethod
    def pinned(cls, settings: Settings) -> dict[str, Any]:
        """The settings to lay over `settings` so that they name these very weights. They are saved with the model."""
        return {}

    @classmethod
    def default_preprocessing(cls, settings: Settings) -> dict[str, Any] | None:
        """The `preprocessing` that its weights expect, if they expect any."""
        return None

    @classmethod
    def download_bytes(cls, settings: Settings) -> int:
        """What it would still have to download, or 0 if that cannot be known."""
        return 0

    @property
    def starts_trained(self) -> bool:
        """Whether `init_weights` gives it weights that have learned anything."""
        return self.pretrained is not None

    def identity(self) -> Any:
        """Plain data that differs whenever the outputs would, for the keys of cached features."""
        return state_digest(self)

    def normalize(self, frames: Tensor) -> Tensor:
        """uint8 RGB (batch, frames, height, width, 3) to float (batch, 3, frames, height, width), channels last."""
        width = frames.shape[3]  # whole rows at a time: an inner loop of three values would not vectorise
        rows = frames.flatten(3).to(self.pixel_mean.dtype, copy=True)
        rows = rows.sub_(self.pixel_mean.repeat(width)).div_(self.pixel_std.repeat(width))
        return rows.unflatten(3, (width, 3)).permute(0, 4, 1, 2, 3)

    @abstractmethod
    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        """Normalised (batch, 3, frames, height, width) to the outputs of `shapes`."""

    def init_weights(self) -> None:
        """Called once before training, and never for a saved model: load `pretrained`."""
        if self.pretrained is None:
            return
        state = read_state(self.pretrained)
        is_ours = "backbone.pixel_mean" in state
        state, own = entries_under("backbone.", state) if is_ours else self.translate(state)[0], self.state_dict()
        # Another kind of norm takes a BatchNorm's scale and shift, and has no use for its statistics.
        unused = [
            k for k in state if k.endswith(_STATISTICS) and k not in own and f"{k.rpartition('.')[0]}.weight" in own
        ]
        load_exactly(self, {key: value for key, value in state.items() if key not in unused}, self.pretrained)

    def translate(self, foreign: State) -> tuple[State, State]:
        """Another project's checkpoint as this backbone's state, and its classifier's `weight` and `bias` if any."""
        raise WeightsError(f"{type(self).__name__} imports no other project's checkpoints.")
