"""Which action each point of a temporal pyramid answers for."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from vidtoolbox.data import UNLABELLED

_TIE = 1e-3  # steps


@dataclass(frozen=True)
class PointLabels:
    """What is known of each stretch in a batch. Times are in steps."""

    actions: Tensor  # (B, M, 2)
    action_labels: Tensor  # (B, M); UNLABELLED for padding
    ignored: Tensor  # (B, steps) neither action nor background
    points: Tensor  # (B, 3, P) time, stride and validity
    radius: float = 1.5  # strides from an action's centre, within which a point may answer for it
    reach: tuple[float, float] = (2, 4)  # strides, between which the further end must lie; open at the outer levels
    taught: Tensor | None = None  # (B, classes) those that are looked for at the stretch's time scale; None: all

    @cached_property
    def owners(self) -> Tensor:
        """(B, P, M): of the actions that a point qualifies for, the shortest, with any that are as short."""
        times, strides, valid = self.points[..., None].unbind(1)
        starts, ends = self.actions[:, None].unbind(3)
        nearer, further = torch.minimum(times - starts, ends - times), torch.maximum(times - starts, ends - times)
        qualifies = (
            (valid > 0)
            & (self.action_labels[:, None] != UNLABELLED)
            & (
                (nearer > 0)
                | ((strides == 1) & (times - 0.5 <= starts) & (starts < times + 0.5) & (ends - starts <= 1))
            )
            & ((times - (starts + ends) / 2).abs() <= self.radius * strides)
            & ((further >= self.reach[0] * strides) | (strides == 1))
            & ((further <= self.reach[1] * strides) | (strides == strides.amax()))
        )
        lengths = (ends - starts).expand_as(qualifies).masked_fill(~qualifies, torch.inf)
        return qualifies & (lengths <= lengths.amin(dim=2, keepdim=True) + _TIE)

    @cached_property
    def positive(self) -> Tensor:
        """(B, P)"""
        return self.owners.any(dim=2)

    @cached_property
    def counted(self) -> Tensor:
        """(B, P): the points whose class is known."""
        steps = self.points[:, 0].long().clamp(max=self.ignored.shape[1] - 1)
        return self.positive | ((self.points[:, 2] > 0) & ~self.ignored.gather(1, steps))

    def classes(self, count: int) -> Tensor:
        """(B, P, count) ones and zeros."""
        return self._classes_of(self.owners, count)

    def step_classes(self, count: int) -> tuple[Tensor, Tensor]:
        """(B, steps, count) ones and zeros for the classes that hold, and (B, steps) whether that is known."""
        middles, _, valid = self.points[:, :, : self.ignored.shape[1], None].unbind(1)  # the first level is the steps
        starts, ends = self.actions[:, None].unbind(3)
        within = (middles > starts) & (middles < ends)
        return self._classes_of(within, count), (valid[..., 0] > 0) & ~self.ignored

    def _classes_of(self, actions: Tensor, count: int) -> Tensor:
        """From (B, any, M) booleans to (B, any, count) ones and zeros."""
        is_class = self.action_labels[..., None] == torch.arange(count, device=self.points.device)
        return (actions.float() @ is_class.float()).clamp(max=1)

    def distances(self) -> Tensor:
        """(positive points, 2): back to the action's start and on to its end, in strides."""
        batch, point = self.positive.nonzero(as_tuple=True)
        action = self.actions[batch, self.owners[batch, point].float().argmax(dim=1)]
        times, strides = self.points[batch, 0, point], self.points[batch, 1, point]
        return (torch.stack([times - action[:, 0], action[:, 1] - times], dim=1) / strides[:, None]).clamp(min=0.01)
