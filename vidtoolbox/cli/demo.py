"""Generate videos, then train, score, predict and report with a classifier and a detector. Downloads nothing."""

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from vidtoolbox.cli import arguments

if TYPE_CHECKING:
    from vidtoolbox.outputs.ownership import OutputGuard

_MARKER = ".vidtoolbox-demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/demo"), metavar="DIR")
    parser.add_argument(
        "--iters", type=int, default=400, metavar="N", help="training steps for each model (default: 400)"
    )
    arguments.add_overwrite(parser)
    arguments.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.cli import dispatch
    from vidtoolbox.errors import require, require_count, some
    from vidtoolbox.outputs.ownership import OutputGuard

    require_count(**{"--iters": args.iters})
    root: Path = args.work_dir
    # Training would read, or replace, whatever these folders hold.
    taken = [name for name in ("clips", "long", "classifier", "detector") if (root / name).exists()]
    require(
        args.overwrite or (root / _MARKER).exists() or not taken,
        f"{root} holds folders that no demo made: {some(taken)}. Choose another --work-dir, or add --overwrite.",
    )
    classifier, detector = (root / name / "model.safetensors" for name in ("classifier", "detector"))
    report = root / "report.html"
    guard = OutputGuard(args.overwrite)
    guard.check([classifier, detector, report])
    print("Generating videos whose classes differ only in motion.", flush=True)
    clips, table = _generate_videos(root, guard)

    short = ["--overwrite", "--cfg-options", f"train_cfg.max_iters={args.iters}", "train_cfg.val_interval=None"]
    commands = [  # each with the model that it trains
        (["train", "tdn_tiny", "--data", clips, "--work-dir", classifier.parent, *short], classifier),
        (["predict", classifier, clips / "val/rise/rise_00.mp4"], None),
        (["train", "c3d_tiny", "--data", table, "--work-dir", detector.parent, *short], detector),
        (["predict", detector, table.with_name("val_00.mp4"), "--top", 3], None),
        (["report", detector, "--data", table, "--out", report, *(["--overwrite"] if args.overwrite else [])], None),
    ]
    for command, model in commands:
        words = [str(word) for word in (*command, *(["--device", args.device] if args.device else []))]
        print(f"\n$ vidtoolbox {shlex.join(words)}", flush=True)
        if status := dispatch(words):
            return status
        if model:
            guard.record(model)
    return 0


def _generate_videos(root: Path, guard: "OutputGuard") -> tuple[Path, Path]:
    """The class folders and the table of segments. They are made elsewhere first, to learn their files' names."""
    from vidtoolbox.demo.footage import make_clips, make_long_videos
    from vidtoolbox.runtime.files import replacing

    with tempfile.TemporaryDirectory() as temporary:
        staging = Path(temporary)
        clips, table = make_clips(staging / "clips"), make_long_videos(staging / "long")
        files = {root / file.relative_to(staging): file for file in sorted(staging.rglob("*")) if file.is_file()}
        guard.check(files)
        root.mkdir(parents=True, exist_ok=True)
        (root / _MARKER).touch()
        for target, file in files.items():
            with guard.writing(target), replacing(target) as scratch:
                shutil.copyfile(file, scratch)
    return root / clips.relative_to(staging), root / table.relative_to(staging)
