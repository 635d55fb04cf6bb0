"""Choosing which streams a model keeps, and how much each counts."""

import math
from collections.abc import Mapping, Sequence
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
        """Starts from the best stream, and mixes in others for as long as one gains clearly."""
        count = len(self.names)

        @cache
        def score(weights: tuple[float, ...]) -> float:
            return task.merit(pooled(folds, dict(zip(self.names, weights))))

        def mixed(weights: Sequence[float], added: int, share: float) -> tuple[float, ...]:
            return tuple(round((1 - share) * weight + share * (n == added), 4) for n, weight in enumerate(weights))

        cases = sum(len(record.labels) for fold in folds for record in fold.records)

        def has_few_errors(weights: tuple[float, ...]) -> bool:
            return cases * (1 - score(weights)) < _FEWEST_ERRORS

        def additions(weights: tuple[float, ...]) -> list[tuple[float, ...]]:
            """Motion is blind to the scene. Another network that mends a few errors may only know the scenes."""
            first = len(self.networks) if has_few_errors(weights) else 1
            return [mixed(weights, n, s) for n in (0, *range(first, count)) if not weights[n] for s in _SHARES]

        alone = [mixed([0] * count, number, 1) for number in range(count)]
        chosen = next(one for one in alone if score(one) >= max(map(score, alone)) - _CLEAR_GAIN)
        while candidates := additions(chosen):
            if score(best := max(candidates, key=score)) < score(chosen) + _CLEAR_GAIN:
                break
            chosen = best

        # Where only probes have weight, the first network stays in the model and is paid for, so it need not gain.
        if not any(chosen[: len(self.networks)]):
            with_network = mixed(chosen, 0, _SHARES[0])
            chosen = with_network if score(with_network) > score(chosen) - _CLEAR_GAIN else chosen

        # A pretrained model is known for holding up in new places, which few cases, or few errors, cannot show. So the
        # first probe then counts for half, unless that is worse by more than the score's standard error.
        if self.probes and (cases < FEWEST_CASES or has_few_errors(chosen)) and not chosen[len(self.networks)]:
            with_probe = mixed(chosen, len(self.networks), 0.5)
            chosen = with_probe if score(with_probe) >= score(chosen) - 0.5 / math.sqrt(cases) else chosen
        return dict(zip(self.names, chosen))

    def settings(self, weights: Mapping[str, float]) -> dict[str, Any]:
        """These weights, and the streams without one removed. One network always stays, for the neck and the heads."""
        kept = {name: weight for name, weight in weights.items() if weight}
        if not any(name in kept for name in self.networks):
            kept = {self.networks[0]: 0, **kept}
        return {
            self.key: kept,
            **{f"{beside(self.key, 'streams')}.{name}": None for name in weights if name not in kept},
        }
