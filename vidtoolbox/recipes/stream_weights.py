"""Choosing which streams a model keeps, and how much each counts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from vidtoolbox.config import setting_at
from vidtoolbox.models import LinearProbe
from vidtoolbox.recipes.open_settings import beside, keys_of, open_settings
from vidtoolbox.recipes.out_of_fold import Fold, pooled
from vidtoolbox.registry import MODELS
from vidtoolbox.tasks import Task
from vidtoolbox.tasks.base import FEWEST_CASES

_SHARES = (0.25, 0.5, 0.75)
_CLEAR_GAIN = 0.02  # a stream that adds less is dropped, since every prediction would pay for it
_FEWEST_ERRORS = 10

Shares = tuple[float, ...]
"""A weight for each stream, in order."""


def is_probe(stream: Any) -> bool:
    return isinstance(stream, Mapping) and LinearProbe in getattr(MODELS.get(str(stream.get("type"))), "__mro__", ())


@dataclass(frozen=True)
class OpenStreams:
    """The streams of a config that leaves their weights open, in its order, which is the order of preference."""

    key: str  # of the weights
    networks: list[str]
    probes: list[str]

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "OpenStreams | None":
        for key in keys_of("stream_weights", open_settings(config)):
            streams = {**(setting_at(config, beside(key, "streams")) or {})}
            streams.setdefault("backbone", setting_at(config, beside(key, "backbone")))
            networks = [name for name, stream in streams.items() if stream is not None and not is_probe(stream)]
            return cls(key, networks, [name for name, stream in streams.items() if is_probe(stream)])
        return None

    @property
    def names(self) -> list[str]:
        return [*self.networks, *self.probes]

    def choose(self, task: Task, folds: Sequence[Fold]) -> dict[str, float]:
        @cache
        def score(weights: Shares) -> float:
            return task.merit(pooled(folds, dict(zip(self.names, weights))))

        cases = sum(len(record.labels) for fold in folds for record in fold.records)
        search = _Search(score, cases, len(self.networks), len(self.probes))
        return dict(zip(self.names, search.with_first_probe(search.with_a_network(search.clear_gains()))))

    def settings(self, weights: Mapping[str, float]) -> dict[str, Any]:
        """These weights, and the streams without one removed. One network always stays, for the neck and the heads."""
        kept = {name: weight for name, weight in weights.items() if weight}
        if not any(name in kept for name in self.networks):
            kept = {self.networks[0]: 0, **kept}
        return {
            self.key: kept,
            **{f"{beside(self.key, 'streams')}.{name}": None for name in weights if name not in kept},
        }


@dataclass(frozen=True)
class _Search:
    """The rules by which weights are chosen from their `score` on so many `cases`. Networks come before probes."""

    score: Callable[[Shares], float]
    cases: int
    networks: int
    probes: int

    def clear_gains(self) -> Shares:
        """Starts from the best stream, and mixes in others for as long as one gains clearly."""
        count = self.networks + self.probes
        alone = [_mixed((0,) * count, number, 1) for number in range(count)]
        chosen = next(one for one in alone if self.score(one) >= max(map(self.score, alone)) - _CLEAR_GAIN)
        while candidates := self._additions(chosen):
            if self.score(best := max(candidates, key=self.score)) < self.score(chosen) + _CLEAR_GAIN:
                break
            chosen = best
        return chosen

    def with_a_network(self, chosen: Shares) -> Shares:
        """Where only probes have weight, the first network stays in the model and is paid for, so it need not gain."""
        if any(chosen[: self.networks]):
            return chosen
        mixed = _mixed(chosen, 0, _SHARES[0])
        return mixed if self.score(mixed) > self.score(chosen) - _CLEAR_GAIN else chosen

    def with_first_probe(self, chosen: Shares) -> Shares:
        """A pretrained model is known for holding up in new places, which few cases, or few errors, cannot show.

        The first probe then counts for half, unless that is worse by more than the score's standard error.
        """
        if not self.probes or chosen[self.networks] or not (self.cases < FEWEST_CASES or self._has_few_errors(chosen)):
            return chosen
        mixed = _mixed(chosen, self.networks, 0.5)
        return mixed if self.score(mixed) >= self.score(chosen) - 0.5 / math.sqrt(self.cases) else chosen

    def _additions(self, chosen: Shares) -> list[Shares]:
        """Motion is blind to the scene. Another network that mends a few errors may only know the scenes."""
        first = self.networks if self._has_few_errors(chosen) else 1
        unused = [number for number in (0, *range(first, len(chosen))) if not chosen[number]]
        return [_mixed(chosen, number, share) for number in unused for share in _SHARES]

    def _has_few_errors(self, weights: Shares) -> bool:
        return self.cases * (1 - self.score(weights)) < _FEWEST_ERRORS


def _mixed(weights: Shares, added: int, share: float) -> Shares:
    return tuple(round((1 - share) * weight + share * (number == added), 4) for number, weight in enumerate(weights))
