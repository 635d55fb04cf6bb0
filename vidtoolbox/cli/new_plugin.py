"""Write a working plugin package: parts of any kind, with configs and tests."""

import argparse
import shlex
from pathlib import Path

from vidtoolbox.scaffold import KINDS, USUAL_KINDS, write_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder, whose name the package takes")
    parser.add_argument(
        "--kind", action="append", metavar="KIND", help=f"may repeat (default: head and format): {', '.join(KINDS)}"
    )


def run(args: argparse.Namespace) -> None:
    module = write_plugin(args.folder, args.kind or USUAL_KINDS)
    folder = shlex.quote(str(args.folder.absolute()))
    print(f"Wrote {args.folder}. Next:\n  pip install -e {folder} pytest\n  pytest {folder}")
    for config in sorted((args.folder / module / "configs").glob("*.py")):
        print(f"  vidtoolbox train {config.stem} --data DATA")
