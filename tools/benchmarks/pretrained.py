"""V-JEPA 2's features of a file, by the usual transformers code and by ours: `python pretrained.py CASE FOLDER`.

Both take 16 frames of 128 px over two seconds, each second, and decode the file once.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import torch
from measuring import seconds, serve

from vidtoolbox import open_video
from vidtoolbox.features.backbone import BackboneExtractor
from vidtoolbox.models.backbones.base import IMAGENET_MEAN, IMAGENET_STD
from vidtoolbox.models.fast.int8 import measure_ranges
from vidtoolbox.models.streams.vectors import backbone_extractor
from vidtoolbox.runtime.device import place

CPU = torch.device("cpu")
Work = Callable[[Path], object]


def usual(dtype: torch.dtype, device: torch.device = CPU) -> Work:
    import decord
    from transformers import VJEPA2ForVideoClassification

    model: Any = VJEPA2ForVideoClassification.from_pretrained(inputs.VJEPA["name"], crop_size=128, dtype=dtype)
    model.to(device).eval()
    mean, std = torch.tensor(IMAGENET_MEAN), torch.tensor(IMAGENET_STD)

    def work(path: Path) -> list[torch.Tensor]:
        video = decord.VideoReader(str(path), width=128, height=128)
        frames = torch.from_numpy(video.get_batch(range(len(video))).asnumpy())
        numbers = np.arange(15, len(video), 30)[:, None] + np.linspace(-28, 28, 16).astype(int)
        clips = ((frames[numbers.clip(0, len(video) - 1)] - mean) / std).permute(0, 1, 4, 2, 3).to(device, dtype)
        with torch.inference_mode():
            encoded = (model.vjepa2(batch, skip_predictor=True) for batch in clips.split(4))
            return [model.pooler(tokens.last_hidden_state).cpu() for tokens in encoded]

    return work


def ours(calibrate_on: Path | None = None, device: torch.device = CPU) -> Work:
    extractor: BackboneExtractor = backbone_extractor(inputs.VJEPA, None, 1.0, 2.0, 1.0)
    backbone = place(extractor.backbone, device).eval()
    if calibrate_on:
        with open_video(calibrate_on) as video:
            clips = torch.from_numpy(video.read(range(16), (128, 128)))[None]
        backbone.int8_ranges, backbone.precision = measure_ranges(backbone, [clips]), "int8"

    def work(path: Path) -> list[np.ndarray]:
        with open_video(path) as video:
            return list(extractor.extract(video, np.arange(0.5, video.info.duration)))

    return work


def timed_on(work: Work, folder: Path, path: Path | None = None) -> float:
    """After a short video, which loads the weights."""
    work(inputs.video(folder, 240, 4))
    return seconds(partial(work, path or inputs.video(folder, 720, 10)), 1, warm_up=0)


if __name__ == "__main__":
    serve(
        {
            "float32": lambda folder: timed_on(usual(torch.float32), folder),
            "bfloat16": lambda folder: timed_on(usual(torch.bfloat16), folder),
            "bfloat16_still": lambda folder: timed_on(usual(torch.bfloat16), folder, inputs.mostly_still(folder)),
            "ours": lambda folder: timed_on(ours(), folder),
            "ours_int8": lambda folder: timed_on(ours(inputs.video(folder, 720, 10)), folder),
            "ours_still": lambda folder: timed_on(ours(), folder, inputs.mostly_still(folder)),
        }
    )
