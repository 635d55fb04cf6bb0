"""Label videos, or find the actions in them."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="videos, folders of videos, or folders of frames")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write .json or .csv in place of the table")
    parser.add_argument("--min-score", type=float, metavar="S", help="default: the model's own threshold")
    parser.add_argument("--top", type=int, metavar="N", help="at most N for each video (default for a table: 5 labels or 20 segments)")
    arguments.add_keep_scores(parser)
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> int:
    return 0
