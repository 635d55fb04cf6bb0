from itertools import pairwise, product

import numpy as np
import pytest
from helpers import random_segments

from vidtoolbox.ops import spans
from vidtoolbox.ops.paths import steadiest_path

TIMES = np.arange(200) + 0.5


def marked(some):
    return np.array([any(start <= time < end for start, end in some) for time in TIMES])


@pytest.mark.parametrize("seed", range(20))
def test_sets_of_time_equal_their_marked_moments(seed):
    rng = np.random.default_rng(seed)
    first, second, probes = (random_segments(rng, rng.integers(0, 8), grid=1).tolist() for _ in range(3))
    second += [(50, np.inf)] * (seed % 2)
    assert (spans.holds(first, TIMES) == marked(first)).all()
    assert (marked(spans.common(first, second)) == marked(first) & marked(second)).all()
    assert (marked(spans.outside(second, 10, 40)) == ~marked(second) & marked([(10, 40)])).all()
    assert spans.total(first) == marked(first).sum()
    probes = [probe for probe in probes if probe[1] > probe[0]]
    expected = [marked(second)[marked([probe])].mean() > 0.5 for probe in probes]
    assert spans.mostly_in(second, np.reshape(probes, (-1, 2))).tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_no_path_beats_the_steadiest(seed):
    rng = np.random.default_rng(seed)
    logs, cost = rng.normal(size=(rng.integers(1, 7), 2, 3)), rng.uniform(0, 2, (3, 3)) * (1 - np.eye(3))

    def worth(path, number):
        return logs[range(len(logs)), number, path].sum() - sum(cost[pair] for pair in pairwise(path))

    for number, path in enumerate(steadiest_path(logs, cost).T):
        best = max(worth(list(other), number) for other in product(range(3), repeat=len(logs)))
        assert worth(path, number) == pytest.approx(best)
