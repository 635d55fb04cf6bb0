"""Checks and times everything that needs a GPU, in one run. It needs CuPy and the `dev` extra.

`--rehearse` runs the same code on the CPU with a small network, which tests the script and times nothing of note.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import pretrained
import torch
from gpu_networks import Comparison, timed
from measuring import candidates, print_markdown, run

import vidtoolbox
from vidtoolbox.ops import nms, soft_nms, to_numpy
from vidtoolbox.ops.arrays import choose_namespace
from vidtoolbox.runtime.device import choose_device

ROOT = Path(__file__).parents[2]
Row = tuple[str, float, float]

# The title, the config's own batch and a larger one, the timed steps, and the predicted videos.
NETWORKS = {"tdn": ("TDN-R50", (2, 8), 100, 400), "c3d": ("C3D", (30,), 60, 400)}
REHEARSAL = {"tdn_tiny": ("tdn_tiny", (2,), 2, 4)}


def suppression(xp: Any) -> Iterator[Row]:
    works: dict[str, Any] = {
        "NMS": partial(nms, threshold=0.4),
        "Soft-NMS": lambda segments, scores, labels: soft_nms(segments, scores, labels, 0.5, 200)[0],
    }
    for name, work in works.items():
        for count in (100_000, 5000):
            table = candidates(count, horizon=7200)
            host = table[:, :2], table[:, 2], np.arange(count) % 20
            device = tuple(xp.asarray(values) for values in host)
            assert np.array_equal(work(*host), to_numpy(work(*device))), f"{name} differs between NumPy and CuPy"
            on_host, on_device = (1 / timed(partial(work, *arrays), 5, warm_up=0) for arrays in (host, device))
            yield f"{name} of {count:,} candidates, runs a second", on_host, on_device


def networks(folder: Path, device: torch.device, chosen: dict[str, Any]) -> Iterator[Row]:
    video = inputs.video(folder, 240, 10)
    for name, (title, batches, steps, videos) in chosen.items():
        both = Comparison(folder, name, device)
        for batch in batches:
            yield f"{title} inference, network alone, batches of {batch}", *both.network(batch, learn=False)
            yield f"{title} training, network alone, batches of {batch}", *both.network(batch, learn=True)
        yield f"{title} inference from {videos} files", *both.inference(video, videos)
        yield f"{title} training from files, batches of {batches[0]}", *both.training(video, batches[0], steps)


def pretrained_features(folder: Path, device: torch.device, length: int) -> Row:
    """It also checks that the device's features are the CPU's."""
    video, brief = inputs.video(folder, 240, length), inputs.video(folder, 240, 1)
    ours = pretrained.ours(device=device)
    here, there = (np.ravel(work(brief)) for work in (pretrained.ours(), ours))  # type: ignore[call-overload]
    assert np.corrcoef(here, there)[0, 1] > 0.98, f"V-JEPA 2's features differ between the CPU and {device}"
    rates = [length / timed(partial(work, video), 1, 1) for work in (pretrained.usual(torch.float32, device), ours)]
    return "V-JEPA 2's features from a file, clips a second", rates[0], rates[1]


def _best_score(result: vidtoolbox.VideoResult) -> float:
    return float(result.found.score.max(initial=0))


def check_predictions(folder: Path, device: torch.device) -> None:
    video = inputs.video(folder, 240, 4)
    for name in ("c3d_tiny", "detect", "spot", "segment"):
        path = inputs.model(folder, name)
        here, there = (_best_score(vidtoolbox.load(path, str(where)).analyse(video)) for where in ("cpu", device))
        assert abs(here - there) < 0.02, f"{name}: the best score is {here} on the CPU and {there} on {device}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--skip-tests", action="store_true")
    args = parser.parse_args()
    device = choose_device("cpu" if args.rehearse else "cuda")
    xp = choose_namespace("numpy" if args.rehearse else "cupy", device)
    if not args.rehearse:
        print(torch.cuda.get_device_name(device), "torch", torch.__version__, "CuPy", xp.__version__)
    if not (args.rehearse or args.skip_tests):
        print(
            run(sys.executable, "-m", "pytest", ROOT / "tests", "-q", "-n", 4, "-k", "cupy or cuda or composition")[2]
        )
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VIDTOOLBOX_CACHE"] = scratch
        check_predictions(Path(scratch), device)
        rows = [*networks(Path(scratch), device, REHEARSAL if args.rehearse else NETWORKS), *suppression(xp)]
        rows.append(pretrained_features(Path(scratch), device, 1 if args.rehearse else 120))
    print_markdown(["Work", "Plain or NumPy", "Ours", "Ratio"], [(*row, row[2] / row[1]) for row in rows])


if __name__ == "__main__":
    main()
