"""Losses for the heads that judge whole clips."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.data import UNLABELLED
from vidtoolbox.errors import require, require_share
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.registry import MODELS


@MODELS.register_module()
class CrossEntropyLoss(Loss):
    """Softmax cross-entropy. `weights` are one for each class, or "balanced": the inverse of how often it is drawn."""

    def __init__(self, weights: Sequence[float] | str | None = None, label_smoothing: float = 0.0) -> None:
        super().__init__()
        require(
            weights == "balanced" or not isinstance(weights, str), f"weights are numbers or 'balanced': {weights!r}."
        )
        require_share(label_smoothing=label_smoothing)
        self.balanced, self.label_smoothing = weights == "balanced", label_smoothing
        self.weights = None if weights is None or self.balanced else torch.tensor(weights, dtype=torch.float32)

    def balance(self, shares: Tensor) -> None:
        if self.balanced:  # scaled so that the mean weight of a draw is 1
            self.weights = torch.where(shares > 0, shares.sum() / shares / (shares > 0).sum(), 0).float()
        elif self.weights is not None:
            require(
                len(self.weights) == len(shares),
                f"{len(shares)} classes need as many weights, not {len(self.weights)}.",
            )

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        if self.weights is not None:
            self.weights = self.weights.to(output.device)
        total = F.cross_entropy(
            output.float(),
            target,
            self.weights,
            ignore_index=UNLABELLED,
            reduction="sum",
            label_smoothing=self.label_smoothing,
        )
        return total / (target != UNLABELLED).sum().clamp(min=1)


@MODELS.register_module()
class LocalizationLoss(CrossEntropyLoss):
    """S-CNN's loss: cross-entropy, plus a term that ties the true class's probability to the window's tIoU."""

    def __init__(self, overlap_weight: float = 1.0, exponent: float = 0.25, **cross_entropy: Any) -> None:
        super().__init__(**cross_entropy)
        self.overlap_weight, self.exponent = overlap_weight, exponent

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        overlap = torch.ones_like(output[:, 0]) if overlap is None else overlap
        labelled = target != UNLABELLED
        probability = output.float().softmax(dim=1).gather(1, target.clamp(min=0)[:, None])[:, 0]
        terms = (probability**2 / overlap.clamp(min=1e-6) ** self.exponent - 1) / 2
        mean = (terms * (labelled & (overlap > 0))).sum() / labelled.sum().clamp(min=1)
        return super().forward(output, target) + self.overlap_weight * mean


@MODELS.register_module()
class SquaredErrorLoss(Loss):
    """Mean squared error."""

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        return F.mse_loss(output.float(), target.float())
