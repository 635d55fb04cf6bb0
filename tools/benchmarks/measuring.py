"""What the benchmarks share. It imports nothing of ours, since the peers' environment runs it too."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

CLIPS = 8  # in a C3D batch
TIOU = [0.3, 0.4, 0.5, 0.6, 0.7]


def seconds(work: Callable[[], object], repeats: int = 5, warm_up: int = 1) -> float:
    """The median of several runs."""
    times = []
    for _ in range(warm_up + repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times[warm_up:]))


# A child starts with its parent's peak memory, so a small process stands between us and the command.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(f"\\n{time.perf_counter() - started} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}", end="")
sys.exit(status)
"""


def run(*command: object) -> tuple[float, float, str]:
    """A command's seconds, peak memory in GB, and output."""
    done = subprocess.run([sys.executable, "-S", "-c", _WATCHER, *map(str, command)], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    output, _, measured = done.stdout.rpartition("\n")
    taken, kilobytes = map(float, measured.split())
    return taken, kilobytes * 1024 / 1e9, output


def serve(cases: Mapping[str, Callable[[Path], Any]]) -> None:
    """Run the case that the command line names, on the inputs in the folder that it names."""
    print(json.dumps(cases[sys.argv[1]](Path(sys.argv[2]))))


def candidates(count: int, horizon: float = 600) -> np.ndarray:
    """(count, 3) start, end and score."""
    rng = np.random.default_rng(count)
    starts = rng.uniform(0, horizon, count)
    return np.stack([starts, starts + rng.uniform(1, 30, count), rng.random(count)], axis=1)


def detections() -> tuple[np.ndarray, np.ndarray]:
    """1,000 truths and 20,000 detections in 100 videos, as rows of video, start, end and score."""
    truth, found = (np.column_stack([np.arange(count) % 100, candidates(count)]) for count in (1000, 20_000))
    return truth, found


def print_markdown(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(
            "| "
            + " | ".join(f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row)
            + " |"
        )
    print(flush=True)
