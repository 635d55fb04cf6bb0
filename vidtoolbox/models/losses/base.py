"""What every loss offers."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Loss(nn.Module, ABC):
    """Compares a head's output with the target that the head made."""

    @abstractmethod
    def forward(self, output: Tensor, target: Tensor, overlap: Tensor | None = None) -> Tensor:
        """One number. Class targets may be UNLABELLED. `overlap` is each sample's tIoU, 0 for background."""

    def balance(self, shares: Tensor) -> None:
        """Told before training which share of the draws each target class gets."""
