from pathlib import Path

import numpy as np
import pytest
from helpers import encode

import vidtoolbox
from vidtoolbox.features import FeatureStore, FlowExtractor, StepClock
from vidtoolbox.recipes.open_settings import Recipe
from vidtoolbox.recipes.time_scales import time_scales
from vidtoolbox.structures import Action, VideoRecord
from vidtoolbox.video import VideoInfo


def scales(edges_and_actions):
    infos = {Path(str(n)): VideoInfo(np.asarray(edges), 8, 8) for n, (edges, _) in enumerate(edges_and_actions)}
    records = [VideoRecord(str(p), p, actions=tuple(a)) for p, (_, a) in zip(infos, edges_and_actions)]
    return time_scales(records, infos, sorted({label for r in records for label in r.labels}), Recipe(), 8)


@pytest.mark.parametrize("seed", range(30))
def test_every_class_gets_steps_enough_and_fits_a_training_stretch(seed):
    rng = np.random.default_rng(seed)
    typical = [0.2, 600] if seed == 0 else np.exp(rng.uniform(np.log(0.2), np.log(600), rng.integers(1, 5)))
    actions = [
        Action(f"class{number}", 100, 100 + seconds * rng.uniform(0.8, 1.25))
        for number, seconds in enumerate(typical)
        for _ in range(rng.choice([2, 20, 300]))
    ]
    chosen = scales([(np.arange(25 * 3600) / 25, actions)])
    for seconds, stride in zip(typical, chosen["class_strides"] or [1] * len(typical)):
        steps = seconds * chosen["step_rate"] / stride
        assert 3.5 < steps < min(chosen["stretch_steps"], 6 * 2 ** chosen["pyramid_levels"])
    assert chosen["stretch_steps"] <= 1024


def test_the_rate_follows_the_usual_frame_rate_and_not_the_mean():
    triggered = np.concatenate([start + np.arange(100) / 25 for start in (0, 200, 400)])
    assert scales([(triggered, [Action("a", 1, 3)])])["step_rate"] == 10
    slow, usual = (np.arange(60.0), [Action("a", 1, 4)]), (np.arange(1500) / 25, [Action("a", 1, 4)])
    assert scales([slow, slow, slow, usual])["step_rate"] == 10


def test_a_pause_costs_no_steps_and_times_come_back_as_the_video_s(tmp_path):
    path = encode(tmp_path / "triggered.mkv", 100, ticks=[*range(50), *range(2550, 2600)])
    assert len(list(FeatureStore({"motion": FlowExtractor(pixels=2000)}, 10).steps("motion", path))) == 40
    clock = StepClock(vidtoolbox.open_video(path).info, 10)
    assert clock.steps_at(np.array([1, 50, 103])) == pytest.approx([10, 20, 30])
    assert clock.video_spans(np.array([[0.5, 1], [1, 3], [2.5, 4]])) == pytest.approx(
        np.array([[0.5, 1], [1, 103], [102.5, 104]])
    )
    found = vidtoolbox.load(Path(__file__).parents[1] / "inference/format_1/detect.safetensors").predict(path, 0)
    assert not any(2.01 < time < 101.99 for prediction in found for time in (prediction.start, prediction.end))
    assert any(prediction.start > 102 for prediction in found)


def write_features(folder, name, seconds, actions, rng):
    """Ready features at 25 a second, in which each class raises a channel. Returns the table's rows."""
    times, features = np.arange(25 * seconds) / 25, rng.normal(0, 0.1, (25 * seconds, 4))
    for label, start, end in actions:
        features[(times >= start) & (times < end), ord(label[0]) % 4] += 1
    np.save(folder / f"{name}.npy", features.astype(np.float32))
    (folder / "features.json").write_text('{"stride": 1, "window": 1, "fps": 25}')
    return "".join(f"{name},{start},{end},{label},{name.partition('_')[0]}\n" for label, start, end in actions)


@pytest.mark.slow
@pytest.mark.training
def test_actions_of_a_fifth_of_a_second_and_of_eight_minutes_are_both_found(tmp_path):
    rng, rows = np.random.default_rng(0), "video,start,end,label,split\n"
    for name in ("train_0", "train_1", "train_2", "val_0"):
        start = rng.uniform(60, 300)
        blinks = [("blink", time, time + 0.2) for time in np.arange(5, 890, 20) + rng.uniform(0, 9, 45)]
        rows += write_features(tmp_path, name, 900, [("sleep", start, start + rng.uniform(420, 540)), *blinks], rng)
    (tmp_path / "a.csv").write_text(rows)
    options = {"model.width": 24, "train_cfg.max_iters": 250, "recipe.folds": 0}
    per_class = vidtoolbox.train("detect", tmp_path / "a.csv", tmp_path / "run", options)["per_class"]
    assert min(per_class["blink"]["0.5"], per_class["sleep"]["0.5"]) > 0.9


@pytest.mark.slow
@pytest.mark.training
def test_all_of_397_repetitions_in_ten_minutes_are_found(tmp_path):
    rng, rows = np.random.default_rng(0), "video,start,end,label,split\n"
    for name, seconds, count in (("train_0", 90, 55), ("val_0", 600, 397)):
        starts = 1 + 1.5 * np.arange(count) + rng.uniform(0, 0.2, count)
        rows += write_features(tmp_path, name, seconds, [("lift", start, start + 0.8) for start in starts], rng)
    (tmp_path / "a.csv").write_text(rows)
    options = {"model.width": 24, "train_cfg.max_iters": 120, "recipe.folds": 1}
    values = vidtoolbox.train("detect", tmp_path / "a.csv", tmp_path / "run", options)
    assert values["mAP"]["0.5"] > 0.99
    assert values["at_threshold"]["found"] == 397
    capped = {"model.post_processors.1.k": 200, "model.post_processors.1.per_minute": 20}  # as format 1 models are
    assert len(vidtoolbox.load(tmp_path / "run", options=capped).predict(tmp_path / "val_0.npy")) >= 397


def test_quick_effort_makes_fewer_passes_and_one_fold_is_enough_for_plenty_of_labels():
    full, quick = (
        Recipe(3, 40, 1, effort=effort, quick_share=0.625, one_fold_from=200) for effort in ("full", "quick")
    )
    assert (full.iterations(80, 8), quick.iterations(80, 8)) == (400, 250)
    assert (full.fold_count(500), quick.fold_count(199), quick.fold_count(200)) == (3, 3, 1)
