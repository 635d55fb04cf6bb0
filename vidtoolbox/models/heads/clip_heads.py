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


def as_choices(log_odds: Tensor) -> Tensor:
    """(..., 2) logits of yes and no, on which any loss for classes works."""
    return torch.stack([log_odds, torch.zeros_like(log_odds)], dim=-1)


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
    """The class of a clip, with background as one more in a detector. An `auxiliary` one only adds a loss.

    With `multi_label`, each class is a choice of its own between having the label and not.
    """

    def __init__(
        self,
        num_classes: int,
        background: bool = False,
        auxiliary: bool = False,
        loss: Settings | None = None,
        multi_label: bool = False,
        **linear: Any,
    ) -> None:
        super().__init__(outputs=num_classes + background, loss=loss or {"type": "CrossEntropyLoss"}, **linear)
        self.num_classes, self.multi_label = num_classes, multi_label
        self.provides = () if auxiliary else ("class_scores",)

    def loss(self, output: Tensor, labels: ClipLabels) -> Tensor:
        if labels.tags is not None:
            return self.criterion(as_choices(output).flatten(0, 1), (~labels.tags).long().flatten())
        return self.criterion(output, labels.label, labels.overlap * (labels.label < self.num_classes))

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        scores = output.sigmoid() if self.multi_label else output.softmax(dim=1)[:, : self.num_classes]
        return {"class_scores": scores} if self.provides else {}

    def balance(self, shares: Tensor) -> None:
        self.criterion.balance(torch.ones(2) if self.multi_label else shares[: self.linear.out_features])


@MODELS.register_module()
class SimilarityHead(ClassificationHead):
    """Scores each class by its vector's product with the features at unit length. `from-text` sets the vectors."""

    def __init__(self, **classification: Any) -> None:
        super().__init__(**{"dropout": 0.0, **classification})

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(nn.functional.normalize(features, dim=1))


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
