"""Logistic regression on standardised features, as a linear probe fits it."""

from typing import NamedTuple

import numpy as np

_SURE = 10.0  # the log-odds of a class that all, or none, of the rows have


class Regression(NamedTuple):
    """`targets` are (rows, classes) booleans. Exclusive classes share a softmax, and others have a sigmoid each."""

    features: np.ndarray
    targets: np.ndarray
    is_exclusive: bool

    def fitted(self, c: float) -> tuple[np.ndarray, np.ndarray]:
        """The (classes, channels) weight and the bias, for features as they were given."""
        mean, spread = self.features.mean(axis=0), self.features.std(axis=0)
        spread = np.maximum(spread, 1e-3 * spread.mean() + 1e-9)
        fitting = _one_softmax if self.is_exclusive else _a_sigmoid_each
        weight, bias = fitting((self.features - mean) / spread, self.targets, c)
        return weight / spread, bias - weight / spread @ mean

    def losses(self, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """(rows, classes) cross-entropies. Of exclusive classes, only the right one has any."""
        from scipy.special import log_softmax  # slow to import

        logits = self.features @ weight.T + bias
        if self.is_exclusive:
            return -log_softmax(logits, axis=1) * self.targets
        return np.logaddexp(0, np.where(self.targets, -logits, logits))


def _one_softmax(features: np.ndarray, targets: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    weight, bias = np.zeros((targets.shape[1], features.shape[1])), np.full(targets.shape[1], -_SURE)
    present = np.flatnonzero(targets.any(axis=0))
    bias[present] = 0
    if len(present) > 1:
        slopes, intercepts = _regression(features, targets.argmax(axis=1), c)
        learnt = present[-len(slopes) :]  # two classes give one line, for the second
        weight[learnt], bias[learnt] = slopes, intercepts
    return weight, bias


def _a_sigmoid_each(features: np.ndarray, targets: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    weight, bias = np.zeros((targets.shape[1], features.shape[1])), np.where(targets.any(axis=0), _SURE, -_SURE)
    for label in np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0)):
        (weight[label],), (bias[label],) = _regression(features, targets[:, label], c)
    return weight, bias


def _regression(features: np.ndarray, labels: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import LogisticRegression  # slow to import

    weights = np.full(len(labels), c)  # the same as `C=c`, a setting that scikit-learn is renaming
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features, labels, weights)
    return fitted.coef_, fitted.intercept_
