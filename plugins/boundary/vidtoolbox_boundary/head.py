"""The head."""

import math

from torch import Tensor, nn

from vidtoolbox.models import ClipLabels, Head, Loss, Shapes
from vidtoolbox.registry import MODELS, Settings


@MODELS.register_module()
class BoundaryHead(Head):
    """Predicts how far a window's start and end are from its action's, in window lengths."""

    provides = ("boundary_offsets",)

    def __init__(self, shapes: Shapes, input: str = "features", loss_weight: float = 1.0, loss: Settings | None = None):
        super().__init__(shapes, input, loss_weight)
        self.linear = nn.Linear(math.prod(self.shape), 2)
        nn.init.zeros_(self.linear.weight)  # windows stay where they are until it has learnt better
        nn.init.zeros_(self.linear.bias)
        self.criterion = MODELS.build_as(Loss, loss or {"type": "BoundaryLoss"})

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features.flatten(1))

    def loss(self, output: Tensor, labels: ClipLabels) -> Tensor:
        offsets = (labels.action - labels.window) / labels.window.diff(dim=1)
        return self.criterion(output, offsets, labels.overlap)

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"boundary_offsets": output}
