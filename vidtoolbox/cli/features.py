"""Write what a model's backbones make of videos, as .npy files."""

import argparse
import math
import sys
from pathlib import Path

from vidtoolbox.cli import arguments, unused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="MODEL_OR_CONFIG", help="a model file, or a config with pretrained backbones")
    parser.add_argument("inputs", nargs="+", metavar="VIDEOS", help="videos, folders of videos, or folders of frames")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--stream", action="append", default=[], metavar="NAME", help="may repeat (default: all that have a backbone)"
    )
    parser.add_argument("--every", type=float, default=1.0, metavar="SECONDS", help="between rows (default: 1)")
    parser.add_argument("--span", type=float, metavar="SECONDS", help="of each row's clip (default: the stream's own)")
    arguments.add_overwrite(parser)
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.cli.printing import printable
    from vidtoolbox.errors import require
    from vidtoolbox.inference.batch import gather_videos
    from vidtoolbox.outputs.feature_files import feature_paths, write_features
    from vidtoolbox.outputs.ownership import OutputGuard

    for flag, seconds in (("--every", args.every), ("--span", args.span)):
        require(seconds is None or 0.001 <= seconds < math.inf, f"{flag} is 0.001 seconds or more, not {seconds}.")
    options = arguments.options_of(args)
    unused.warn_of_unused_options(options, "model")
    targets = feature_paths(gather_videos(args.inputs), args.out.expanduser())
    guard = OutputGuard(args.overwrite, [args.source, *targets.values()])
    guard.check(targets, made_from=targets)

    from vidtoolbox.recipes.backbones_of import backbones_of

    store = backbones_of(args.source, args.every, args.span, args.stream, args.device, options)
    failures = write_features(store, targets, guard)
    streams = ", ".join(store.extractors)
    print(printable(f"Wrote features from {streams} to {args.out} (videos: {len(targets) - len(failures)})"))
    for failure in failures:
        print(printable(f"Error: {failure}"), file=sys.stderr)
    return int(bool(failures))
