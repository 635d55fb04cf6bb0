"""How likely each segment is to be a link in the one chain of actions that a video holds.

A chain is any run of segments that follow one another. Its weight is the product of its segments' odds and of a factor
for each two neighbours. All chains are summed, by the forward-backward algorithm (Rabiner, 1989), in linear time.
"""

import numpy as np

JOINT = 0.1
"""The usual distance between one segment's end and the start of one that joins it, as a share of their lengths."""


def chain_chances(
    segments: np.ndarray, labels: np.ndarray, odds: np.ndarray, joined: np.ndarray, apart: float
) -> np.ndarray:
    """The share of all chains' weight that holds each segment. Segments have a length, and all weights are positive.

    `joined[a, b]` is the factor where a segment of class `b` starts just as one of class `a` ends. It falls off with
    the distance between them. `apart` is added to it wherever they do not overlap.
    """
    log_odds = np.log(odds)
    ending_in = _log_weights_ending_in(segments, labels, log_odds, joined, apart)
    starting_with = _log_weights_ending_in(-segments[:, ::-1], labels, log_odds, joined.T, apart)
    return np.exp(ending_in + starting_with - log_odds - np.logaddexp.reduce(ending_in, initial=0))


def _log_weights_ending_in(
    segments: np.ndarray, labels: np.ndarray, log_odds: np.ndarray, joined: np.ndarray, apart: float
) -> np.ndarray:
    order = np.argsort(segments[:, 1], kind="stable")
    (starts, ends), labels = segments[order].T, labels[order]
    lengths = ends - starts
    firsts, earlier, stops = (np.searchsorted(ends, starts + share * lengths) for share in (-0.5, 0, 0.5))
    weights, totals = log_odds[order], np.full(len(order) + 1, -np.inf)  # `totals` sums the weights before each
    for row, near in enumerate(map(slice, firsts.tolist(), stops.tolist())):
        gaps = starts[row] - ends[near]
        factors = joined[labels[near], labels[row]] * np.exp(
            gaps * gaps / (-2 * JOINT**2 * lengths[row] * lengths[near])
        )
        factors *= 2 * np.abs(gaps) < np.minimum(lengths[near], lengths[row])  # the same pairs in both directions
        scale = max(totals[near.stop], 0.0)  # a long video's weights fit no float
        before = factors @ np.exp(weights[near] - scale) + apart * np.exp(totals[earlier[row]] - scale) + np.exp(-scale)
        weights[row] += scale + np.log(before)
        totals[row + 1] = np.logaddexp(totals[row], weights[row])
    return weights[np.argsort(order)]
