"""Train a model from a config."""

import argparse
from typing import Any

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_training(parser, "work_dirs/<config>")
    parser.add_argument(
        "--splits", type=int, nargs="+", metavar="N", help="train on these official splits, and give the mean"
    )


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.cli.printing import print_table
    from vidtoolbox.cli.scores import print_metrics, print_verdict
    from vidtoolbox.config import load_config

    cfg = load_config(args.config, arguments.options_of(args))

    from vidtoolbox.engine.work_dir import work_dir_of
    from vidtoolbox.models import task_of
    from vidtoolbox.recipes.official_splits import train_splits
    from vidtoolbox.recipes.train import train
    from vidtoolbox.runtime.processes import is_first_process

    work_dir = work_dir_of(cfg, args.work_dir)
    settings = {"work_dir": work_dir, "device": args.device, "resume": args.resume, "overwrite": args.overwrite}
    values: Any = train_splits(cfg, args.splits, **settings) if args.splits else train(cfg, **settings)
    if not is_first_process():
        return
    if args.splits:
        rows = [
            [name, *(split[name] for split in values["splits"].values()), mean] for name, mean in values["mean"].items()
        ]
        print_table("Scores by split", ["Metric", *values["splits"], "Mean"], rows)
        return
    task = task_of(cfg.model)
    print_metrics(task, values)
    print(f"The model is {work_dir / 'model.safetensors'}\n")
    if "cross_validation" in values:
        print_verdict(task, values["cross_validation"], "In cross-validation on the training videos")
    if "subset" in values:
        print_verdict(task, values, f"On the {values['subset']} videos")
