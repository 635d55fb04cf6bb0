"""Which samples an epoch draws. Losses learn from `chances` how to make up for what is left unbalanced."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from vidtoolbox.data.dataset import UNLABELLED
from vidtoolbox.errors import DataError, require
from vidtoolbox.registry import DATA_SAMPLERS


class Sampler(ABC):
    """Draws from samples with these `labels`. Batching and sharding over processes are done for it."""

    def __init__(self, labels: np.ndarray, class_names: Sequence[str]) -> None:
        self.labels, self.class_names = labels, class_names

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """The sample indices of one epoch, always as many. All randomness comes from `rng`."""

    def chances(self) -> np.ndarray:
        """For each sample, the share of draws that it gets."""
        return np.full(len(self.labels), 1 / len(self.labels))


@DATA_SAMPLERS.register_module()
class ShuffleSampler(Sampler):
    """Every sample once, in random order."""

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(len(self.labels))


@DATA_SAMPLERS.register_module()
class ClassBalancedSampler(Sampler):
    """Draws every class, and background, equally often. Windows with no label get `unlabelled_share` of the draws."""

    def __init__(self, labels: np.ndarray, class_names: Sequence[str], unlabelled_share: float = 0.2) -> None:
        super().__init__(labels, class_names)
        require(0 <= unlabelled_share < 1, f"unlabelled_share is from 0 to below 1, not {unlabelled_share}.")
        groups = np.where(labels == UNLABELLED, UNLABELLED, self.group_of(labels))
        self._members = [np.flatnonzero(groups == group) for group in np.unique(groups[groups != UNLABELLED])]
        if not self._members:
            raise DataError("No training sample has a label.")
        self._shares = np.full(len(self._members), 1 / len(self._members))
        if unlabelled_share and UNLABELLED in groups:
            self._members.append(np.flatnonzero(groups == UNLABELLED))
            self._shares = np.append(self._shares * (1 - unlabelled_share), unlabelled_share)

    def group_of(self, labels: np.ndarray) -> np.ndarray:
        """The groups that are drawn equally often."""
        return labels

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        # Exact counts, and no sample twice before its whole group has been drawn.
        cuts = np.floor(np.cumsum(self._shares) * len(self.labels) + rng.random()).astype(np.int64)
        counts = np.diff([0, *cuts[:-1], len(self.labels)])
        drawn = [np.resize(rng.permutation(members), count) for members, count in zip(self._members, counts)]
        return rng.permutation(np.concatenate(drawn))

    def chances(self) -> np.ndarray:
        chances = np.zeros(len(self.labels))
        for members, share in zip(self._members, self._shares):
            chances[members] = share / len(members)
        return chances


@DATA_SAMPLERS.register_module()
class ProposalBalancedSampler(ClassBalancedSampler):
    """Draws action and background equally often, whatever the class."""

    def group_of(self, labels: np.ndarray) -> np.ndarray:
        return (labels < len(self.class_names)).astype(np.int64)
