"""Checks and times everything that needs a GPU, in one run. It needs CuPy and the `dev` extra.

`--rehearse` runs the same code on the CPU with small networks, which tests the script and times nothing of note.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import torch
from measuring import candidates, print_markdown, run, seconds

import vidtoolbox
from vidtoolbox.config import load_config
from vidtoolbox.data import ClipDataset, SegmentSampling, ShuffleSampler
from vidtoolbox.engine.loader import BatchPlan, LoaderSettings, build_loader
from vidtoolbox.inference.device import choose_device, place
from vidtoolbox.models import build_model, fast
from vidtoolbox.ops import nms, soft_nms, to_numpy
from vidtoolbox.ops.arrays import choose_namespace
from vidtoolbox.structures import VideoRecord

ROOT = Path(__file__).parents[2]


def timed(work: Callable[[], Any], repeats: int) -> float:
    def finished() -> None:
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    return seconds(finished, repeats, warm_up=2)


def clips_per_second(
    config: str, video: Path, device: torch.device, tuned: bool, batch_size: int, steps: int
) -> list[float]:
    """In training and in inference, loading included. Plain is float32, channels first, with no cache or pinning."""
    cfg = load_config(config)
    model: Any = build_model(cfg.model, ["a", "b"])
    network = fast.for_training(place(model, device)) if tuned else model.to(device)
    records = [VideoRecord(str(n), video, label="ab"[n % 2]) for n in range(batch_size * steps)]
    samples = ClipDataset(
        SegmentSampling(model.backbone.layout),
        records=records,
        class_names=["a", "b"],
        preprocessing=model.preprocessing,
        **cfg.train_dataloader.dataset,
    )
    if not tuned:
        samples.store.keys.clear()
    plan = BatchPlan(ShuffleSampler(samples.labels, ["a", "b"]), batch_size, seed=0)
    loader = build_loader(samples, plan, LoaderSettings(batch_size), device)
    loader.pin_memory &= tuned
    optimiser = torch.optim.SGD(model.parameters(), 1e-9, momentum=0.9)

    def epoch(backbone: Any, learn: bool) -> None:
        for batch in loader:
            with torch.set_grad_enabled(learn):
                clips = backbone.normalize(batch["inputs"].to(device, non_blocking=tuned))
                features = backbone.train(learn)(clips if tuned else clips.contiguous())["features"]
            if learn:
                optimiser.zero_grad()
                features.mean().backward()
                optimiser.step()

    training = timed(partial(epoch, network.backbone, True), 1)
    inference = timed(partial(epoch, (model.for_inference() if tuned else model).backbone, False), 1)
    return [len(records) / training, len(records) / inference]


def suppression(xp: Any) -> list[tuple[str, float, float]]:
    table = candidates(100_000, horizon=7200)
    host = table[:, :2], table[:, 2], np.arange(len(table)) % 20
    device = tuple(xp.asarray(values) for values in host)
    rows = []
    works: dict[str, Any] = {
        "NMS": partial(nms, threshold=0.4),
        "Soft-NMS": lambda s, p, c: soft_nms(s, p, c, 0.5, 200)[0],
    }
    for name, work in works.items():
        assert np.array_equal(work(*host), to_numpy(work(*device))), f"{name} differs between NumPy and CuPy"
        rows.append(
            (f"{name} of 100,000 candidates, runs a second", *(1 / timed(partial(work, *a), 3) for a in (host, device)))
        )
    return rows  # type: ignore[return-value]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    rehearse = parser.parse_args().rehearse
    device = choose_device("cpu" if rehearse else "cuda")
    xp = choose_namespace("numpy" if rehearse else "cupy", device)
    if not rehearse:
        print(torch.cuda.get_device_name(device), "torch", torch.__version__, "CuPy", xp.__version__)
        print(run(sys.executable, "-m", "pytest", ROOT / "tests", "-q", "-k", "cupy or cuda or composition")[2])
    rows = suppression(xp)
    with tempfile.TemporaryDirectory() as scratch:
        video = inputs.video(Path(scratch), 240, 4)
        for name in ("c3d_tiny", "detect"):
            path = inputs.model(Path(scratch), name)
            here, there = (vidtoolbox.load(path, str(where)).analyse(video).found.score[0] for where in ("cpu", device))
            assert abs(here - there) < 0.02, f"{name}: the best score is {here} on the CPU and {there} on {device}"
        for config in ("tdn_tiny", "c3d_tiny") if rehearse else ("tdn_svw", "c3d_ucf101"):
            plain, tuned = (clips_per_second(config, video, device, t, 8, 1 if rehearse else 30) for t in (False, True))
            rows += [
                (f"{config} {work}, clips a second", plain[n], tuned[n])
                for n, work in enumerate(("training", "inference"))
            ]
    print_markdown(["Work", "Plain or NumPy", "Ours", "Ratio"], [(*row, row[2] / row[1]) for row in rows])


if __name__ == "__main__":
    main()
