"""Holding out, folds and cuts in time, on records alone."""

from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from vidtoolbox.splits import likeness
from vidtoolbox.splits.folds import make_folds
from vidtoolbox.splits.holdout import hold_out
from vidtoolbox.splits.seen import Seen
from vidtoolbox.splits.stretches import GAP_SECONDS, cut_by_time
from vidtoolbox.structures import Action, VideoRecord


def random_clips(rng, mixed_groups):
    labels = [f"class{n}" for n in range(rng.integers(2, 6)) for _ in range(rng.choice([1, 2, 3, 8, 40]))]
    spread = len(labels) // rng.integers(1, 5) + 2
    groups = [f"{'' if mixed_groups else label}{rng.integers(spread)}" for label in labels]
    return [VideoRecord(str(n), Path(), label=label, group=g) for n, (label, g) in enumerate(zip(labels, groups))]


def groups_of(records):
    return {record.group for record in records}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_no_group_is_on_both_sides_and_every_class_is_trained_on(seed, exact):
    records = random_clips(np.random.default_rng(seed), mixed_groups=seed % 2)
    kept, held = hold_out(records, 0.2, seed, exact=exact)
    assert len(kept) + len(held) == len(records)
    assert not groups_of(kept) & groups_of(held)
    assert {record.label for record in kept} == {record.label for record in records}
    assert set(hold_out(records[::-1], 0.2, seed, exact=exact)[1]) == set(held)
    if seed % 2 == 0:  # with groups of one class each, any class with two groups can reach both sides
        group_counts = Counter(label for label, _ in {(record.label, record.group) for record in records})
        assert {record.label for record in held} == {label for label, count in group_counts.items() if count > 1}


@pytest.mark.parametrize("seed", range(10))
def test_lots_alone_keep_old_videos_in_place_once_classes_are_large(seed):
    records = [VideoRecord(str(n), Path(), label=str(n % 3), group=str(n)) for n in range(400)]
    before, after = (set(hold_out(records[:count], 0.2, seed)[1]) for count in (200, 400))
    assert before == after & set(records[:200])
    assert 0.14 < len(after) / 400 < 0.26


def test_an_exact_split_takes_the_share_of_each_class():
    sizes = {"a": 40, "b": 20, "c": 4, "d": 1}
    records = [VideoRecord(f"{c}{n}", Path(), label=c, group=f"{c}{n}") for c in sizes for n in range(sizes[c])]
    assert Counter(record.label for record in hold_out(records, 0.25, 0, exact=True)[1]) == {"a": 10, "b": 5, "c": 1}


@pytest.mark.parametrize("seed", range(20))
def test_two_videos_with_the_action_and_three_without_put_one_on_each_side(seed):
    records = [VideoRecord(str(n), Path(), actions=(Action("fall", 1, 2),) * (n < 2), group=str(n)) for n in range(5)]
    assert [sum(bool(record.actions) for record in side) for side in hold_out(records, 0.2, seed)] == [1, 1]


@pytest.mark.parametrize("seed", range(20))
def test_folds_hold_each_video_once_in_whole_groups(seed):
    records = random_clips(np.random.default_rng(seed), mixed_groups=True)
    folds = make_folds(records, 2 + seed % 4, seed)
    assert sorted(record.name for fold in folds for record in fold) == sorted(record.name for record in records)
    assert not any(groups_of(one) & groups_of(other) for one, other in combinations(folds, 2))


def test_folds_are_even_in_size_and_in_classes():
    records = [
        VideoRecord(str(n), Path(), actions=(Action("rare" if n < 3 else "usual", 1, 2),), group=str(n))
        for n in range(27)
    ]
    for fold in make_folds(records, 3, 0):
        assert Counter(label for record in fold for label in record.labels) == {"usual": 8, "rare": 1}


@pytest.mark.parametrize("seed", range(40))
def test_stretches_of_time_keep_a_gap_and_a_model_knows_which_it_has_seen(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 580, rng.choice([2, 3, 10, 200]))
    actions = tuple(Action(str(rng.integers(3)), start, start + rng.uniform(0.5, 20)) for start in starts)
    record = VideoRecord("long.mp4", Path(), actions=actions, content="abc")
    stretches = cut_by_time(record, 600)
    for earlier, later in combinations(stretches, 2):
        assert later.within[0] - earlier.within[1] >= GAP_SECONDS - 0.002
    for stretch in stretches:
        assert all(stretch.within[0] <= action.start < action.end <= stretch.within[1] for action in stretch.actions)
    assert len(actions) >= sum(len(stretch.actions) for stretch in stretches) >= 0.9 * len(actions) - 1

    kept, held = hold_out(stretches, 0.2, seed, exact=True)
    seen = Seen().plus(kept)
    assert [stretch in seen for stretch in (*kept, *held)] == [True] * len(kept) + [False] * len(held)
    unseen = seen.unseen_stretches(record, 600)
    assert not any(stretch in seen for stretch in unseen)
    assert sum(len(stretch.actions) for stretch in unseen) >= sum(len(stretch.actions) for stretch in held)


@pytest.mark.parametrize("seed", range(5))
def test_chains_are_the_connected_sets_however_many_rows_are_taken_at_once(monkeypatch, seed):
    monkeypatch.setattr(likeness, "_ROWS_AT_ONCE", 7)
    angles = np.random.default_rng(seed).uniform(0, 3, 60)
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    expected = connected_components(vectors @ vectors.T >= 0.998)[1]
    assert likeness.chains(vectors, 0.998).tolist() == expected.tolist()
