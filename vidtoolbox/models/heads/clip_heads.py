"""The heads that judge a whole clip: its class, whether it is an action, and how much of it is."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from vidtoolbox.data import UNLABELLED
from vidtoolbox.errors import require_choice
from vidtoolbox.models.heads.base import ClipLabels, Head
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.registry import MODELS, Settings


class LinearHead(Head):
    """Dropout and one dense layer. Time and space in the input are averaged, or with `pool="flatten"` kept apart."""

    def __init__(
        self,
        outputs: int,
        loss: Settings,
        pool: str = "mean",
        dropout: float = 0.5,
        init_std: float = 0.01,
        **head: Any,
    ) -> None:
        super().__init__(**head)
        require_choice("pool", pool, ("mean", "flatten"))
        self.flatten = pool == "flatten" or len(self.shape) == 1
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(math.prod(self.shape) if self.flatten else self.shape[0], outputs)
        nn.init.normal_(self.linear.weight, std=init_std)
        nn.init.zeros_(self.linear.bias)
        self.criterion = MODELS.build_as(Loss, loss)

    def forward(self, features: Tensor) -> Tensor:
        features = self.dropout(features)
        # The layer is linear, so this is the mean of each segment's logits.
        return self.linear(features.flatten(1) if self.flatten else features.flatten(2).mean(dim=2))


@MODELS.register_module()
class ClassificationHead(LinearHead):
    """The class of a clip, with background as one more in a detector. An `auxiliary` one only adds a loss."""

    def __init__(
        self,
        num_classes: int,
        background: bool = False,
        auxiliary: bool = False,
        loss: Settings | None = None,
        **linear: Any,
    ) -> None:
        super().__init__(outputs=num_classes + background, loss=loss or {"type": "CrossEntropyLoss"}, **linear)
        self.num_classes = num_classes
        self.provides = () if auxiliary else ("class_scores",)

    def loss(self, output: Tensor, labels: ClipLabels) -> Tensor:
        return self.criterion(output, labels.label, labels.overlap * (labels.label < self.num_classes))

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"class_scores": output.softmax(dim=1)[:, : self.num_classes]} if self.provides else {}

    def balance(self, shares: Tensor) -> None:
        self.criterion.balance(shares[: self.linear.out_features])


@MODELS.register_module()
class ProposalHead(LinearHead):
    """Whether a window is an action of any class, or background."""

    provides = ("background",)

    def __init__(self, num_classes: int, loss: Settings | None = None, **linear: Any) -> None:
        super().__init__(outputs=2, loss=loss or {"type": "CrossEntropyLoss", "weights": "balanced"}, **linear)
        self.num_classes = num_classes

    def loss(self, output: Tensor, labels: ClipLabels) -> Tensor:
        is_background = (labels.label == self.num_classes).long()
        target = is_background.masked_fill(labels.label == UNLABELLED, UNLABELLED)
        return self.criterion(output, target, labels.overlap * (1 - is_background))

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"background": output.softmax(dim=1)[:, 1]}

    def balance(self, shares: Tensor) -> None:
        self.criterion.balance(torch.stack([shares[:-1].sum(), shares[-1]]))


@MODELS.register_module()
class ActionnessHead(LinearHead):
    """The share of a window that holds action."""

    provides = ("actionness",)

    def __init__(self, loss: Settings | None = None, **linear: Any) -> None:
        super().__init__(outputs=1, loss=loss or {"type": "SquaredErrorLoss"}, **linear)

    def loss(self, output: Tensor, labels: ClipLabels) -> Tensor:
        return self.criterion(output[:, 0].sigmoid(), labels.actionness)

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"actionness": output[:, 0].sigmoid()}
