import json

import numpy as np
import pytest
import torch
from helpers import relative_error

import vidtoolbox
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import LinearProbe, MotionEncoder, build_model

onnxruntime = pytest.importorskip("onnxruntime")

C3D = dict(type="C3D", widths=[4] * 5, fc_width=8, crop_size=32)
POINT_HEADS = dict(classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead"))
OTHERS = {
    "CascadeDetector": dict(backbone=C3D, heads=dict(action=dict(type="ClassificationHead"))),
    "StepRecognizer": dict(
        backbone=C3D, neck=dict(type="TemporalPooling"), heads=dict(a=dict(type="ClassificationHead"))
    ),
    "OnePassDetector": dict(
        streams=dict(
            motion=dict(type="MotionEncoder"),
            picture=dict(type="PictureEncoder", channels=2),
            ready=dict(type="StoredFeatures", channels=5),
            probe=dict(type="LinearProbe", backbone=C3D),
        ),
        neck=dict(type="TemporalPyramid", levels=3),
        heads=POINT_HEADS,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("trained", ["classifier", "detector"])
def test_clip_models_take_any_batch_of_raw_frames(cli, request, tmp_path, trained):
    path = request.getfixturevalue(trained)
    assert cli("export", path, "--out", tmp_path / "m.onnx").status == 0
    session, model = onnxruntime.InferenceSession(tmp_path / "m.onnx"), vidtoolbox.load(path, "cpu").model
    facts = {
        name: json.loads(text) for name, text in session.get_modelmeta().custom_metadata_map.items() if "." not in name
    }
    assert facts["class_names"] == model.class_names
    sizes = facts["preprocessing"]
    shape = (5, sizes["segments"] * sizes["frames_per_segment"], sizes["crop"], sizes["crop"], 3)
    frames = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    with torch.no_grad():
        for name, expected in model(torch.from_numpy(frames)).items():
            assert relative_error(session.run([name], {"frames": frames})[0], expected) < 1e-4
    assert b"site-packages" not in (tmp_path / "m.onnx").read_bytes()


def exported(cli, folder, settings):
    torch.manual_seed(0)
    model = build_model(settings, ["a", "b"])
    for probe in (module for module in model.modules() if isinstance(module, LinearProbe)):
        probe.weight.normal_(std=0.1)
    save_model(folder / "model.safetensors", model, {"model": settings})
    result = cli("export", folder, "--out", folder / "m.onnx")
    assert result.status == 0, result.err
    return onnxruntime.InferenceSession(folder / "m.onnx"), vidtoolbox.load(folder, "cpu").model


@pytest.mark.parametrize("kind", ["StepRecognizer", "OnePassDetector"])
def test_real_flow_with_still_frames_gives_the_model_s_scores(cli, segments_table, tmp_path, kind):
    settings = dict(OTHERS[kind], type=kind, backbone=None, streams=dict(motion=dict(type="MotionEncoder", channels=4)))
    session, model = exported(cli, tmp_path, settings)
    flow = np.stack(list(model.store.steps("motion", segments_table.with_name("val_00.mp4"))))[None].astype(np.float32)
    assert (flow == 0).any()
    with torch.no_grad():
        expected = model({"motion": torch.from_numpy(flow), "mask": torch.ones(flow.shape[:2], dtype=torch.bool)})
    assert relative_error(session.run(["class_scores"], {"motion": flow})[0], expected["class_scores"]) < 1e-4


def test_a_graph_that_fails_only_where_nothing_moves_is_not_written(cli, tmp_path, monkeypatch):
    forward = MotionEncoder.forward

    def divides_by_zero_when_exported(self, values, mask):
        size = values.abs() + 1e-12  # which ONNX's optimiser removes
        return forward(self, values * (size / size), mask)

    monkeypatch.setattr(MotionEncoder, "forward", divides_by_zero_when_exported)
    settings = dict(OTHERS["StepRecognizer"], type="StepRecognizer", backbone=None)
    settings["streams"] = dict(motion=dict(type="MotionEncoder", channels=2))
    save_model(tmp_path / "model.safetensors", build_model(settings, ["a", "b"]), {"model": settings})
    result = cli("export", tmp_path, "--out", tmp_path / "m.onnx")
    if result.status == 0:
        pytest.skip("this version of the optimiser keeps the sum")
    assert "differs from this one by nan" in result.err
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", OTHERS)
def test_the_other_model_types_take_the_documented_inputs(cli, tmp_path, kind):
    session, model = exported(cli, tmp_path, dict(type=kind, **OTHERS[kind]))
    rng = np.random.default_rng(0)
    clips = rng.integers(0, 256, (2, 3, 16, 32, 32, 3), dtype=np.uint8)
    steps = {"motion": rng.normal(size=(2, 9, 2, 32, 32)), "ready": rng.normal(size=(2, 9, 5))}
    steps["picture"] = rng.normal(size=(2, 9, 1, 32, 32))
    inputs = {
        "CascadeDetector": {"frames": clips[0]},
        "StepRecognizer": {"backbone": clips, "backbone_clip_of_step": np.arange(9) // 3},
        "OnePassDetector": {name: values.astype(np.float32) for name, values in steps.items()}
        | {"probe": clips, "probe_clip_of_step": np.arange(9) // 3},
    }[kind]
    with torch.no_grad():
        expected = model(model.front_end.from_export_inputs({k: torch.from_numpy(v) for k, v in inputs.items()}))
    assert relative_error(session.run(["class_scores"], inputs)[0], expected["class_scores"]) < 1e-4
