from pathlib import Path

import numpy as np
import pytest

from vidtoolbox.errors import ConfigError
from vidtoolbox.evaluation import Comparison, DetectionMAP, headline, score
from vidtoolbox.evaluation.thresholds import default_threshold, operating_points, threshold_for
from vidtoolbox.postprocess import PlattScaling, TemperatureScaling
from vidtoolbox.structures import Action, Segments, VideoRecord
from vidtoolbox.tasks import task_named


def judged(scores, right):
    order = np.argsort(-np.asarray(scores), kind="stable")
    return Segments(score=np.asarray(scores, float), right=np.asarray(right, bool))[order]


def test_right_detections_that_score_low_are_shown():
    assert 0.05 < default_threshold(judged([0.12, 0.11, 0.05, 0.02], [1, 1, 0, 0]), 2) <= 0.11


def test_the_threshold_is_at_the_low_end_of_a_gap_between_right_and_wrong():
    assert default_threshold(judged([0.9, 0.88, 0.123, 0.02], [1, 1, 0, 0]), 2) == 0.13


@pytest.mark.parametrize("seed", range(50))
def test_the_default_threshold_never_hides_all_that_is_right_and_the_others_give_what_was_asked(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 400))
    found = judged(rng.random(count) ** rng.uniform(0.1, 9) * rng.random(), rng.random(count) < rng.random())
    right = found.fields["right"]
    truths = int(right.sum() + rng.integers(1, 9))
    points = operating_points(found, truths)
    assert default_threshold(found, truths) <= 0.5
    if right.any():
        assert right[found.score >= default_threshold(found, truths)].any()
        recall, precision = rng.uniform(0.01, 1) * right.sum() / truths, rng.uniform(0.01, 1) * points[-1].precision
        assert right[found.score >= threshold_for(points, recall, None)].sum() / truths >= recall - 1e-4
        assert right[found.score >= threshold_for(points, None, precision)].mean() >= precision - 1e-4
        with pytest.raises(ConfigError, match="No threshold gave a recall of 1"):
            threshold_for(points, 1, None)


def test_platt_scaling_finds_the_true_chances():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.01, 0.6, 20_000)
    chances = 1 / (1 + np.exp(-(2 * np.log(scores / (1 - scores)) + 3)))
    scaling = PlattScaling(**PlattScaling.fit(judged(scores, rng.random(len(scores)) < chances)))
    assert scaling(Segments(score=scores), 1).score == pytest.approx(chances, abs=0.02)
    assert scaling(Segments(score=np.array([scaling.uncalibrated(0.3)])), 1).score == pytest.approx(0.3)


def test_temperature_scaling_flattens_an_overconfident_classifier():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 5000)
    truth = (rng.random((5000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    scores = chances**3 / (chances**3).sum(axis=1, keepdims=True)
    rows = Segments(video=np.arange(15_000) // 3, score=scores.ravel(), right=np.eye(3, dtype=bool)[truth].ravel())
    scaling = TemperatureScaling(**TemperatureScaling.fit(rows))
    assert scaling(Segments(score=scores[0]), 1).score == pytest.approx(chances[0], abs=0.03)


@pytest.fixture
def comparison():
    actions = (Action("fall", 0, 10), Action("fall", 20, 30), Action("sit", 40, 50))
    rows = np.array([(0, 0, 9, 0.9), (0, 1, 10, 0.8), (0, 20, 30, 0.1), (1, 40, 46, 0.7), (1, 70, 80, 0.6)])
    found = Segments(video=np.zeros(5, int), label=rows[:, 0].astype(int), segment=rows[:, 1:3], score=rows[:, 3])
    return Comparison([VideoRecord("v", Path(), actions=actions)], ["fall", "sit"], found, seconds=900)


def test_what_a_threshold_shows_and_costs(comparison):
    rates = task_named("detect").at_threshold(comparison, 0.5)["at_threshold"]
    assert [rates[name] for name in ("found", "false_alarms", "precision", "false_alarms_per_hour")] == [2, 2, 0.5, 8]
    assert (rates["recall"], rates["f1"]) == pytest.approx((2 / 3, 4 / 7))
    assert (rates["per_class"]["fall"]["recall"], rates["per_class"]["sit"]["recall"]) == (0.5, 1)
    assert rates["best_f1"] == pytest.approx(6 / 8)  # at 0.1, which shows the second fall


def test_two_metrics_of_one_kind_are_both_given(comparison):
    values = score([DetectionMAP(tiou=0.5), DetectionMAP(tiou=0.7)], comparison)
    assert values["mAP"] == pytest.approx({"0.5": 11 / 12})
    assert values["DetectionMAP_2"]["mAP"] == pytest.approx({"0.7": 5 / 12})
    assert headline(values)["DetectionMAP_2/average_mAP"] == pytest.approx(5 / 12)


def test_the_default_threshold_takes_as_many_false_alarms_as_chance_could_hide():
    wrong = np.arange(40, 0, -4) / 100 + 0.005
    found = judged([0.9] * 100 + wrong.tolist(), [1] * 100 + [0] * 10)
    assert default_threshold(found, 100) == 0.21  # five of them cost 0.024 of F1, and six cost 0.029
