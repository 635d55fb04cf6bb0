"""Make a classifier from the names of its classes, with no videos."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", nargs="+", metavar="LABEL", help="a class's name, or NAME=WORDS that describe it")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.safetensors")
    parser.add_argument("--backbone", metavar="NAME", help="another SigLIP model, on Hugging Face or in a folder")
    arguments.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.errors import require
    from vidtoolbox.outputs.ownership import OutputGuard

    guard = OutputGuard(args.overwrite)
    guard.check([args.out])
    described = {name: words or name for name, _, words in (label.partition("=") for label in args.labels)}
    require(len(described) == len(args.labels), "Each label must have a name of its own.")

    from vidtoolbox.finding.from_text import from_text
    from vidtoolbox.finding.words import TEXT_MODEL

    with guard.writing(args.out):
        from_text(described, args.out, args.backbone or TEXT_MODEL)
    print(f"Wrote {args.out}")
