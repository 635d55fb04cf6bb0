"""Times vidtoolbox beside its peers, then as a user meets it, and prints the tables of docs/speed.md.

Run it on a quiet Linux machine. The peers are installed into an environment of their own on the first run.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import inputs
import numpy as np
from commands import time_commands, time_long_videos
from measuring import print_markdown, run

from vidtoolbox.data import SlidingWindows
from vidtoolbox.features.clip_stream import spread_over
from vidtoolbox.structures import ClipLayout

HERE = Path(__file__).parent
OPENVINO = "openvino>=2026.0"
ROWS = [  # the work, the peer's name, the side and case that time it, and our case
    ("TDN-R50 inference, a clip", "OpenVINO", "peers", "tdn_openvino", "tdn_inference"),
    ("The same", "ONNX Runtime", "peers", "tdn_onnxruntime", "tdn_inference"),
    ("The same in bfloat16", "OpenVINO", "peers", "tdn_openvino", "tdn_inference_bfloat16"),
    ("C3D inference, a clip", "OpenVINO", "peers", "c3d_openvino", "c3d_inference"),
    ("The same", "MMAction2", "peers", "c3d_inference", "c3d_inference"),
    ("The same in bfloat16", "OpenVINO", "peers", "c3d_openvino", "c3d_inference_bfloat16"),
    ("Window detection, 20 s of 720p", "decord and OpenVINO", "peers", "windows_openvino", "windows"),
    ("The same", "decord and MMAction2", "peers", "windows", "windows"),
    ("C3D training step, a clip", "MMAction2", "peers", "c3d_training", "c3d_training"),
    ("The same in bfloat16", "Our float32", "ours", "c3d_training", "c3d_training_bfloat16"),
    ("TDN-R50 training step in bfloat16, a clip", "Our float32", "ours", "tdn_training", "tdn_training_bfloat16"),
    ("A training sample from 10 s of 720p, beyond the cache", "MMAction2", "peers", "loading", "loading_uncached"),
    ("The same, while it fills the cache", "MMAction2", "peers", "loading", "loading"),
    ("The same, from the second epoch", "MMAction2", "peers", "loading", "loading_again"),
    ("Soft-NMS, 5,000 segments to 200", "MMAction2", "peers", "soft_nms", "soft_nms"),
    ("AP, 20,000 detections", "MMAction2", "peers", "average_precision", "average_precision"),
    ("`detect` with both streams, 20 s of 720p", "Our window detector", "ours", "windows", "detect"),
]
TURNS = list(dict.fromkeys(turn for *_, side, case, ours in ROWS for turn in ((side, case), ("ours", ours))))


def peer_environment(folder: Path) -> Path:
    python = folder / "peers/bin/python"
    if not (folder / "peers/installed").exists():
        run(sys.executable, "-m", "venv", folder / "peers")
        run(python, "-m", "pip", "install", "--quiet", "-r", HERE / "peer-requirements.txt")
        run(python, "-m", "pip", "install", "--quiet", "--no-deps", OPENVINO)  # without its telemetry
        (folder / "peers/installed").touch()
    return python


def compare(folder: Path, peer_python: Path, rounds: int) -> None:
    inputs.video(folder, 720, 20)
    np.save(folder / "window_frames.npy", spread_over(SlidingWindows().over(600), ClipLayout(16)))
    for name in (name for name in ("tdn", "c3d") if not (folder / f"{name}.onnx").exists()):
        run(sys.executable, "-m", "vidtoolbox", "export", inputs.model(folder, name), "--out", folder / f"{name}.onnx")

    # A shared machine's speed drifts, so the two sides take turns, and each figure is the median of the rounds.
    taken = defaultdict(list)
    for _ in range(rounds):
        for side, case in TURNS:
            python = peer_python if side == "peers" else sys.executable
            taken[side, case].append(json.loads(run(python, HERE / f"{side}.py", case, folder)[2].splitlines()[-1]))

    medians = {turn: np.median(rounds, axis=0).reshape(-1).tolist() for turn, rounds in taken.items()}
    assert abs(medians["ours", "average_precision"][1] - medians["peers", "average_precision"][1]) < 1e-6
    rows = [(work, peer, medians[side, case][0], medians["ours", ours][0]) for work, peer, side, case, ours in ROWS]
    print_markdown(["Work", "Peer", "Peer (s)", "Ours (s)", "Ratio"], [(*row, row[2] / row[3]) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/speed"))
    parser.add_argument("--peer-python", type=Path, help="an environment that has peer-requirements.txt already")
    parser.add_argument("--only", choices=("peers", "commands", "memory"))
    parser.add_argument("--rounds", type=int, default=3, help="of the comparison with the peers")
    args = parser.parse_args()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    if args.only in (None, "peers"):
        compare(args.work_dir, args.peer_python or peer_environment(args.work_dir), args.rounds)
    if args.only in (None, "commands"):
        time_commands(args.work_dir)
    if args.only in (None, "memory"):
        time_long_videos(args.work_dir)


if __name__ == "__main__":
    main()
