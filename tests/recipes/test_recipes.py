import json
import logging
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import LEARNS, OFFLINE, as_options

import vidtoolbox
from vidtoolbox.annotations import read_annotations
from vidtoolbox.config import load_config
from vidtoolbox.demo.footage import FPS, make_clips, make_long_videos, render
from vidtoolbox.errors import ConfigError
from vidtoolbox.features import FeatureStore, FlowExtractor
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model
from vidtoolbox.recipes import train as train_module
from vidtoolbox.recipes.mirroring import sides_matter
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video.writing import write_video

SHORT = OFFLINE | {"train_cfg.max_iters": 2, "recipe.folds": 2}


@pytest.mark.slow
@pytest.mark.training
def test_classify_says_what_it_chose_and_saves_it(tmp_path, caplog):
    caplog.set_level(logging.INFO, "vidtoolbox")
    data = make_clips(tmp_path / "data", train=8, val=3)
    assert (
        vidtoolbox.train("classify", data, tmp_path / "run", OFFLINE | {"train_cfg.max_iters": 80, "recipe.folds": 2})[
            "top1"
        ]
        == 1
    )
    assert "model.rate = 10" in caplog.text
    saved = load_config(tmp_path / "run/config.py")
    assert "auto" not in saved.pretty_text
    assert saved.model.stream_weights == {"motion": 1}
    assert saved.model.calibration.type == "TemperatureScaling"
    assert saved.model.streams.motion.mirror is False  # left and right are classes here


@pytest.mark.slow
@pytest.mark.training
def test_appearance_gets_the_weight_where_it_is_the_answer(tmp_path):
    rng = np.random.default_rng(0)
    for label, tint in (("red", (1, 0.3, 0.3)), ("green", (0.3, 1, 0.3))):
        for number in range(20):
            frames = render(rng.uniform(0, 64, 2) + np.arange(15)[:, None] * rng.normal(0, 1, 2), rng) * tint
            write_video(tmp_path / "data" / label / f"{number}.mp4", frames.astype(np.uint8), np.arange(16) / FPS)
    values = vidtoolbox.train(
        "classify", tmp_path / "data", tmp_path / "run", OFFLINE | {"train_cfg.max_iters": 60, "recipe.folds": 2}
    )
    assert values["top1"] >= 0.85
    assert vidtoolbox.load(tmp_path / "run").model.front_end.stream_weights["appearance"] > 0


@pytest.fixture(scope="module")
def one_long_video(tmp_path_factory):
    """Twelve actions in one video, with no split; and the metrics and folder of `detect` on it."""
    table = make_long_videos(tmp_path_factory.mktemp("one"), train=1, val=0, actions=12)
    table.write_text(table.read_text().replace(",split", "").replace(",train\n", "\n"))
    options = LEARNS | {"recipe.folds": 2}
    return table, vidtoolbox.train("detect", table, table.with_name("run"), options), options


@pytest.mark.slow
@pytest.mark.training
def test_one_long_video_gives_a_score_and_a_threshold_that_shows_its_actions(cli, one_long_video, tmp_path):
    table, values, options = one_long_video
    run, video = table.with_name("run"), table.with_name("train_00.mp4")
    assert values["mAP"]["0.5"] > 0.7
    assert values["trained_on"] == 0
    assert values["at_threshold"]["recall"] == 1
    assert values["cross_validation"]["at_threshold"]["actions"] + values["at_threshold"]["actions"] == 12
    assert cli("predict", run, video, "--clips", tmp_path).status == 0
    assert 11 <= len(list(tmp_path.iterdir())) <= 15 < len(vidtoolbox.load(run).predict(video, min_score=0))
    assert "leaves that part out" in cli("test", run, "--data", table, *as_options(options)).err
    for config, changes in (([], []), (["detect"], as_options(options))):
        tested = json.loads(cli("test", *config, run, "--data", table, "--json", *changes).out)
        assert (tested["mAP"], tested["trained_on"]) == (values["mAP"], 0)
        assert tested["at_threshold"]["found"] == values["at_threshold"]["found"]
    said = cli("test", run, "--data", table).out
    assert re.search(r"finds \d of \d actions at the threshold [\d.]+, with \d+ false alarms? in .* an hour", said)
    assert "too little data" in said


@pytest.mark.slow
@pytest.mark.training
def test_recall_and_precision_choose_the_threshold_that_gave_them_out_of_fold(cli, one_long_video):
    table = one_long_video[0]
    model = vidtoolbox.load(table.with_name("run"))
    assert model.threshold_for(recall=0.2) > model.threshold_for(recall=0.8)
    tested = json.loads(cli("test", table.with_name("run"), "--data", table, "--recall", 0.2, "--json").out)
    assert tested["at_threshold"]["threshold"] == model.threshold_for(recall=0.2)
    video = table.with_name("train_00.mp4")
    assert cli("predict", table.with_name("run"), video, "--precision", 0.6).status == 0
    assert "share above 0" in cli("predict", table.with_name("run"), video, "--recall", 90).err


def test_a_resumed_recipe_keeps_its_choices_and_may_train_for_longer(segments_table, tmp_path, monkeypatch):
    first = vidtoolbox.train("detect", segments_table, tmp_path, SHORT)
    before = vidtoolbox.load(tmp_path).config["model"]
    monkeypatch.setattr(train_module, "chosen_from_data", None)
    longer = vidtoolbox.train("detect", segments_table, tmp_path, SHORT | {"train_cfg.max_iters": 4}, resume=True)
    assert vidtoolbox.load(tmp_path).config["model"] == before
    assert vidtoolbox.load(tmp_path).card.history["loss"][-1][0] == 4
    assert longer["cross_validation"] == first["cross_validation"]
    assert not (tmp_path / "folds").exists()


def test_a_recipe_starts_from_its_own_model_that_dropped_a_stream(segments_table, tmp_path):
    vidtoolbox.train("detect", segments_table, tmp_path / "a", SHORT | {"model.streams.appearance": None})
    vidtoolbox.train("detect", segments_table, tmp_path / "b", SHORT | {"load_from": str(tmp_path / "a")})
    first, second = (vidtoolbox.load(tmp_path / name).model for name in "ab")
    assert list(second.front_end.adapters) == ["motion"]
    assert second.min_score == first.min_score > 0  # it has seen every video, so none can tell a new threshold


def test_auto_is_a_plain_word_where_no_part_leaves_it_open(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(clips, "auto")
    assert (
        vidtoolbox.train("classify", "auto", "run", SHORT | {"recipe.folds": 0, "model.arrays": "auto"})["videos"] == 4
    )
    with pytest.raises(ConfigError, match=r'model\.width cannot be "auto"'):
        vidtoolbox.train("classify", "auto", "other", SHORT | {"model.width": "auto"})


def test_a_config_and_its_options_still_fit_a_model_that_dropped_a_stream(clips, tmp_path):
    dropped = {
        "recipe.effort": "quick",
        "model.streams.appearance": None,
        "model.streams.motion.channels": 4,
        "model.width": 32,
    }
    vidtoolbox.train("classify", clips, tmp_path, dropped | {"train_cfg.max_iters": 2, "recipe.folds": 0})
    assert list(vidtoolbox.load(tmp_path, options=OFFLINE, config=load_config("classify")).model.front_end.streams) == [
        "motion"
    ]


def test_a_headless_start_is_refused_with_advice(clips, tmp_path):
    config, start = load_config("tdn_tiny").to_dict(), tmp_path / "backbone.safetensors"
    save_model(start, build_model(config["model"], ["a", "b"]), config, heads=False)
    options = OFFLINE | {"load_from": str(start), "recipe.folds": 0}
    with pytest.raises(vidtoolbox.VidtoolboxError, match="stream's backbone"):
        vidtoolbox.train("classify", clips, tmp_path / "run", options)


def test_given_settings_spare_the_folds(clips, tmp_path):
    given = {"model.stream_weights": {"motion": 1, "appearance": 3}, "model.calibration": None}
    assert "cross_validation" not in vidtoolbox.train("classify", clips, tmp_path, SHORT | given)
    assert vidtoolbox.load(tmp_path).model.front_end.stream_weights == given["model.stream_weights"]


def test_detect_takes_ready_features(tmp_path):
    (tmp_path / "features.json").write_text('{"stride": 3, "window": 3, "fps": 30}')
    for number in range(6):
        np.save(tmp_path / f"{number}.npy", np.random.default_rng(number).normal(size=(60, 7)))
    (tmp_path / "a.csv").write_text("video,start,end,label\n" + "".join(f"{n},1,3,a\n" for n in range(6)))
    vidtoolbox.train("detect", tmp_path / "a.csv", tmp_path / "run", {"train_cfg.max_iters": 2})
    assert list(vidtoolbox.load(tmp_path / "run").model.front_end.streams) == ["features"]


def test_mirroring_stays_on_where_no_class_is_another_s_mirror_image(clips):
    records = [record for record in read_annotations(clips).records if record.label in ("rise", "fall")]
    store = FeatureStore({"motion": FlowExtractor()}, rate=10)
    store.fill({record.path: vidtoolbox.open_video(record.path).info for record in records})
    assert not sides_matter(store, "motion", records)


def test_an_earlier_stage_trains_a_stream_s_backbone(segments_table, tmp_path):
    clips = dict(backbone=dict(type="TDN", depth=18, width=4, num_segments=2), preprocessing=dict(resize=36, crop=32))
    changes = {
        "model": dict(_delete_=True, type="WindowDetector", heads=dict(a=dict(type="ClassificationHead")), **clips),
        "train_dataloader.dataset": dict(_delete_=True),
    }
    settings = dict(
        _base_="vidtoolbox::detect",
        model=dict(streams=dict(appearance=dict(_delete_=True, type="ClipFeatures", **clips))),
        stages=dict(windows=dict(changes=changes, take="backbone", into="streams.appearance.backbone")),
        recipe=dict(folds=0, effort="quick"),
    )
    (tmp_path / "staged.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    vidtoolbox.train(tmp_path / "staged.py", segments_table, tmp_path / "run", {"train_cfg.max_iters": 2})
    tuned, final = (vidtoolbox.load(tmp_path / "run" / folder).model for folder in ("stages/windows", "."))
    assert final.part("streams.appearance.backbone").stem.conv.weight.equal(tuned.backbone.stem.conv.weight)


@pytest.mark.parametrize(("count", "one_way", "matters"), [(240, True, True), (240, False, False), (40, True, False)])
def test_many_examples_that_are_all_one_way_round_turn_mirroring_off(count, one_way, matters):
    rng, records, maps = np.random.default_rng(0), [], {}
    for number in range(count):
        label, flow = ("reach", "wobble")[number % 2], rng.normal(0, 1, (8, 2, 4, 4))
        flow[:, 0] += (label == "reach") * (1 if one_way else rng.choice([-1, 1]))
        records.append(VideoRecord(str(number), Path(str(number)), label=label))
        maps[records[-1].path] = flow
    assert sides_matter(SimpleNamespace(kept=lambda _, path: maps[path]), "motion", records) == matters


def test_any_detector_can_have_its_calibration_and_threshold_chosen(segments_table, tmp_path):
    options = {"model.calibration": "auto", "model.min_score": "auto", "train_cfg.max_iters": 4, "recipe.folds": 2}
    values = vidtoolbox.train("c3d_tiny", segments_table, tmp_path, options)
    saved = vidtoolbox.load(tmp_path).config["model"]
    assert saved["calibration"]["type"] == "PlattScaling"
    assert saved["min_score"] == values["cross_validation"]["at_threshold"]["threshold"]
