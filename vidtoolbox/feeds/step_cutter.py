"""From the steps of a video, as they arrive, to the stretches that its neck and heads take."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidtoolbox.feeds.base import Cutter, Piece

if TYPE_CHECKING:
    from vidtoolbox.feeds.steps import StepFeed

BATCH_STEPS = 256

Steps = dict[str, Any]
"""Arrays or tensors with time first."""


class Stretch(NamedTuple):
    steps: Steps
    first: int  # the number of its first step
    own: slice  # the part of it that is not context


class Stretches:
    """Gives stretches of `length` steps, with `context` on either side wherever the sequence has it."""

    def __init__(self, length: int, context: int, joined: Callable[[Sequence[Any]], Any] = np.concatenate) -> None:
        self.length, self.context, self._joined = length, context, joined
        self._held: Steps = {}
        self._first = self._lead = self._count = 0

    def push(self, steps: Steps) -> list[Stretch]:
        self._held = {name: self._joined([self._held[name], v]) if self._held else v for name, v in steps.items()}
        self._count = len(next(iter(self._held.values())))
        ready = []
        while self._count > (stop := self._lead + self.length) + self.context:
            with_context = {name: values[: stop + self.context] for name, values in self._held.items()}
            ready.append(Stretch(with_context, self._first, slice(self._lead, stop)))
            dropped = max(stop - self.context, 0)
            self._held = {name: values[dropped:] for name, values in self._held.items()}
            self._first, self._lead, self._count = self._first + dropped, stop - dropped, self._count - dropped
        return ready

    def finish(self) -> Stretch:
        """All that is left, which is at least one step."""
        return Stretch(self._held, self._first, slice(self._lead, self._count))


class StepCutter(Cutter):
    """Encodes every `stride`th step, and cuts the result into pieces. Both equal one pass over the whole video."""

    def __init__(self, feed: "StepFeed", stride: int, length: int, context: int) -> None:
        self.feed, self.stride, self._pushed = feed, stride, 0
        self._values = Stretches(min(BATCH_STEPS, length), feed.encoder_context)
        self._encoded = Stretches(length, context, feed.joined)

    def push(self, batch: Mapping[str, np.ndarray]) -> list[Piece]:
        taken = slice(-self._pushed % self.stride, None, self.stride)
        self._pushed += len(next(iter(batch.values())))
        values = {name: steps[taken] for name, steps in batch.items()}
        return [piece for stretch in self._values.push(values) for piece in self._encode(stretch)]

    def finish(self) -> list[Piece]:
        return [*self._encode(self._values.finish()), self._piece(self._encoded.finish(), is_last=True)]

    def peek(self) -> list[Piece]:
        twin = copy.copy(self)
        twin._encoded = copy.copy(self._encoded)  # which never changes an array in place
        return twin.finish() if self._pushed else []

    def _encode(self, stretch: Stretch) -> list[Piece]:
        own = {name: values[stretch.own] for name, values in self.feed.encoded(stretch.steps).items()}
        return [self._piece(ready) for ready in self._encoded.push(own)]

    def _piece(self, stretch: Stretch, is_last: bool = False) -> Piece:
        own, seconds = stretch.own, self.stride / self.feed.rate
        return Piece(
            self.feed.piece_inputs(stretch.steps),
            spans=(stretch.first + np.array([[own.start, math.inf if is_last else own.stop]])) * seconds,
            lengths=np.array([own.stop - own.start]),
            offset=stretch.first * seconds,
            step_seconds=seconds,
            classes=np.array(self.feed.class_strides) == self.stride,
        )


class Cutters(Cutter):
    """Gives each batch to all of them."""

    def __init__(self, cutters: Sequence[Cutter]) -> None:
        self.cutters = cutters

    def push(self, batch: Any) -> list[Piece]:
        return [piece for cutter in self.cutters for piece in cutter.push(batch)]

    def finish(self) -> list[Piece]:
        return [piece for cutter in self.cutters for piece in cutter.finish()]

    def peek(self) -> list[Piece]:
        return [piece for cutter in self.cutters for piece in cutter.peek()]
