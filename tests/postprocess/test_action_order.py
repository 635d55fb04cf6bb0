from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from vidtoolbox import testing
from vidtoolbox.errors import ConfigError
from vidtoolbox.ops.chains import JOINT, chain_chances
from vidtoolbox.postprocess import ActionOrder
from vidtoolbox.structures import Action, Segments, VideoRecord


def video(labels, every=4, length=4):
    actions = (Action(label, number * every, number * every + length) for number, label in enumerate(labels))
    return VideoRecord("v", Path(), actions=tuple(actions))


def trained_on(*videos):
    return dict(ActionOrder.derive(videos, "abc"), num_classes=3)


def candidates(xp, *rows):
    table = xp.asarray(rows, dtype=xp.float32)
    return Segments(segment=table[:, :2], label=table[:, 2].astype(xp.int64), score=table[:, 3])


@pytest.mark.parametrize("seed", range(10))
def test_the_chances_are_those_of_listing_every_chain(seed):
    rng = np.random.default_rng(seed)
    starts, lengths = rng.integers(0, 4, 8) * 2 + rng.normal(0, 0.2, 8), rng.choice([2, 4], 8) + rng.normal(0, 0.2, 8)
    segments, labels = np.stack([starts, starts + lengths], axis=1), rng.integers(0, 3, 8)
    odds, joined, apart = rng.uniform(0.1, 5, 8), rng.uniform(0.1, 3, (3, 3)), 0.2

    def factor(first, second):
        gap, pair = segments[second, 0] - segments[first, 1], lengths[[first, second]]
        closeness = np.exp(-(gap**2) / (2 * JOINT**2 * pair.prod())) * (abs(gap) < pair.min() / 2)
        return joined[labels[first], labels[second]] * closeness + apart * (gap > 0)

    total, holding = 1.0, np.zeros(8)
    for chain in (list(c) for size in range(1, 9) for c in combinations(np.argsort(segments[:, 1]), size)):
        weight = odds[chain].prod() * np.prod([factor(*pair) for pair in pairwise(chain)])
        total += weight
        holding[chain] += weight
    assert chain_chances(segments, labels, odds, joined, apart) == pytest.approx(holding / total)


def test_the_middle_of_a_day_long_chain_is_judged_as_that_of_a_short_one():
    def middle(count):
        starts = np.arange(count) * 20.0
        segments, labels = np.stack([starts, starts + 20], axis=1), np.zeros(count, int)
        return chain_chances(segments, labels, np.full(count, 3.0), np.ones((1, 1)), 0.3)[count // 2]

    assert 0.5 < middle(41) < 1
    assert middle(4321) == pytest.approx(middle(41))


def test_neighbours_settle_a_doubtful_class_and_a_doubtful_end(xp):
    step = ActionOrder(**trained_on(video("abc" * 10)))
    sure = [(0, 4, 0, 0.8), (8, 12, 2, 0.8)]
    found = candidates(xp, (4, 8, 1, 0.4), (4, 8, 0, 0.5), (4, 5.5, 1, 0.5), *sure)
    right, wrong_class, wrong_end, *others = step(found, 12).score.tolist()
    assert right > 0.4 > max(wrong_class, wrong_end)
    assert min(others) > 0.8


def test_a_sure_action_in_an_order_never_seen_is_still_found(xp):
    step = ActionOrder(**trained_on(video("abc" * 100)))
    backwards = candidates(xp, *((4 * number, 4 * number + 4, 2 - number % 3, 0.9) for number in range(9)))
    assert min(step(backwards, 36).score.tolist()) > 0.8


@pytest.mark.parametrize(
    "videos",
    [
        [video(np.random.default_rng(0).choice(list("abc"), 60))],
        [video("abc" * 10, every=9)],
        [video("abc" * 10, length=7)],
        [video("a" * 30)],
        [video("ab")],
        [video("")],
    ],
    ids=["any order", "apart", "overlapping", "one class", "one pair", "no action"],
)
def test_without_an_order_the_scores_stay(videos):
    found = candidates(np, (0, 4, 0, 0.8), (0, 4, 1, 0.7))
    assert ActionOrder(**trained_on(*videos))(found, 12).score.tolist() == found.score.tolist()


def test_it_keeps_the_contract_when_it_has_an_order(xp):
    testing.check_post_processor(dict(trained_on(video("abc" * 10)), type="ActionOrder"), xp=xp)


@pytest.mark.parametrize("follows", [[[0, 2, 5]], [["a", "b", 3]], [[0, 1, -5]], "auto"])
def test_rows_that_are_not_counts_of_its_classes_are_refused(follows):
    with pytest.raises(ConfigError, match="numbered from 0 to 1"):
        ActionOrder(follows, num_classes=2)


def test_training_names_the_order_that_it_found_and_none_turns_it_off(caplog):
    caplog.set_level("INFO", "vidtoolbox")
    settings, found = trained_on(video("abc" * 10)), candidates(np, (0, 4, 0, 0.8))
    assert "a then b, b then c, c then a." in caplog.text
    assert ActionOrder(**settings | {"follows": None})(found, 4).score.tolist() == found.score.tolist()
