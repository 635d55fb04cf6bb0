"""Choosing stream weights, from made-up scores for each mixture."""

from types import SimpleNamespace

import pytest

from vidtoolbox.recipes import stream_weights
from vidtoolbox.recipes.stream_weights import OpenStreams


def chosen(monkeypatch, cases, merit):
    monkeypatch.setattr(stream_weights, "pooled", lambda _folds, weights: weights)
    fold = SimpleNamespace(records=[SimpleNamespace(labels=["a"] * cases)])
    streams = OpenStreams("weights", ["motion", "looks"], ["probe"])
    weights = streams.choose(SimpleNamespace(merit=lambda weights: merit(**weights)), [fold])
    return {name for name, weight in weights.items() if weight}


@pytest.mark.parametrize(("cases", "kept"), [(1000, {"motion", "looks"}), (100, {"motion", "probe"})])
def test_a_small_gain_counts_only_where_there_are_errors_enough_to_show_it(monkeypatch, cases, kept):
    assert chosen(monkeypatch, cases, lambda motion, looks, probe: (0.94 + 0.04 * bool(looks)) * bool(motion)) == kept


def test_a_probe_that_clearly_does_harm_is_dropped_however_few_the_cases(monkeypatch):
    assert chosen(monkeypatch, 20, lambda motion, looks, probe: motion) == {"motion"}


@pytest.mark.parametrize(("harm", "kept"), [(0.01, {"motion", "probe"}), (0.2, {"probe"})])
def test_the_network_that_stays_beside_a_probe_counts_unless_it_does_harm(monkeypatch, harm, kept):
    assert chosen(monkeypatch, 1000, lambda motion, looks, probe: (0.8 - harm * (probe < 1)) * bool(probe)) == kept
