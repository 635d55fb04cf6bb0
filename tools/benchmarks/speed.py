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
import torch
from commands import time_commands, time_long_videos
from measuring import print_markdown, run

from vidtoolbox.data import SlidingWindows
from vidtoolbox.features.clip_stream import spread_over
from vidtoolbox.ops import int8
from vidtoolbox.runtime.precision import has_native_bfloat16
from vidtoolbox.structures import ClipLayout

HERE = Path(__file__).parent
OPENVINO = "openvino>=2026.0"
ROWS = [  # the work, the peer's name, and the script and case that time the peer and us
    ("TDN-R50 inference in int8, a clip", "OpenVINO", "peers tdn_openvino", "ours tdn_inference_int8"),
    ("The same in bfloat16", "OpenVINO", "peers tdn_openvino", "ours tdn_inference_bfloat16"),
    ("The same in float32", "OpenVINO", "peers tdn_openvino", "ours tdn_inference"),
    ("The same in float32", "ONNX Runtime", "peers tdn_onnxruntime", "ours tdn_inference"),
    ("C3D inference in int8, a clip", "OpenVINO", "peers c3d_openvino", "ours c3d_inference_int8"),
    ("The same in bfloat16", "OpenVINO", "peers c3d_openvino", "ours c3d_inference_bfloat16"),
    ("The same in float32", "OpenVINO", "peers c3d_openvino", "ours c3d_inference"),
    ("The same in float32", "MMAction2", "peers c3d_inference", "ours c3d_inference"),
    ("Window detection in int8, 20 s of 720p", "decord and OpenVINO", "peers windows_openvino", "ours windows_int8"),
    ("The same in float32", "decord and OpenVINO", "peers windows_openvino", "ours windows"),
    ("The same in float32", "decord and MMAction2", "peers windows", "ours windows"),
    ("V-JEPA 2's features, 10 s of 720p", "transformers", "pretrained float32", "pretrained ours"),
    ("The same", "transformers in bfloat16", "pretrained bfloat16", "pretrained ours"),
    ("The same in int8", "transformers in bfloat16", "pretrained bfloat16", "pretrained ours_int8"),
    (
        "The same, 20 s of which 15 are still",
        "transformers in bfloat16",
        "pretrained bfloat16_still",
        "pretrained ours_still",
    ),
    ("C3D training step, a clip", "MMAction2", "peers c3d_training", "ours c3d_training"),
    ("The same in bfloat16", "Our float32", "ours c3d_training", "ours c3d_training_bfloat16"),
    ("TDN-R50 training step in bfloat16, a clip", "Our float32", "ours tdn_training", "ours tdn_training_bfloat16"),
    ("A training sample from 10 s of 720p, beyond the cache", "MMAction2", "peers loading", "ours loading_uncached"),
    ("The same, while it fills the cache", "MMAction2", "peers loading", "ours loading"),
    ("The same, from the second epoch", "MMAction2", "peers loading", "ours loading_again"),
    ("Soft-NMS, 5,000 segments to 200", "MMAction2", "peers soft_nms", "ours soft_nms"),
    ("Soft-NMS of 2 hours, keeping all", "Ours on 18 hours", "ours soft_nms_18_hours", "ours soft_nms_2_hours"),
    ("AP, 20,000 detections", "MMAction2", "peers average_precision", "ours average_precision"),
    ("`detect` with motion and appearance, 20 s of 720p", "Our window detector", "ours windows", "ours detect"),
]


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
    inputs.mostly_still(folder)
    np.save(folder / "window_frames.npy", spread_over(SlidingWindows().over(600), ClipLayout(16)))
    for name in (name for name in ("tdn", "c3d") if not (folder / f"{name}.onnx").exists()):
        run(sys.executable, "-m", "vidtoolbox", "export", inputs.model(folder, name), "--out", folder / f"{name}.onnx")

    # A shared machine's speed drifts, so the two sides take turns, and each figure is the median of the rounds.
    rows = [row for row in ROWS if "int8" not in row[3] or int8.is_usable()]
    taken = defaultdict(list)
    for turn in list(dict.fromkeys(turn for row in rows for turn in row[2:])) * rounds:
        script, case = turn.split()
        python = peer_python if script == "peers" else sys.executable
        taken[turn].append(json.loads(run(python, HERE / f"{script}.py", case, folder)[2].splitlines()[-1]))
        print(turn, taken[turn][-1], file=sys.stderr)

    medians = {turn: np.median(rounds, axis=0).reshape(-1).tolist() for turn, rounds in taken.items()}
    assert abs(medians["ours average_precision"][1] - medians["peers average_precision"][1]) < 1e-6
    times = [(work, peer, medians[theirs][0], medians[ours][0]) for work, peer, theirs, ours in rows]
    print_markdown(["Work", "Peer", "Peer (s)", "Ours (s)", "Ratio"], [(*row, row[2] / row[3]) for row in times])
    if not int8.is_usable():
        print("This processor lacks VNNI, so int8 was not measured.")
    if not has_native_bfloat16(torch.device("cpu")):
        print("This processor lacks bfloat16: those rows time its emulation, and OpenVINO ran in float32.")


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
