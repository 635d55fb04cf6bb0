"""Write a model as ONNX, and check it with ONNX Runtime."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.errors import require

    require(args.out.suffix.lower() == ".onnx", f"--out names an .onnx file, not {args.out}.")

    from vidtoolbox.inference.export import export_onnx
    from vidtoolbox.inference.predictor import load

    difference = export_onnx(load(args.model, "cpu", options=arguments.options_of(args)), args.out)
    print(f"Wrote {args.out}. In ONNX Runtime its outputs are within {difference:.1e} of the model's.")
