"""Bytes, open files, threads, an exported model without torch, and the manual's HTTP service."""

import io
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import MODELS, encode, numbered_frame, untrained

import vidtoolbox
from vidtoolbox.demo.footage import make_moving_then_still

WITHOUT_TORCH = """
import json, sys, vidtoolbox
model = vidtoolbox.load(sys.argv[1])
found = [[(own.label, own.start, own.end, own.score) for own in model.predict(video)] for video in sys.argv[2:]]
stream, video = model.stream(), vidtoolbox.open_video(sys.argv[2])
events = [event for n, time in enumerate(video.timestamps) for event in stream.push(video.read([n])[0], time)]
assert events + stream.flush() and "torch" not in sys.modules
print(json.dumps(found))
"""


def test_bytes_and_open_files_give_what_the_path_gives(tmp_path):
    model, path = untrained(tmp_path, "Recognizer"), encode(tmp_path / "a.mp4")
    with path.open("rb") as file:
        for video in (path.read_bytes(), io.BytesIO(path.read_bytes()), file, vidtoolbox.open_video(path)):
            assert model.predict(video) == model.predict(path)
    with pytest.raises(vidtoolbox.VideoError):
        model.predict(b"no video")


@pytest.mark.parametrize("kind", MODELS)
def test_threads_share_one_predictor(tmp_path, kind):
    videos = [np.stack([numbered_frame(9 * own + n) for n in range(30 + 20 * own)]) for own in range(4)] * 2
    shared, alone = untrained(tmp_path, kind), untrained(tmp_path, kind)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda frames: shared.analyse(frames, fps=25).found.score, videos))
    for frames, scores in zip(videos, together):
        assert scores == pytest.approx(alone.analyse(frames, fps=25).found.score, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
def test_an_export_gives_the_same_results_without_torch(cli, tmp_path, kind):
    pytest.importorskip("onnxruntime")
    model, videos = untrained(tmp_path, kind), [encode(tmp_path / "a.mp4", 300), *make_moving_then_still(tmp_path)]
    assert cli("export", tmp_path, "--out", tmp_path / "m.onnx").status == 0
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path / "m.onnx", *videos], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    for video, found in zip(videos, json.loads(run.stdout)):
        expected = model.predict(video)
        assert [row[3] for row in found[:20]] == pytest.approx([own.score for own in expected[:20]], abs=2e-3)
        spans = np.array([row[1:3] for row in found])
        assert all(abs(spans - (own.start, own.end)).max(axis=1).min() < 0.01 for own in expected[:20])


def test_the_exit_status_tells_some_failed_from_all_failed(cli, classifier, tmp_path):
    good, bad = encode(tmp_path / "good.mp4"), tmp_path / "bad.mp4"
    bad.write_text("no video")
    some, every = cli("predict", classifier, good, bad, "--json"), cli("predict", classifier, bad, "--json")
    assert (some.status, every.status) == (1, 3)
    assert list(json.loads(some.out)["failed_videos"]) == list(json.loads(every.out)["failed_videos"]) == ["bad.mp4"]


def test_the_manual_s_service_answers(tmp_path, monkeypatch):
    testclient = pytest.importorskip("fastapi.testclient")
    page = (Path(__file__).parents[2] / "docs/shipping.md").read_text(encoding="utf-8")
    (code,) = [block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "FastAPI(" in block]
    model, path, names = untrained(tmp_path, "Recognizer"), encode(tmp_path / "a.mp4"), {}
    monkeypatch.chdir(tmp_path)
    exec(code, names)
    client = testclient.TestClient(names["app"])
    assert client.post("/predict", content=path.read_bytes()).json()[0]["label"] == model.predict(path)[0].label
    assert client.post("/predict", content=b"no video").status_code == 422
