"""Generated videos, reference weights and small configs that several tests use."""

import subprocess
import sys
import zlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import torch

import vidtoolbox
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
QUICK = {"train_cfg.max_iters": 2, "train_dataloader.batch_size": 2}
# Random convolutions stand in for ImageNet's, so that nothing is downloaded.
OFFLINE = {
    "recipe.effort": "quick",
    "model.streams.appearance.backbone": dict(pretrained=None, width=8),
    "model.streams.appearance.preprocessing": dict(resize=[32, 32], crop=32),
    "model.streams.motion.channels": 4,
    "model.width": 32,
}
# The least with which `detect` learns the demo's two motions.
LEARNS = OFFLINE | {
    "model.streams.appearance": None,
    "model.streams.motion.channels": 8,
    "model.width": 96,
    "train_dataloader.dataset.length": 48,
    "train_cfg.max_iters": 120,
}


def shared(relative):
    if not (SHARED / relative).exists():
        pytest.skip(f"needs ../shared/{relative}")
    return SHARED / relative


def as_options(options):
    return ["--cfg-options", *(f"{key}={value!r}" for key, value in options.items())]


def run_python(*arguments, **settings):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **settings)


def numbered_frame(number, height=48, width=80):
    """Ten cells across the top quarter spell the number. A moving bar below gives the encoder motion to predict."""
    frame = np.full((height, width, 3), 90, dtype=np.uint8)
    frame[: height // 4] = np.repeat([255 * (number >> bit & 1) for bit in range(10)], width // 10)[None, :, None]
    frame[height // 2 :, number % width] = (250, 20, 20)
    return frame


def number_shown(frame):
    height, width, _ = frame.shape
    return sum(int(frame[height // 8, int((bit + 0.5) * width / 10)].mean() > 128) << bit for bit in range(10))


def encode(path, count=60, codec="libx264", options=None, ticks=None, store=None, prepare=None, first=0, muxer=None):
    """A numbered video at 25 fps. `ticks` are its frames' times in frames; `store` turns each upright picture."""
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, 25, options=options or {"g": "12", "bf": "2"})
        pictures = [np.ascontiguousarray((store or np.asarray)(numbered_frame(first + n))) for n in range(count)]
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if prepare:
            prepare(stream)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = number if ticks is None else int(ticks[number]), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def damage_middle(path):
    """Blank an MP4's later packets. It still opens, and its first frames are whole."""
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]
    content = bytearray(Path(path).read_bytes())
    for position, size in places[len(places) // 3 :]:
        content[position : position + size] = b"\xff" * size
    Path(path).write_bytes(content)


def reference_state(reference):
    """The weights that the reference outputs were computed with."""
    import torch

    state = {}
    for key, shape in reference["keys"].items():
        u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
        if key.endswith("num_batches_tracked"):
            state[key] = torch.tensor(0)
            continue
        if len(shape) >= 2:
            values = u * np.sqrt(reference["gain"] / np.prod(shape[1:]))
        else:
            values = 1 + 0.25 * u if key.endswith(("weight", "running_var")) else 0.1 * u
        state[key] = torch.from_numpy(values.astype(np.float32))
    return state


def relative_error(actual, expected):
    actual, expected = (np.asarray(values, dtype=np.float64) for values in (actual, expected))
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def random_segments(rng, count, horizon=60, grid=None):
    """With `grid`, ends are multiples of it, so that ties and exact thresholds occur."""
    starts, lengths = rng.uniform(0, horizon, count), rng.exponential(6, count)
    segments = np.stack([starts, starts + lengths], axis=1)
    return np.round(segments / grid) * grid if grid else segments


def plain_tiou(first, second):
    shared_length = max(min(first[1], second[1]) - max(first[0], second[0]), 0)
    return shared_length and shared_length / ((first[1] - first[0]) + (second[1] - second[0]) - shared_length)


# At the frames' own size, since FFmpeg and OpenCV scale a little differently.
SIZES = dict(resize=[48, 80], crop=32)
BACKBONE = dict(type="TDN", depth=18, width=4, num_segments=2)
STREAMS = dict(
    motion=dict(type="MotionEncoder", pixels=48 * 80, channels=2),
    looks=dict(type="ClipFeatures", backbone=BACKBONE, preprocessing=SIZES, every=0.7, span=2),
)
CLASSES = dict(action=dict(type="ClassificationHead", init_std=1))
POINTS = dict(classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead"))
MODELS = {
    "Recognizer": dict(backbone=BACKBONE, preprocessing=SIZES, heads=CLASSES),
    "WindowDetector": dict(backbone=BACKBONE, preprocessing=SIZES, heads=CLASSES, windows=dict(lengths=[16, 64])),
    "StepRecognizer": dict(streams=STREAMS, neck=dict(type="TemporalPooling"), heads=CLASSES, max_steps=50, width=8),
    "OnePassDetector": dict(
        streams=STREAMS, neck=dict(type="TemporalPyramid", levels=2), heads=POINTS, width=8, class_strides=[1, 4]
    ),
}


def untrained(folder, kind, **further):
    """A tiny model of this type with random weights, saved in `folder` and loaded."""
    torch.manual_seed(0)
    settings = dict(type=kind, **MODELS[kind], **further)
    save_model(folder / "model.safetensors", build_model(settings, ["a", "b"]), {"model": settings})
    return vidtoolbox.load(folder, "cpu")
