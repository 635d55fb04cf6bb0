"""Write a model as ONNX, and check it with ONNX Runtime."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments, unused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")
    arguments.add_overwrite(parser)
    parser.add_argument("--check", metavar="VIDEO", help="also compare the export with the model on this video")
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.errors import require
    from vidtoolbox.outputs.ownership import OutputGuard

    require(args.out.suffix.lower() == ".onnx", f"--out names an .onnx file, not {args.out}.")
    options = arguments.options_of(args)
    unused.warn_of_unused_options(options, "model")
    guard = OutputGuard(args.overwrite, [args.model])
    guard.check([args.out])

    from vidtoolbox.inference.export import export_onnx
    from vidtoolbox.inference.predictor import load

    with guard.writing(args.out):
        difference = export_onnx(load(args.model, "cpu", options=options), args.out, args.check)
    print(f"Wrote {args.out}. In ONNX Runtime its outputs are within {difference:.1e} of the model's.")
