"""Our side of each comparison: `python ours.py CASE FOLDER` prints its seconds."""

import os
import tempfile
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import torch
from measuring import CLIPS, TIOU, candidates, detections, seconds, serve

import vidtoolbox
from vidtoolbox.config import load_config
from vidtoolbox.data import ClipDataset
from vidtoolbox.evaluation import Comparison, DetectionMAP
from vidtoolbox.models import ClipLabels, fast
from vidtoolbox.postprocess import SoftNMS
from vidtoolbox.structures import Action, Segments, VideoRecord

_ERRORS = {"auto": 1e-4, "bfloat16": 0.01, "int8": 0.04}


def _loaded(folder: Path, name: str, precision: str = "auto") -> Any:
    """Untrained weights have no score to keep, so int8 is calibrated here without the check that `quantize` makes."""
    options = {} if precision == "int8" else {"model.precision": precision}
    predictor = vidtoolbox.load(inputs.model(folder, name), "cpu", options=options)
    if precision == "int8":
        ranges = fast.int8.measure_ranges(predictor.model.backbone, [_clips(predictor.model, 1)])
        predictor.model.use_int8({f"backbone.{layer}": values for layer, values in ranges.items()})
    return predictor


def _clips(model: Any, count: int) -> torch.Tensor:
    shape = (count, model.backbone.layout.frames, *[model.front_end.preprocessing.crop] * 2, 3)
    return torch.randint(0, 256, shape, dtype=torch.uint8)


def inference(folder: Path, name: str, count: int, precision: str = "auto") -> float:
    predictor = _loaded(folder, name, precision)
    clips = _clips(predictor.model, count)
    with torch.inference_mode():
        ours, plain = (model.front_end(clips)["features"] for model in (predictor.fast_model, predictor.model))
        assert (ours - plain).norm() < _ERRORS[precision] * plain.norm()
        return seconds(lambda: predictor.fast_model.front_end(clips), warm_up=4) / count


def training(folder: Path, name: str, count: int, precision: str = "auto") -> float:
    backbone = fast.for_training((model := _loaded(folder, name, precision).model).backbone).train()
    clips, optimiser = _clips(model, count), torch.optim.SGD(backbone.parameters(), 1e-9, momentum=0.9)

    def step() -> None:
        optimiser.zero_grad()
        backbone(backbone.normalize(clips))["features"].mean().backward()
        optimiser.step()

    return seconds(step, 3, warm_up=3) / count  # the heap grows in the first steps


def file_to_segments(folder: Path, name: str, precision: str = "auto") -> float:
    predictor, video = _loaded(folder, name, precision), inputs.video(folder, 720, 20)
    return seconds(lambda: predictor.predict(video), 1 if name == "windows" else 5)


def loading(folder: Path, epoch: int, cache_gb: int = 10) -> float:
    """Each sample of the first epoch is from a file that the cache has not seen."""
    torch.set_num_threads(1)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])  # one loader worker, on one core
    model, settings = _loaded(folder, "tdn").model, load_config("tdn_svw").train_dataloader.dataset
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.environ |= {"VIDTOOLBOX_CACHE": scratch, "VIDTOOLBOX_CACHE_GB": str(cache_gb)}
        records = [VideoRecord(str(n), Path(scratch, f"{n}.mp4"), label="a") for n in range(6)]
        for record in records:
            record.path.write_bytes(inputs.video(folder, 720, 10).read_bytes())
        context = {key: value for key, value in model.front_end.dataset(ClipLabels)[1].items() if key != "layout"}
        samples, rng = ClipDataset(records=records, class_names=["a"], **context, **settings), np.random.default_rng(0)
        for _ in range(epoch):
            order = iter(range(len(records)))
            taken = seconds(lambda: np.ascontiguousarray(samples.sample(next(order), rng)[0]))  # noqa: B023
    return taken


def soft_nms(_folder: Path) -> float:
    table = candidates(5000)
    found = Segments(segment=table[:, :2], score=table[:, 2], label=np.zeros(len(table), dtype=np.int64))
    return seconds(lambda: SoftNMS(k=200)(found, 600), 21)


def soft_nms_of_hours(_folder: Path, hours: int) -> float:
    """As in `detect`, which keeps every segment: five candidates a second, in 20 classes."""
    table = candidates(18_000 * hours, 3600 * hours)
    found = Segments(segment=table[:, :2], score=table[:, 2], label=np.arange(len(table)) % 20)
    return seconds(lambda: SoftNMS(k=None)(found, 3600 * hours), 3)


def average_precision(_folder: Path) -> list[float]:
    truth, found = detections()
    records = [
        VideoRecord(str(v), Path(), actions=tuple(Action("a", *row[1:3]) for row in truth[v::100])) for v in range(100)
    ]
    table = Segments(
        video=found[:, 0].astype(int), label=np.zeros(len(found), int), segment=found[:, 1:3], score=found[:, 3]
    )

    def work() -> float:
        return DetectionMAP(tiou=TIOU)(Comparison(records, ["a"], table))["average_mAP"]

    return [seconds(work, 21), work()]


if __name__ == "__main__":
    serve(
        {
            "c3d_inference": lambda folder: inference(folder, "windows", CLIPS),
            "c3d_training": lambda folder: training(folder, "windows", CLIPS),
            "c3d_training_bfloat16": lambda folder: training(folder, "windows", CLIPS, "bfloat16"),
            "tdn_training_bfloat16": lambda folder: training(folder, "tdn", 2, "bfloat16"),
            "tdn_inference_bfloat16": lambda folder: inference(folder, "tdn", 1, "bfloat16"),
            "c3d_inference_bfloat16": lambda folder: inference(folder, "windows", CLIPS, "bfloat16"),
            "tdn_inference_int8": lambda folder: inference(folder, "tdn", 1, "int8"),
            "c3d_inference_int8": lambda folder: inference(folder, "windows", CLIPS, "int8"),
            "windows_int8": lambda folder: file_to_segments(folder, "windows", "int8"),
            "tdn_inference": lambda folder: inference(folder, "tdn", 1),
            "tdn_training": lambda folder: training(folder, "tdn", 2),
            "windows": lambda folder: file_to_segments(folder, "windows"),
            "detect": lambda folder: file_to_segments(folder, "detect"),
            "loading": lambda folder: loading(folder, 1),
            "loading_uncached": lambda folder: loading(folder, 1, cache_gb=0),
            "loading_again": lambda folder: loading(folder, 2),
            "soft_nms": soft_nms,
            "soft_nms_2_hours": lambda folder: soft_nms_of_hours(folder, 2),
            "soft_nms_18_hours": lambda folder: soft_nms_of_hours(folder, 18),
            "average_precision": average_precision,
        }
    )
