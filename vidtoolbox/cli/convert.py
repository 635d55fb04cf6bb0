"""Make a model file from another project's TDN or C3D checkpoint."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments, unused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config with the same network, such as tdn_svw or c3d_ucf101")
    parser.add_argument("weights", help="the checkpoint's path or URL")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--segments", type=int, metavar="N", help="the segment count that a TDN was trained with")
    parser.add_argument("--classes", type=Path, metavar="FILE", help="class names in order, one on each line")
    arguments.add_overwrite(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.annotations.lists import read_class_list
    from vidtoolbox.config import load_config
    from vidtoolbox.inference.convert import convert
    from vidtoolbox.outputs.ownership import OutputGuard

    options = arguments.options_of(args)
    unused.warn_of_unused_options(options, "model", "data", "val_evaluator", "custom_imports")
    guard = OutputGuard(args.overwrite, [args.config, args.weights, args.classes])
    guard.check([args.out])
    names = [name for _, name in sorted(read_class_list(args.classes).items())] if args.classes else None
    with guard.writing(args.out):
        convert(load_config(args.config, options), args.weights, args.out, args.segments, names)
    print(f"Wrote {args.out}")
