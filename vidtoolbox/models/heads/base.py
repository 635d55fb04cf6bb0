"""What every head offers, and what it learns from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from vidtoolbox.models.shapes import Shapes, shape_of


@dataclass(frozen=True)
class ClipLabels:
    """What is known of each clip or window in a batch."""

    label: Tensor  # (B,) its class; `num_classes` for background; UNLABELLED if it is neither
    overlap: Tensor  # (B,) its tIoU with `action`; 0 if there is none
    actionness: Tensor  # (B,) the share of it that actions cover
    window: Tensor  # (B, 2) its own span, in seconds
    action: Tensor  # (B, 2) the span of the action that it overlaps most
    action_label: Tensor  # (B,) that action's class
    tags: Tensor | None = None  # (B, classes) booleans, where a video may have several labels


class Head(nn.Module, ABC):
    """Owns a target, a loss and a prediction.

    Its constructor may ask for `shapes`, `num_classes`, `background` and `multi_label`.
    """

    provides: tuple[str, ...] = ()
    """The fields that `predict` gives. A head with none serves training alone."""

    learns_from: type | tuple[type, ...] = ClipLabels
    """The kind, or kinds, of labels that `loss` takes, which decides the models it fits."""

    def __init__(
        self, shapes: Shapes, input: str = "features", loss_weight: float = 1.0, dimensions: int | None = None
    ) -> None:
        """`dimensions` is how many the input must have besides the batch, if that matters: 1 for a vector."""
        super().__init__()
        self.input, self.loss_weight = input, loss_weight
        self.shape = shape_of(input, shapes, self, dimensions)

    def label_kinds(self) -> tuple[type, ...]:
        return self.learns_from if isinstance(self.learns_from, tuple) else (self.learns_from,)

    @abstractmethod
    def forward(self, features: Tensor) -> Tensor:
        """From the output named `input` to whatever `loss` and `predict` take."""

    @abstractmethod
    def loss(self, output: Tensor, labels: Any) -> Tensor:
        """One number for the batch. It depends on `output` even where no sample has a target."""

    @abstractmethod
    def predict(self, output: Tensor) -> dict[str, Tensor]:
        """The fields of `provides`, each with the batch first."""

    def balance(self, shares: Tensor) -> None:
        """Told before training which share of the labelled draws each class gets, with background last."""
