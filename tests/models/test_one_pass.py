import json

import cv2
import numpy as np
import pytest
import torch
from helpers import encode
from mmengine.config import Config

import vidtoolbox
from vidtoolbox import testing
from vidtoolbox.data import UNLABELLED
from vidtoolbox.errors import VideoError
from vidtoolbox.features import PictureExtractor
from vidtoolbox.feeds import step_cutter
from vidtoolbox.inference.analysis import Analysis
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import DIoULoss, PointLabels, TemporalPyramid, build_model, fast
from vidtoolbox.models.decoders import points
from vidtoolbox.video.flow import MotionMaps
from vidtoolbox.video.writing import write_video

DETECTOR = dict(
    type="OnePassDetector",
    streams=dict(motion=dict(type="MotionEncoder", channels=4)),
    width=16,
    neck=dict(type="TemporalPyramid", levels=3, level_convs=True),
    heads=dict(classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead")),
)


def test_parts_keep_their_contracts():
    steps = {"steps": (12, -1), "mask": (1, -1)}
    for neck in ("TemporalPooling", "TemporalPyramid"):
        testing.check_neck(dict(type=neck), steps)
    for head in ("PointClassHead", "PointBoundaryHead", "StepClassHead"):
        testing.check_head(dict(type=head))
    for loss in ("FocalLoss", "DIoULoss"):
        testing.check_loss(dict(type=loss), classes=False)
    testing.check_encoder(dict(type="MotionEncoder"))
    testing.check_encoder(dict(type="PictureEncoder"))
    testing.check_encoder(dict(type="ClipFeatures", backbone=dict(type="TDN", depth=18, width=4, crop_size=32)))


@pytest.mark.parametrize("seed", range(10))
def test_assignment_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 80, 5)
    actions = np.stack([starts, np.minimum(starts + 1.5 + rng.exponential(15, 5), 100)], axis=1).astype(np.float32)
    actions[1], classes = actions[0], [0, 1, 2, 0, UNLABELLED]
    table = TemporalPyramid({"steps": (2, -1)}, levels=4)(
        {"steps": torch.ones(1, 2, 100), "mask": torch.ones(1, 1, 100)}
    )["points"]
    labels = PointLabels(
        torch.tensor(actions[None]), torch.tensor([classes]), torch.zeros(1, 100, dtype=torch.bool), table
    )
    expected, distances = np.zeros((table.shape[2], 3)), []
    for point, (time, stride, valid) in enumerate(table[0].T.tolist()):
        low, high = {1: (0, 4), 2: (4, 8), 4: (8, 16), 8: (16, np.inf)}.get(stride, (0, 0))
        fitting = [
            (end - start, label, start, end)
            for (start, end), label in zip(actions[:4], classes)
            if valid
            and start < time < end
            and abs(time - (start + end) / 2) <= 1.5 * stride
            and low <= max(time - start, end - time) <= high
        ]
        expected[point, [label for length, label, *_ in fitting if length <= min(fitting)[0] + 1e-3]] = 1
        distances += [[(time - min(fitting)[2]) / stride, (min(fitting)[3] - time) / stride]] if fitting else []
    assert np.array_equal(labels.classes(3)[0], expected)
    assert np.allclose(labels.distances(), distances, atol=0.011)


def test_each_known_step_learns_the_classes_that_hold_there():
    mask = (torch.arange(8) < 7).float()[None, None]
    table = TemporalPyramid({"steps": (2, -1)}, levels=2)({"steps": torch.ones(1, 2, 8), "mask": mask})["points"]
    actions, classes = torch.tensor([[[1.0, 4], [3, 5], [0, 8]]]), torch.tensor([[0, 1, UNLABELLED]])
    target, known = PointLabels(actions, classes, (torch.arange(8) == 5)[None], table).step_classes(2)
    assert target[0].T.tolist() == [[0, 1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0, 0, 0]]
    assert known[0].tolist() == [1, 1, 1, 1, 1, 0, 1, 0]


def test_a_model_opens_with_a_config_that_has_gained_a_head_for_teaching(tmp_path):
    save_model(tmp_path / "model.safetensors", build_model(DETECTOR, ["a"]), {"model": DETECTOR})
    config = Config(dict(model=dict(DETECTOR, heads=dict(DETECTOR["heads"], steps=dict(type="StepClassHead")))))
    assert list(vidtoolbox.load(tmp_path, config=config).model.heads) == ["classes", "boundaries"]


def test_a_picture_shows_what_holds_still_whatever_the_light(tmp_path):
    frames = np.full((3, 64, 64, 3), 200, np.uint8)
    frames[:, :32, :16] = 40
    pictures = []
    for name, light in (("day", 1), ("dusk", 4)):
        write_video(tmp_path / f"{name}.mp4", frames // light, np.arange(4) / 2)
        with vidtoolbox.open_video(tmp_path / f"{name}.mp4") as video:
            pictures.append(np.stack(list(PictureExtractor(8).extract(video, np.arange(7) / 5))))  # several a frame
    assert pictures[0].shape == (7, 1, 8, 8)
    assert np.array_equal(np.argwhere(pictures[0][6, 0] < -1), np.argwhere(frames[0, ::8, ::8, 0] == 40))
    assert np.abs(pictures[0] - pictures[1]).max() < 0.3


def test_the_training_twin_goes_back_to_training_after_a_validation():
    model = build_model(DETECTOR, ["a"])
    twin = fast.for_training(model)
    model.for_inference()
    assert twin.train().part("streams.motion").training


def test_diou():
    assert DIoULoss()(torch.tensor([[1.0, 3.0]]), torch.tensor([[1.0, 3.0]])) == 0
    assert DIoULoss()(torch.tensor([[1.0, 1.0]]), torch.tensor([[1.0, 3.0]])) == pytest.approx(0.5 + 1 / 16)


@pytest.mark.parametrize("steps", [1, 37, 300])
def test_a_video_in_pieces_scores_as_in_one_pass_and_padding_changes_nothing(monkeypatch, steps):
    monkeypatch.setattr(step_cutter, "BATCH_STEPS", 16)
    monkeypatch.setattr(points, "_STRETCH_STEPS", 8)
    torch.manual_seed(0)
    streams = dict(DETECTOR["streams"], picture=dict(type="PictureEncoder", channels=4))
    model = build_model(dict(DETECTOR, streams=streams), ["a", "b"]).eval()
    maps = {"motion": torch.randn(steps, 2, 32, 32) * 0.2, "picture": torch.randn(steps, 1, 32, 32)}
    info = vidtoolbox.video.VideoInfo(np.arange(steps + 1) / 10, 1, 1)
    with torch.inference_mode():
        analysis = Analysis(model)
        for first in range(0, steps, 23):
            analysis.push({name: values[first : first + 23].numpy() for name, values in maps.items()})
        pieces = {name: torch.from_numpy(values) for name, values in analysis.finish(info).fields.items()}
        padded = {name: torch.cat([values, torch.zeros(11, *values.shape[1:])])[None] for name, values in maps.items()}
        whole = model({**padded, "mask": (torch.arange(steps + 11) < steps)[None]})
    expected = torch.cat(
        [whole["class_scores"][whole["valid"]], (whole["span"][whole["valid"]] / 10).clamp(0, steps / 10)], dim=1
    )
    actual = torch.cat([pieces["class_scores"], pieces["segment"].float()], dim=1)
    assert len(actual) == len(expected)
    assert (actual[:, None] - expected).abs().amax(dim=2).amin(dim=0).max() < 1e-4


def test_flow_shows_the_subject_and_not_the_camera_or_the_light():
    rng = np.random.default_rng(0)
    scene, subject = (cv2.GaussianBlur(rng.uniform(0, 255, (side, side, 3)), (0, 0), 1.5) for side in (200, 40))

    def frame(pan, fall, light):
        picture = scene.copy()
        picture[80 + fall : 120 + fall, 80:120] = subject
        return MotionMaps.prepare((picture[40:160, 20 + pan : 180 + pan] * light).astype(np.uint8))

    maps = MotionMaps(120, 160, 32)
    across, down = maps.between(frame(0, 0, 1), frame(3, 2, 0.4)) * 120
    assert down[14:18, 14:17].mean() == pytest.approx(2, abs=0.7)
    assert np.abs(across).mean() < 0.1
    assert np.abs(maps.between(frame(0, 0, 1), frame(3, 0, 0.4))).mean() * 120 < 0.05


def test_cached_features_are_exact_and_never_stale(tmp_path):
    path = encode(tmp_path / "v.mp4")
    model, other = build_model(DETECTOR, ["a"]), build_model(DETECTOR | {"rate": 5}, ["a"])
    computed = np.stack(list(model.store.steps("motion", path)))
    model.store.fill({path: vidtoolbox.open_video(path).info})
    assert np.array_equal(model.store.cache.load(model.store.key("motion", path)), computed)
    assert len(list(other.store.steps("motion", path))) == 12
    encode(path, 30)
    assert len(list(model.store.steps("motion", path))) == 12


@pytest.mark.slow
def test_it_learns_overlapping_actions_from_ready_features_in_seconds(tmp_path):
    rng, database = np.random.default_rng(0), {}
    (tmp_path / "i3d_features").mkdir()
    for number in range(12):
        fps, start = (30, 25)[number % 2], rng.uniform(2, 8)
        spans = {"a": [start, start + 5], "b": [start + 3, start + 6]} if number != 1 else {}
        times = (np.arange(150) * 4 + 8) / fps
        features = rng.normal(0, 0.2, (150, 8))
        for channel, (first, last) in enumerate(spans.values()):
            features[(times > first) & (times < last), channel] += 1
        np.save(tmp_path / f"i3d_features/v{number}.npy", features.astype(np.float32))
        actions = [{"label": label, "segment": span} for label, span in spans.items()]
        database[f"v{number}"] = {"subset": "Validation" if number < 9 else "Test", "fps": fps, "annotations": actions}
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/thumos14.json").write_text(json.dumps({"database": database}))
    options = {"model.width": 32, "model.streams.i3d.channels": 8, "model.neck.levels": 4, "train_cfg.max_iters": 250}
    options |= {"train_dataloader.dataset.length": 128, "optim_wrapper.optimizer.lr": 5e-3, "param_scheduler.0.end": 10}
    assert vidtoolbox.train("maxer_thumos14_i3d", tmp_path, tmp_path / "run", options)["mAP"]["0.7"] > 0.9
    with pytest.raises(VideoError, match=r"\.npy"):
        vidtoolbox.load(tmp_path / "run").predict(encode(tmp_path / "v.mp4"))
