"""The loss."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vidtoolbox.models import Loss
from vidtoolbox.registry import MODELS


@MODELS.register_module()
class BoundaryLoss(Loss):
    """Smooth L1 on the windows whose tIoU with an action is at least `min_overlap`."""

    def __init__(self, min_overlap: float = 0.5, beta: float = 0.05) -> None:
        super().__init__()
        self.min_overlap, self.beta = min_overlap, beta

    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        errors = F.smooth_l1_loss(output.float(), target, reduction="none", beta=self.beta).sum(dim=1)
        near = torch.ones_like(errors) if overlap is None else overlap >= self.min_overlap
        return (errors * near).sum() / near.sum().clamp(min=1)
