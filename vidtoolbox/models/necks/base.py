"""What every neck offers."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from vidtoolbox.models.shapes import Shapes


class Neck(nn.Module, ABC):
    """Makes further outputs for the heads. Its constructor asks for the backbone's `shapes`, and sets its own."""

    shapes: Shapes
    """The outputs that it adds to the backbone's, or puts in their place."""

    @abstractmethod
    def forward(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """From the backbone's outputs to those of `shapes`."""
