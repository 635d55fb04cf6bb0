"""Generate videos, then train, score, predict and report with a classifier and a detector. Downloads nothing."""

import argparse
import shlex
from pathlib import Path

from vidtoolbox.cli import arguments

_MARKER = ".vidtoolbox-demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/demo"), metavar="DIR")
    parser.add_argument(
        "--iters", type=int, default=400, metavar="N", help="training steps for each model (default: 400)"
    )
    arguments.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.cli import dispatch
    from vidtoolbox.demo.footage import make_clips, make_long_videos
    from vidtoolbox.errors import require

    root: Path = args.work_dir
    taken = [name for name in ("clips", "long", "classifier", "detector", "report.html") if (root / name).exists()]
    require(
        (root / _MARKER).exists() or not taken, f"{root} holds {taken} that no demo made. Choose another --work-dir."
    )
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARKER).touch()
    print("Generating videos whose classes differ only in motion.", flush=True)
    clips, table = make_clips(root / "clips"), make_long_videos(root / "long")

    classifier, detector = root / "classifier", root / "detector"
    short = ["--overwrite", "--cfg-options", f"train_cfg.max_iters={args.iters}", "train_cfg.val_interval=None"]
    commands = [
        ["train", "tdn_tiny", "--data", clips, "--work-dir", classifier, *short],
        ["predict", classifier / "model.safetensors", clips / "val/rise/rise_00.mp4"],
        ["train", "c3d_tiny", "--data", table, "--work-dir", detector, *short],
        ["predict", detector / "model.safetensors", table.with_name("val_00.mp4"), "--top", 3],
        ["report", detector / "model.safetensors", "--data", table, "--out", root / "report.html"],
    ]
    for command in commands:
        words = [str(word) for word in (*command, *(["--device", args.device] if args.device else []))]
        print(f"\n$ vidtoolbox {shlex.join(words)}", flush=True)
        if status := dispatch(words):
            return status
    return 0
