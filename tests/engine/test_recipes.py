import json
import logging
from pathlib import Path

import numpy as np
import pytest
from helpers import as_options

import vidtoolbox
from vidtoolbox.annotations import read_annotations
from vidtoolbox.config import load_config
from vidtoolbox.demo.footage import FPS, make_clips, render
from vidtoolbox.engine.probes import _two_groups, classes_mirror_each_other
from vidtoolbox.engine.rehearsal import threshold_for
from vidtoolbox.evaluation import Comparison
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model
from vidtoolbox.structures import Action, Segments, VideoRecord
from vidtoolbox.video.writing import write_video

# Random convolutions stand in for ImageNet's, so that nothing is downloaded.
OFFLINE = {
    "model.streams.appearance.backbone": dict(pretrained=None, width=8),
    "model.streams.appearance.preprocessing": dict(resize=[32, 32], crop=32),
    "model.streams.motion.channels": 4,
    "model.width": 32,
}


def test_classify_says_what_it_chose_and_saves_it(tmp_path, caplog):
    caplog.set_level(logging.INFO, "vidtoolbox")
    data = make_clips(tmp_path / "data", train=8, val=3)
    assert vidtoolbox.train("classify", data, tmp_path / "run", OFFLINE | {"train_cfg.max_iters": 80})["top1"] == 1
    assert "model.rate = 10" in caplog.text
    saved = load_config(tmp_path / "run/config.py")
    assert "auto" not in saved.pretty_text
    assert saved.model.stream_weights == {"motion": 1}
    assert saved.model.streams.motion.mirror is False  # left and right are classes here


def test_appearance_gets_the_weight_where_it_is_the_answer(tmp_path):
    rng = np.random.default_rng(0)
    for label, tint in (("red", (1, 0.3, 0.3)), ("green", (0.3, 1, 0.3))):
        for number in range(20):
            frames = render(rng.uniform(0, 64, 2) + np.arange(15)[:, None] * rng.normal(0, 1, 2), rng) * tint
            write_video(tmp_path / "data" / label / f"{number}.mp4", frames.astype(np.uint8), np.arange(16) / FPS)
    values = vidtoolbox.train("classify", tmp_path / "data", tmp_path / "run", OFFLINE | {"train_cfg.max_iters": 100})
    assert values["top1"] >= 0.85
    assert vidtoolbox.load(tmp_path / "run").model.stream_weights["appearance"] > 0


def test_detect_shows_few_segments_and_scores_them_all(cli, segments_table, tmp_path):
    values = vidtoolbox.train(
        "detect", segments_table, tmp_path, OFFLINE | {"train_cfg.max_iters": 200, "recipe.folds": 1}
    )
    assert values["mAP"]["0.5"] > 0.7
    model, video = vidtoolbox.load(tmp_path), segments_table.with_name("val_00.mp4")
    assert model.model.streams["motion"].quick
    assert 0 < len(model.predict(video)) <= 4 < len(model.predict(video, min_score=0))
    for config in ([], ["detect"]):
        scores = cli(
            "test",
            *config,
            tmp_path,
            "--data",
            segments_table,
            "--json",
            *as_options(OFFLINE if config else {"model.min_score": 1}),
        )
        assert json.loads(scores.out)["mAP"] == values["mAP"]


def test_a_config_and_its_options_still_fit_a_model_that_dropped_a_stream(clips, tmp_path):
    dropped = {"model.streams.appearance": None, "model.streams.motion.channels": 4, "model.width": 32}
    vidtoolbox.train("classify", clips, tmp_path, dropped | {"train_cfg.max_iters": 2})
    assert list(vidtoolbox.load(tmp_path, options=OFFLINE, config=load_config("classify")).model.streams) == ["motion"]


def test_a_headless_start_is_refused_with_advice(clips, tmp_path):
    config, start = load_config("tdn_tiny").to_dict(), tmp_path / "backbone.safetensors"
    save_model(start, build_model(config["model"], ["a", "b"]), config, heads=False)
    options = OFFLINE | {"load_from": str(start), "recipe.folds": 0}
    with pytest.raises(vidtoolbox.VidtoolboxError, match="stream's backbone"):
        vidtoolbox.train("classify", clips, tmp_path / "run", options)


@pytest.mark.parametrize(("right", "wrong", "expected"), [(0.4, 0.2, 0.3), (0.9, 0.7, 0.5)])
def test_the_threshold_parts_right_from_wrong_but_hides_nothing_likely(right, wrong, expected):
    record = VideoRecord("video", Path(), actions=(Action("fall", 1, 2),))
    zeros, segments = np.zeros(2, dtype=int), np.array([[1.0, 2], [5, 6]])
    found = Segments(video=zeros, label=zeros, segment=segments, score=np.array([right, wrong]))
    assert threshold_for(Comparison([record], ["fall"], found)) == pytest.approx(expected, abs=0.011)


def test_given_stream_weights_spare_the_trials(clips, tmp_path, caplog):
    caplog.set_level(logging.INFO, "vidtoolbox")
    weights = {"motion": 1, "appearance": 3}
    vidtoolbox.train("classify", clips, tmp_path, OFFLINE | {"model.stream_weights": weights, "train_cfg.max_iters": 2})
    assert "trial" not in caplog.text.replace(str(tmp_path), "")
    assert vidtoolbox.load(tmp_path).model.stream_weights == weights


def test_detect_takes_ready_features(tmp_path):
    (tmp_path / "features.json").write_text('{"stride": 3, "window": 3, "fps": 30}')
    for number in range(6):
        np.save(tmp_path / f"{number}.npy", np.random.default_rng(number).normal(size=(60, 7)))
    (tmp_path / "a.csv").write_text("video,start,end,label\n" + "".join(f"{n},1,3,a\n" for n in range(6)))
    vidtoolbox.train("detect", tmp_path / "a.csv", tmp_path / "run", {"train_cfg.max_iters": 2})
    assert list(vidtoolbox.load(tmp_path / "run").model.encoders) == ["features"]


def test_mirroring_stays_on_where_no_class_is_another_s_mirror_image(clips):
    records = [record for record in read_annotations(clips).records if record.label in ("rise", "fall")]
    settings = dict(
        type="StepRecognizer", neck=dict(type="TemporalPooling"), heads=dict(a=dict(type="ClassificationHead"))
    )
    store = build_model(settings | {"streams": dict(motion=dict(type="MotionEncoder"))}, ["a", "b"]).store
    store.fill([record.path for record in records], [vidtoolbox.open_video(record.path).info for record in records])
    assert not classes_mirror_each_other(store, "motion", records)


def test_held_back_videos_are_from_other_scenes():
    rng = np.random.default_rng(0)
    scene = np.array([0] * 17 + [1] * 4)
    groups = _two_groups(rng.random((2, 30))[scene] + rng.normal(0, 0.05, (21, 30)))
    assert len(set(zip(scene, groups))) == 2


@pytest.mark.parametrize("recipe", ["classify", "detect"])
def test_the_same_commands_fine_tune_a_tdn(cli, clips, segments_table, tmp_path, recipe):
    small = "dict(depth=18, width=4, num_segments=2, pretrained=None)", "dict(resize=36, crop=32)"
    places = ["model"] if recipe == "classify" else ["model.streams.appearance", "stages.fine_tuning.changes.model"]
    options = [f"{place}.{key}={value}" for place in places for key, value in zip(("backbone", "preprocessing"), small)]
    data = clips if recipe == "classify" else segments_table
    result = cli(
        "train",
        recipe,
        "--fine-tune",
        "--data",
        data,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        "train_cfg.max_iters=2",
        *options,
    )
    assert result.status == 0, result.err
    if recipe == "detect":
        tuned, final = (vidtoolbox.load(tmp_path / folder).model for folder in ("stages/fine_tuning", "."))
        assert final.streams["appearance"].backbone.stem.conv.weight.equal(tuned.backbone.stem.conv.weight)
