"""Linear probes on frozen backbones, and when a recipe uses them. A narrow random network stands in for V-JEPA 2."""

import logging
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import OFFLINE

import vidtoolbox
from vidtoolbox.config import load_config
from vidtoolbox.demo.footage import FPS, render
from vidtoolbox.errors import WeightsError
from vidtoolbox.inference.export import export_onnx
from vidtoolbox.models import LinearProbe
from vidtoolbox.models.decoders.points import _standing_out
from vidtoolbox.models.streams.regression import Regression
from vidtoolbox.recipes import effort, from_data
from vidtoolbox.recipes.regularisation import best_c
from vidtoolbox.splits.splitter import Split
from vidtoolbox.structures import Action, VideoRecord
from vidtoolbox.video import VideoInfo
from vidtoolbox.video.writing import write_video

TINY = dict(
    _delete_=True, type="TDN", depth=18, width=8, num_segments=1, short_term=False, long_term=False, crop_size=32
)
FULL = OFFLINE | {
    "recipe.effort": "full",
    "model.streams.appearance": None,
    "train_cfg.max_iters": 2,
    "recipe.folds": 2,
}


def test_a_probe_learns_classes_that_the_network_has_not(tmp_path):
    rng = np.random.default_rng(0)
    for label, tint in (("red", (1, 0.3, 0.3)), ("green", (0.3, 1, 0.3)), ("blue", (0.3, 0.3, 1))):
        for number in range(14):
            frames = render(rng.uniform(0, 64, 2) + np.arange(6)[:, None] * rng.normal(0, 1, 2), rng) * tint
            write_video(tmp_path / "data" / label / f"{number}.mp4", frames.astype(np.uint8), np.arange(7) / FPS)
    options = FULL | {"model.streams.vjepa.backbone": TINY, "model.streams.xclip": None, "data.group": ".*"}
    values = vidtoolbox.train("classify", tmp_path / "data", tmp_path / "run", options)
    assert min(values["top1"], values["cross_validation"]["top1"]) > 0.75  # chance is a third
    model = vidtoolbox.load(tmp_path / "run")
    assert model.model.front_end.stream_weights["vjepa"] >= 0.25
    assert model.predict(tmp_path / "data/red/0.mp4")[0].label == "red"


def test_overlapping_actions_each_get_a_score_and_unknown_time_is_left_out():
    probe = LinearProbe({key: value for key, value in TINY.items() if key != "_delete_"}, num_classes=3, c=1)
    seconds, rng = np.arange(600) / 10, np.random.default_rng(0)
    steps = np.repeat(rng.normal(0, 0.1, (60, 64)), 10, axis=0)
    steps[:, :16] += ((seconds >= 10) & (seconds < 30) | (seconds >= 50))[:, None]  # also where it is not labelled
    steps[:, 16:32] += ((seconds >= 20) & (seconds < 40))[:, None]
    record = VideoRecord("v", Path(), actions=(Action("a", 10, 30), Action("b", 20, 40)), within=(0, 50))
    probe.fit([(record, seconds[5::10], steps[5::10])], ["a", "b", "never"])
    shown = probe(torch.tensor(steps[None, 50::100], dtype=torch.float32), None)[0].sigmoid() > 0.5
    assert shown.int().tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("is_exclusive", [True, False])
@pytest.mark.parametrize(("signal", "channels", "allowed"), [(4, 4, [1]), (0, 1000, [0.001, 0.01])])
def test_a_probe_is_held_back_as_far_as_its_features_mislead(is_exclusive, signal, channels, allowed):
    rng, targets = np.random.default_rng(0), np.eye(3, dtype=bool)[np.arange(150) % 3]

    def rows():
        return Regression(
            rng.normal(size=(150, channels)) + signal * np.eye(3, channels)[targets.argmax(1)], targets, is_exclusive
        )

    assert best_c([(rows(), rows()) for _ in range(2)]) in allowed


def test_a_probe_favours_a_whole_action_over_a_scrap_of_it():
    chances = torch.tensor([0.0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1])[None, :, None]
    spans = torch.tensor([[[4, 6], [5.1, 5.2], [0, 2], [10, 30], [2, 10], [4, 8]]])
    assert _standing_out(spans, chances).flatten().tolist() == [0.5, 0, 0, 1, 0.5 * (1 - 2 / 16), 1 - 2 / 8]


def test_detect_keeps_its_probe_when_there_are_too_few_actions_to_judge_it(segments_table, tmp_path):
    probe = {"model.streams.vjepa.backbone": TINY, "model.streams.vjepa.mirror": False}
    vidtoolbox.train("detect", segments_table, tmp_path, FULL | probe)
    model, video = vidtoolbox.load(tmp_path), segments_table.with_name("val_00.mp4")
    assert model.model.front_end.stream_weights == {"motion": 0.5, "vjepa": 0.5}
    assert list(model.model.front_end.networks) == ["motion"]
    without = vidtoolbox.load(tmp_path, options={"model.stream_weights.vjepa": 0})
    assert model.predict(video, 0)[0] != without.predict(video, 0)[0]


@pytest.mark.parametrize(
    ("kind", "minutes", "action_seconds", "every", "mirrors"),
    [
        ("float32", 3, 4, 1, False),
        ("bfloat16", 3, 4, 1, True),
        ("float32", 30, 20, 4, False),
        ("float32", 30, 4, None, False),
        ("bfloat16", 30, 4, 1, False),
        ("gpu", 600, 1, 1, True),
    ],
)
def test_clips_a_second_follow_from_the_video_and_the_kind_of_device(
    monkeypatch, kind, minutes, action_seconds, every, mirrors
):
    monkeypatch.setattr(effort, "_kind", lambda _device: kind)
    record = VideoRecord("v", Path(), actions=(Action("a", 0, action_seconds),))
    data = SimpleNamespace(infos={Path(): VideoInfo(np.arange(60 * minutes + 1.0), 8, 8)})
    config = load_config("detect", {"model.streams.vjepa.backbone": TINY}).to_dict()
    settings = effort.affordable_probes(config, SimpleNamespace(split=Split([record], [], []), data=data, device=None))
    spaced = {"model.streams.vjepa.every": every} | ({} if mirrors else {"model.streams.vjepa.mirror": False})
    assert settings == (spaced if every else {"model.streams.vjepa": None})


@pytest.mark.parametrize(
    ("actions", "options", "is_kept"),
    [
        (100, {}, True),
        (99, {}, False),
        (100, {"recipe.effort": "quick"}, False),
        (100, {"model.stream_weights": dict(motion=1)}, False),
        (3, {"model.stream_weights": dict(motion=1, picture=1)}, True),
    ],
)
def test_pictures_are_tried_with_enough_labels_and_effort(actions, options, is_kept):
    record = VideoRecord("v", Path(), actions=(Action("a", 0, 1),) * actions)
    run = SimpleNamespace(split=Split([record], [], []))
    settings = effort.streams_worth_training(load_config("detect", options).to_dict(), run)
    assert settings == ({} if is_kept else {"model.streams.picture": None})


def test_pictures_mirror_as_the_flow_does_and_an_export_reads_them_alike(segments_table, tmp_path):
    options = {"model.stream_weights": dict(motion=1, picture=1), "model.streams.motion.mirror": False}
    vidtoolbox.train("detect", segments_table, tmp_path, FULL | options | {"recipe.folds": 0})
    model, video = vidtoolbox.load(tmp_path, "cpu"), segments_table.with_name("val_00.mp4")
    assert model.model.front_end.networks["picture"].mirror is False
    export_onnx(model, tmp_path / "model.onnx")
    exported = vidtoolbox.load(tmp_path / "model.onnx").predict(video, 0)[0]
    assert exported.score == pytest.approx(model.predict(video, 0)[0].score, abs=1e-3)


def test_offline_the_message_names_both_ways_on(clips, tmp_path, caplog):
    caplog.set_level(logging.INFO, "vidtoolbox")
    absent = {"model.streams.vjepa.backbone.name": "example/not-in-the-cache", "model.streams.xclip": None}
    with pytest.raises(WeightsError, match=r"vjepa\.backbone\.name=FOLDER.*--effort quick"):
        vidtoolbox.train("classify", clips, tmp_path, absent)
    assert vidtoolbox.train("classify", clips, tmp_path, FULL | absent | {"recipe.folds": 0})["videos"] == 4
    assert "goes on without the stream model.streams.vjepa" in caplog.text


@pytest.mark.parametrize(
    ("flow_mirrors", "budget", "expected"), [(True, 1e4, True), (False, 1e4, False), (True, 0, False)]
)
def test_a_probe_mirrors_where_the_flow_does_and_time_allows(
    clips, tmp_path, monkeypatch, flow_mirrors, budget, expected
):
    monkeypatch.setattr(effort, "_budget", lambda _seconds: budget or 1e-3)
    options = {"model.streams.vjepa.backbone": TINY, "model.streams.xclip": None, "recipe.folds": 0}
    vidtoolbox.train("classify", clips, tmp_path, FULL | options | {"model.streams.motion.mirror": flow_mirrors})
    extractor = vidtoolbox.load(tmp_path, "cpu").model.front_end.extractors["vjepa"]
    clip = np.random.default_rng(0).integers(0, 256, (1, 1, 1, 32, 32, 3), dtype=np.uint8)
    assert np.allclose(extractor._features(clip), extractor._features(clip[..., ::-1, :].copy())) == expected


def test_with_many_actions_a_probe_s_features_also_go_through_the_network(segments_table, tmp_path, monkeypatch):
    monkeypatch.setattr(from_data, "_MANY_ACTIONS", 6)
    vidtoolbox.train(
        "detect", segments_table, tmp_path, FULL | {"model.streams.vjepa.backbone": TINY, "recipe.folds": 0}
    )
    model, video = vidtoolbox.load(tmp_path, "cpu"), segments_table.with_name("val_00.mp4")
    front_end = model.model.front_end
    assert front_end.networks["vjepa"].norm.num_batches_tracked == 2
    inputs = {name: torch.ones(1, 8, *own.step_shape) for name, own in front_end.extractors.items()}
    assert front_end(inputs | {"mask": torch.ones(1, 8, dtype=torch.bool)})["probe_share"] == 0.25
    assert front_end._view_weights()[-1] == pytest.approx(1 / 3)
    export_onnx(model, tmp_path / "model.onnx")
    exported = vidtoolbox.load(tmp_path / "model.onnx").predict(video, 0)[0]
    assert exported.score == pytest.approx(model.predict(video, 0)[0].score, abs=1e-3)
