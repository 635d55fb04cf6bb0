"""Write a copy of a model that predicts faster in int8, if that keeps its score."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file, or the work folder that holds it")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.safetensors", help="where the copy goes")
    arguments.add_overwrite(parser)
    arguments.add_data(parser)
    arguments.add_subset(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.quantization import quantize

    check = quantize(args.model, args.out, None, args.subset, arguments.options_of(args), args.overwrite)
    print(
        f"Wrote {args.out}. On {check['videos']} videos, {check['metric']} is {check['after']:.4f} in int8, "
        f"and {check['before']:.4f} without."
    )
