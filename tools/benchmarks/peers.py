"""The peers' side of each comparison, run in their own environment: `python peers.py CASE FOLDER`."""

import os
import sys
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
    model, clips = _c3d().train(), torch.randn(30, 3, 16, 112, 112)
    optimiser = torch.optim.SGD(model.parameters(), 1e-9, momentum=0.9)

    def step() -> None:
        optimiser.zero_grad()
        model(clips).mean().backward()
        optimiser.step()

    return seconds(step, 1) / len(clips)


def windows(folder: Path) -> float:
    """Every eighth of the windows that we score, scaled up to all of them."""
    spans, model = np.load(folder / "window_frames.npy"), _c3d().eval()
    opening = _pipeline({"type": "DecordInit", "num_threads": torch.get_num_threads()})
    reading = _pipeline(
        {"type": "DecordDecode"},
        {"type": "Resize", "scale": (171, 128), "keep_ratio": False},
        {"type": "CenterCrop", "crop_size": 112},
        {"type": "FormatShape", "input_format": "NCTHW"},
    )

    def work() -> None:
        for frames in spans[::8]:
            opened = opening({"filename": str(folder / "720p_20s.mp4"), "modality": "RGB"})
            clip = reading({**opened, "frame_inds": frames, "clip_len": 16, "num_clips": 1})["imgs"]
            with torch.inference_mode():
                model(torch.from_numpy(clip).float() - 117)

    return seconds(work, 1, warm_up=0) * len(spans) / len(spans[::8])


def tdn_inference(folder: Path) -> float:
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
    cases = (c3d_inference, c3d_training, windows, tdn_inference, loading, soft_nms, average_precision)
    serve({case.__name__: case for case in cases})
