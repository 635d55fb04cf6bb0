"""The one-pass detector's heads, which judge each point of a temporal pyramid."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.errors import require_count
from vidtoolbox.models.heads.base import Head
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.losses.base import Loss
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.registry import MODELS, Settings

# A point's first score. Stretches are drawn around actions, so many points are positive. From far below their share,
# the first steps push all features one way, and the classes are told apart much later.
_PRIOR = 0.1
_FIRST_LOGIT = math.log(_PRIOR / (1 - _PRIOR))
_SURELY_NOT = -30.0


class PointHead(Head):
    """A dense layer at each point. Its summed loss is divided by the number of positive points."""

    learns_from = PointLabels

    def __init__(
        self, shapes: Shapes, input: str, loss_weight: float, outputs: int, bias: float, loss: Settings
    ) -> None:
        super().__init__(shapes, input, loss_weight, dimensions=2)
        self.linear = nn.Linear(self.shape[0], outputs)
        nn.init.normal_(self.linear.weight, std=0.01)
        nn.init.constant_(self.linear.bias, bias)
        self.criterion = MODELS.build_as(Loss, loss)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features.transpose(1, 2))

    def per_positive(self, output: Tensor, target: Tensor, labels: PointLabels) -> Tensor:
        # At least one for each stretch, or a batch with no action would weigh the most.
        return self.criterion(output, target) / labels.positive.sum().clamp(min=len(labels.points))


@MODELS.register_module()
class PointClassHead(PointHead):
    """An independent score for each class at each point, so that actions may overlap."""

    provides = ("class_scores",)

    def __init__(
        self,
        shapes: Shapes,
        num_classes: int,
        input: str = "class_tower",
        loss_weight: float = 1.0,
        loss: Settings | None = None,
    ) -> None:
        super().__init__(shapes, input, loss_weight, num_classes, _FIRST_LOGIT, loss or {"type": "FocalLoss"})

    def loss(self, output: Tensor, labels: PointLabels) -> Tensor:
        output = _only_taught(output, labels)
        return self.per_positive(output[labels.counted], labels.classes(output.shape[2])[labels.counted], labels)

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"class_scores": output.sigmoid()}


@MODELS.register_module()
class PointBoundaryHead(PointHead):
    """The distances from each point back to its action's start and on to its end, in strides."""

    provides = ("distances",)

    def __init__(
        self, shapes: Shapes, input: str = "boundary_tower", loss_weight: float = 1.0, loss: Settings | None = None
    ) -> None:
        super().__init__(shapes, input, loss_weight, 2, 2.0, loss or {"type": "DIoULoss"})

    def loss(self, output: Tensor, labels: PointLabels) -> Tensor:
        return self.per_positive(F.softplus(output[labels.positive]), labels.distances(), labels)

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {"distances": F.softplus(output)}


@MODELS.register_module()
class StepClassHead(Head):
    """Tells each step's classes from the few steps around it, straight from the streams. It serves training alone.

    The pyramid teaches the streams through a few points for each action, and many layers. This teaches them at every
    step, so that they learn the classes from fewer examples.
    """

    learns_from = PointLabels

    def __init__(
        self, shapes: Shapes, num_classes: int, input: str = "steps", loss_weight: float = 0.5, steps: int = 5
    ) -> None:
        super().__init__(shapes, input, loss_weight, dimensions=2)
        require_count(steps=steps)
        self.conv = nn.Conv1d(self.shape[0], num_classes, steps, padding="same")

    def forward(self, features: Tensor) -> Tensor:
        return self.conv(features.relu()).transpose(1, 2)

    def loss(self, output: Tensor, labels: PointLabels) -> Tensor:
        target, known = labels.step_classes(output.shape[2])
        logits = _only_taught(output, labels)[known].float()
        return F.binary_cross_entropy_with_logits(logits, target[known], reduction="sum") / known.sum().clamp(min=1)

    def predict(self, output: Tensor) -> dict[str, Tensor]:
        return {}


def _only_taught(logits: Tensor, labels: PointLabels) -> Tensor:
    """The classes of other time scales then cost nothing."""
    return logits if labels.taught is None else logits.masked_fill(~labels.taught[:, None], _SURELY_NOT)
