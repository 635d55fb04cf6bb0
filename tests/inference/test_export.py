import json

import numpy as np
import pytest
import torch
from helpers import relative_error

import vidtoolbox
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model

onnxruntime = pytest.importorskip("onnxruntime")

C3D = dict(type="C3D", widths=[4] * 5, fc_width=8, crop_size=32)
POINT_HEADS = dict(classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead"))
OTHERS = {
    "CascadeDetector": dict(backbone=C3D, heads=dict(action=dict(type="ClassificationHead"))),
    "StepRecognizer": dict(
        backbone=C3D, neck=dict(type="TemporalPooling"), heads=dict(a=dict(type="ClassificationHead"))
    ),
    "OnePassDetector": dict(
        streams=dict(motion=dict(type="MotionEncoder"), ready=dict(type="StoredFeatures", channels=5)),
        neck=dict(type="TemporalPyramid", levels=3),
        heads=POINT_HEADS,
    ),
}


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


@pytest.mark.parametrize("kind", OTHERS)
def test_the_other_model_types(cli, tmp_path, kind):
    settings = dict(type=kind, **OTHERS[kind])
    save_model(tmp_path / "model.safetensors", build_model(settings, ["a", "b"]), {"model": settings})
    result = cli("export", tmp_path, "--out", tmp_path / "m.onnx")
    assert float(result.out.split("within ")[1].split()[0]) < 1e-4
    assert onnxruntime.InferenceSession(tmp_path / "m.onnx").get_inputs()[0].shape[0] == "batch"
