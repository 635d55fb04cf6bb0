"""The peers' side of each comparison, run in their own environment: `python peers.py CASE FOLDER`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import torch
from measuring import CLIPS, TIOU, candidates, detections, seconds, serve

sys.modules["mmaction.models.localizers.drn.drn"] = MagicMock()  # missing from MMAction2's wheel


def _c3d() -> Any:
    from mmaction.models import C3D

    return C3D()


def _pipeline(*steps: dict[str, Any]) -> Any:
    from mmaction.utils import register_all_modules
    from mmengine.dataset import Compose

    register_all_modules()
    return Compose(list(steps))


def c3d_inference(_folder: Path) -> float:
    """At whichever batch size suits it better."""
    model = _c3d().eval()
    with torch.inference_mode():
        batches = (torch.randn(count, 3, 16, 112, 112) for count in (1, CLIPS))
        return min(seconds(lambda: model(clips), 3) / len(clips) for clips in batches)  # noqa: B023


def c3d_training(_folder: Path) -> float:
    model, clips = _c3d().train(), torch.randn(CLIPS, 3, 16, 112, 112)
    optimiser = torch.optim.SGD(model.parameters(), 1e-9, momentum=0.9)

    def step() -> None:
        optimiser.zero_grad()
        model(clips).mean().backward()
        optimiser.step()

    return seconds(step, 2) / len(clips)


def _openvino(folder: Path, name: str, shape: list[int]) -> Any:
    """At its default precision, on the graph that we export, with the fixed sizes that suit it best."""
    import openvino

    core = openvino.Core()
    graph = core.read_model(folder / f"{name}.onnx")
    graph.reshape(shape)
    return core.compile_model(
        graph, "CPU", {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "ENABLE_HYPER_THREADING": True}
    )


def _openvino_inference(folder: Path, name: str, shape: list[int]) -> float:
    model, frames = _openvino(folder, name, shape), np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    return seconds(lambda: model(frames), warm_up=2) / len(frames)


def tdn_openvino(folder: Path) -> float:
    return _openvino_inference(folder, "tdn", [1, 80, 224, 224, 3])


def c3d_openvino(folder: Path) -> float:
    return min(_openvino_inference(folder, "c3d", [count, 16, 112, 112, 3]) for count in (1, CLIPS))


def _windows(folder: Path, network: Callable[[np.ndarray], object]) -> float:
    """The video is decoded once, at the network's size, and each of our windows is cut from that."""
    import decord

    spans = np.load(folder / "window_frames.npy")

    def work() -> None:
        video = decord.VideoReader(str(folder / "720p_20s.mp4"), width=171, height=128)
        frames = video.get_batch(range(len(video))).asnumpy()[:, 8:120, 29:141]
        for numbers in spans:
            network(frames[numbers][None])

    return seconds(work, 1, warm_up=0)


def windows(folder: Path) -> float:
    model = _c3d().eval()
    with torch.inference_mode():
        return _windows(folder, lambda clip: model(torch.from_numpy(clip).permute(0, 4, 1, 2, 3).float() - 117))


def windows_openvino(folder: Path) -> float:
    return _windows(folder, _openvino(folder, "c3d", [1, 16, 112, 112, 3]))


def tdn_onnxruntime(folder: Path) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(folder / "tdn.onnx", options, ["CPUExecutionProvider"])
    frames = np.random.default_rng(0).integers(0, 256, (1, 80, 224, 224, 3), dtype=np.uint8)
    return seconds(lambda: session.run(None, {"frames": frames}), warm_up=2)


def loading(folder: Path) -> float:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])  # one loader worker, on one core
    pipeline = _pipeline(
        {"type": "DecordInit"},
        {"type": "SampleFrames", "clip_len": 5, "frame_interval": 1, "num_clips": 16},
        {"type": "DecordDecode"},
        {"type": "RandomRescale", "scale_range": (256, 320)},
        {"type": "RandomCrop", "size": 224},
        {"type": "Flip"},
        {"type": "FormatShape", "input_format": "NCTHW"},
    )
    return seconds(lambda: pipeline({"filename": str(folder / "720p_10s.mp4"), "start_index": 0, "modality": "RGB"}))


def soft_nms(_folder: Path) -> float:
    from mmaction.models.localizers.utils import soft_nms

    table = candidates(5000)
    return seconds(lambda: soft_nms(table.copy(), alpha=0.5, low_threshold=0, high_threshold=0, top_k=200))


def average_precision(_folder: Path) -> list[float]:
    from mmaction.evaluation.functional.accuracy import average_precision_at_temporal_iou

    truth, found = detections()
    by_video = {video: truth[video::100, 1:3] for video in range(100)}
    rows = np.insert(found, 1, 0, axis=1)

    def work() -> float:
        return float(average_precision_at_temporal_iou(by_video, rows, np.array(TIOU)).mean())

    return [seconds(work), work()]


if __name__ == "__main__":
    cases: list[Any] = [
        c3d_inference,
        c3d_openvino,
        c3d_training,
        windows,
        windows_openvino,
        tdn_onnxruntime,
        tdn_openvino,
    ]
    cases += [loading, soft_nms, average_precision]
    serve({case.__name__: case for case in cases})
