"""The heads that judge every step of a video: its state, or how near it is to an instant."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vidtoolbox.errors import require
from vidtoolbox.models.heads.base import Head
from vidtoolbox.models.heads.clip_heads import as_choices
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.registry import MODELS, Settings

_INSTANT_PRIOR = 0.02  # a step's first score


@dataclass(frozen=True)
class StepLabels:
    """What is known of each step of each stretch in a batch."""

    distances: Tensor  # (B, steps, classes) in steps, from the class's nearest instant or state; 0 within it
    known: Tensor  # (B, steps) false for padding and for unknown spans


class StepHead(Head):
    """A dense layer at each step."""

    learns_from = StepLabels
    provides = ("class_scores",)

    def __init__(self, shapes: Shapes, input: str, loss_weight: float, outputs: int, loss: Settings) -> None:
        super().__init__(shapes, input, loss_weight, dimensions=2)
        self.linear = nn.Linear(self.shape[0], outputs)
        nn.init.normal_(self.linear.weight, std=0.01)
        nn.init.zeros_(self.linear.bias)
        self.criterion = MODELS.build_as(Loss, loss)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features.transpose(1, 2))


@MODELS.register_module()
class InstantHead(StepHead):
    """A score for each class that peaks at its instants. The target is a bell of `spread` steps around each."""

    def __init__(
        self,
        shapes: Shapes,
        num_classes: int,
        input: str = "steps",
        loss_weight: float = 1.0,
        spread: float = 1.0,
        loss: Settings | None = None,
    ) -> None:
        super().__init__(
            shapes, input, loss_weight, num_classes, loss or {"type": "FocalLoss", "alpha": 0.5, "gamma": 0}
        )
        require(spread > 0, f"spread must be positive, not {spread}.")
        self.spread = spread
        nn.init.constant_(self.linear.bias, math.log(_INSTANT_PRIOR / (1 - _INSTANT_PRIOR)))

    def loss(self, output: Tensor, labels: StepLabels) -> Tensor:
        target = torch.exp(-0.5 * (labels.distances[labels.known] / self.spread) ** 2)
        return self.criterion(output[labels.known], target) / target.sum().clamp(min=len(output))

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"class_scores": output.sigmoid()}


@MODELS.register_module()
class StateHead(StepHead):
    """Each step's state, with having none as one more. With `multi_label`, each state is a choice of its own."""

    def __init__(
        self,
        shapes: Shapes,
        num_classes: int,
        multi_label: bool = False,
        input: str = "steps",
        loss_weight: float = 1.0,
        loss: Settings | None = None,
    ) -> None:
        super().__init__(
            shapes, input, loss_weight, num_classes + (not multi_label), loss or {"type": "CrossEntropyLoss"}
        )
        self.multi_label = multi_label

    def loss(self, output: Tensor, labels: StepLabels) -> Tensor:
        output, holds = output[labels.known], labels.distances[labels.known] == 0
        if self.multi_label:
            return self.criterion(as_choices(output).flatten(0, 1), (~holds).long().flatten())
        return self.criterion(output, torch.where(holds.any(dim=1), holds.long().argmax(dim=1), holds.shape[1]))

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"class_scores": output.sigmoid() if self.multi_label else output.softmax(dim=2)[..., :-1]}
