"""Write a working plugin package: a head, a data format, a config and a test."""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder, whose name the package takes")


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.scaffold import write_plugin

    module = write_plugin(args.folder)
    folder = shlex.quote(str(args.folder.absolute()))
    print(f"Wrote {args.folder}. Next:\n  pip install -e {folder} pytest\n  pytest {folder}")
    print(f"  vidtoolbox train {module}_tiny --data segments.csv")
