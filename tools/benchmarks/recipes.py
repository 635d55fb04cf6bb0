"""Trains the shipped recipes on the sample sets, and prints the tables of scores in the docs.

Finished runs are kept in the work folder, so the same command goes on where it stopped.
"""

import argparse
import json
import os
import shutil
import sys
from functools import reduce
from importlib.metadata import entry_points
from itertools import product
from operator import getitem
from pathlib import Path
from statistics import mean
from typing import Any

from measuring import print_markdown, run

from vidtoolbox.runtime.files import write_json

SETS = {
    "arid": "classify",
    "workout": "classify",
    "weizmann": "classify",
    "falls": "detect",
    "knots": "detect",
    "arid_spliced": "detect",
    "weizmann_spliced": "detect",
}
COLUMNS = {
    "classify": {"Top-1": "top1", "Estimate": "cross_validation/top1"},
    "detect": {
        "Average mAP": "average_mAP",
        "Estimate": "cross_validation/average_mAP",
        "mAP at 0.5": "mAP/0.5",
        "F1": "at_threshold/f1",
        "Best F1": "at_threshold/best_f1",
        "Recall": "at_threshold/recall",
    },
}
_PROBE = ["model.stream_weights={'motion':0,'vjepa':1}", "model.streams.appearance=None", "recipe.folds=0"]
EFFORTS = {
    "full": [],
    "quick": ["--effort", "quick"],
    "probe": ["--cfg-options", *_PROBE, "model.streams.vjepa.mirror=False", "model.streams.vjepa.network=False"],
}
_STEPS = [{"type": name} for name in ("ActionnessWeighting", "VideoLevelWeighting", "DurationPrior", "NMS", "TopK")]
ABLATIONS = {
    "Full model": [],
    "No proposal head": ["model.heads.proposal=None", f"model.post_processors={[_STEPS[0], *_STEPS[2:]]}"],
    "No actionness head": ["model.heads.actionness=None", f"model.post_processors={_STEPS[1:]}"],
    "No shear": ["train_dataloader.dataset.pipeline.0.max_degrees=0"],
    "fc8 loss only": ["model.heads.conv5=None", "model.heads.fc6=None"],
    "Balanced for proposals": ["train_dataloader.sampler.type=ProposalBalancedSampler"],
}


def trained(folder: Path, config: str, data: Path, *arguments: object) -> dict[str, Any]:
    """A run's metrics and its minutes, with feature extraction from an empty cache."""
    if not (folder / "result.json").exists():
        os.environ["VIDTOOLBOX_CACHE"] = str(folder / "cache")
        shutil.rmtree(folder, ignore_errors=True)
        taken = run(
            sys.executable, "-m", "vidtoolbox", "train", config, "--data", data, "--work-dir", folder, *arguments
        )
        values = json.loads((folder / "metrics.json").read_text())
        shutil.rmtree(folder / "cache", ignore_errors=True)
        write_json(folder / "result.json", values | {"minutes": taken[0] / 60})
    return json.loads((folder / "result.json").read_text())


def spread(runs: list[dict[str, Any]], path: str) -> str:
    """The mean and range of the value at a path such as `mAP/0.5`."""
    if path.partition("/")[0] not in runs[0]:  # a run without cross-validation has no estimate
        return ""
    values: list[Any] = [reduce(getitem, path.split("/"), result) for result in runs]
    return f"{mean(values):.3f}" + (f" ({min(values):.3f} to {max(values):.3f})" if len(values) > 1 else "")


def recipes(args: argparse.Namespace) -> None:
    for config, columns in COLUMNS.items():
        rows = []
        for name, effort in product((name for name in args.sets if SETS[name] == config), args.efforts):
            runs = [
                trained(
                    args.work_dir / f"{name}_{effort}_{seed}",
                    config,
                    args.data / name,
                    *("--seed", seed, *EFFORTS[effort]),
                )
                for seed in args.seeds
            ]
            minutes = round(mean(result["minutes"] for result in runs))
            rows.append((name, effort, *(spread(runs, path) for path in columns.values()), minutes))
        if rows:
            print_markdown([config, "Effort", *columns, "Minutes"], rows)


def ablations(args: argparse.Namespace) -> None:
    source = args.data / "weizmann_spliced"
    results = {
        name: trained(
            args.work_dir / f"ablation_{n}", "c3d_tiny", source, "--cfg-options", "randomness.seed=0", *options
        )
        for n, (name, options) in enumerate(ABLATIONS.items())
    }
    if "vidtoolbox_boundary" in entry_points(group="vidtoolbox.plugins").names:
        results["With the boundary head"] = trained(
            args.work_dir / "boundary", "c3d_tiny_boundary", source, "--seed", 0
        )
    print_markdown(
        ["c3d_tiny, seed 0", "mAP@0.5", "mAP@0.7", "average_mAP"],
        [(name, values["mAP"]["0.5"], values["mAP"]["0.7"], values["average_mAP"]) for name, values in results.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("recipes", "ablations"))
    parser.add_argument(
        "--data", type=Path, required=True, help="the folder that holds arid/, weizmann/ and the others"
    )
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--efforts", nargs="+", choices=EFFORTS, default=list(EFFORTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/scores"))
    args = parser.parse_args()
    {"recipes": recipes, "ablations": ablations}[args.table](args)
