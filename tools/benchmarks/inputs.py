"""The benchmarks' generated videos and models. They are made once, and kept in the work folder."""

import os
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from vidtoolbox import open_video
from vidtoolbox.config import load_config
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model
from vidtoolbox.video.writing import write_video

SIZES = {240: 320, 720: 1280, 1080: 1920, 2160: 3840}
_DETECT: dict = {
    "model.streams.motion": {"gap": 0.1, "mirror": True, "quick": True},
    "model.streams.appearance.backbone.pretrained": None,
    "model.rate": 10,
    "model.neck.levels": 5,
    "model.min_score": 0.3,
    "model.calibration": None,
    "model.streams.picture": None,
    "model.streams.vjepa": None,
    "model.class_strides": None,
}
_STEPS: dict = {"model.rate": 30, "model.neck.layers": 6, "model.calibration": None}
_SPOT: dict = _STEPS | {"model.streams.motion": {"gap": 0.001, "mirror": True}, "model.min_score": 0.3}
_SEGMENT: dict = _STEPS | {key: value for key, value in _DETECT.items() if "streams" in key or key == "model.rate"}
VJEPA: dict = {"type": "Pretrained", "name": "facebook/vjepa2-vitl-fpc16-256-ssv2", "frames": 16, "crop_size": 128}
MODELS: dict[str, tuple[str, dict]] = {
    "tdn": ("tdn_svw", {"model.backbone.pretrained": None}),
    "c3d": ("c3d_ucf101", {"model.backbone.pretrained": None}),
    "windows": ("c3d_thumos14", {"model.backbone.pretrained": None}),
    "tdn_tiny": ("tdn_tiny", {}),
    "c3d_tiny": ("c3d_tiny", {}),
    "detect": ("detect", _DETECT),
    "spot": ("spot", _SPOT),
    "segment": ("segment", _SEGMENT | {"model.decoder.change_cost": 4}),
}


def model(folder: Path, name: str) -> Path:
    """A model file with 20 classes and untrained weights, which take as long as trained ones."""
    path = folder / f"{name}.safetensors"
    if not path.exists():
        config = load_config(*MODELS[name]).to_dict()
        network = build_model(config["model"], [f"class{number}" for number in range(20)])
        network.init_weights()
        save_model(path, network, config)
    return path


def video(folder: Path, height: int, length: int) -> Path:
    """`length` seconds of H.264 at 30 fps and x264's defaults: a panning textured scene, moving shapes and grain."""
    path = folder / f"{height}p_{length}s.mp4"
    if path.exists():
        return path
    if length > 10:
        return _repeat(video(folder, height, 10), length // 10, path)
    rng, width = np.random.default_rng(height), SIZES[height]
    layers = (
        cv2.resize(rng.uniform(0, 85, (n, 2 * n, 3)).astype(np.float32), (width + 300, height)) for n in (8, 40, 200)
    )
    scene = np.sum(list(layers), axis=0).astype(np.uint8)
    grain = rng.integers(0, 6, (height + 64, width, 3), dtype=np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, width=width, height=height, pix_fmt="yuv420p")
        for number in range(30 * length):
            picture = cv2.add(scene[:, number : number + width], grain[rng.integers(64) :][:height])
            for shape in range(6):
                centre = (
                    int(width * (0.5 + 0.4 * np.sin(number / 23 + shape))),
                    int(height * (0.5 + 0.4 * np.cos(number / 17 * shape))),
                )
                cv2.circle(picture, centre, height // 12, (40 * shape, 250 - 40 * shape, 128), -1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))  # type: ignore[arg-type]
        container.mux(stream.encode(None))
    return path


def mostly_still(folder: Path) -> Path:
    """Five seconds of the 720p video, and then fifteen of its next frame with a little noise."""
    path = folder / "720p_still.mp4"
    if not path.exists():
        rng = np.random.default_rng(0)
        with open_video(video(folder, 720, 10)) as source:
            moving = source.read(range(151))
        grain = rng.integers(0, 6, (784, 1280, 3), dtype=np.uint8)
        still = (cv2.add(moving[-1], grain[rng.integers(64) :][:720]) for _ in range(449))
        write_video(path, chain(moving, still), np.arange(601) / 30)
    return path


def _repeat(source: Path, times: int, path: Path) -> Path:
    with av.open(str(path), "w") as out:
        stream = None
        for turn in range(times):
            with av.open(str(source)) as original:
                stream = stream or out.add_stream_from_template(original.streams.video[0])
                for packet in (packet for packet in original.demux(video=0) if packet.size):
                    shift = int(turn * Fraction(10) / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (packet.pts or 0) + shift, (packet.dts or 0) + shift, stream
                    out.mux(packet)
    return path


def class_folders(folder: Path, count: int) -> Path:
    """`count` one-second 240p videos in two classes."""
    root, source = folder / f"{count}_videos", video(folder, 240, 1)
    for path in (root / f"class{number % 2}/{number}.mp4" for number in range(count)):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.read_bytes() + b"\0\0\0\x10free" + os.urandom(8))  # or they would be copies
    return root
