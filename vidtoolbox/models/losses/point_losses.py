"""Losses for the points of a pyramid. Each is a sum, which its head divides by the number of positives."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.errors import require_share
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.registry import MODELS


@MODELS.register_module()
class FocalLoss(Loss):
    """Sigmoid cross-entropy that gives little weight to what is already right (Lin and others, 2017)."""

    def __init__(self, alpha: float = 0.25, gamma: float = 2.0) -> None:
        super().__init__()
        require_share(alpha=alpha)
        self.alpha, self.gamma = alpha, gamma

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        output = output.float()
        entropy = F.binary_cross_entropy_with_logits(output, target, reduction="none")
        weight = self.alpha * target + (1 - self.alpha) * (1 - target)
        return (weight * (output.sigmoid() - target).abs() ** self.gamma * entropy).sum()


@MODELS.register_module()
class DIoULoss(Loss):
    """One minus tIoU, plus the centres' squared distance over the span's. Segments are distances from one point."""

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        output = output.float()
        shared, span = (
            torch.minimum(output, target).sum(dim=1),
            torch.maximum(output, target).sum(dim=1).clamp(min=1e-6),
        )
        apart = (output - target).diff(dim=1)[:, 0] / 2
        return (1 - shared / span + (apart / span) ** 2).sum()
