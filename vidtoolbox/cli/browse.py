"""Write a page of training samples after augmentation, with their labels."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one")
    arguments.add_data(parser)
    parser.add_argument("--out", type=Path, default=Path("samples.html"), metavar="FILE.html")
    arguments.add_overwrite(parser)
    parser.add_argument("--count", type=int, default=24, metavar="N", help="how many samples (default: 24)")
    parser.add_argument("--seed", type=int, help="default: 0")
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.errors import require, require_count
    from vidtoolbox.outputs.ownership import OutputGuard

    require(args.out.suffix.lower() in (".html", ".htm"), f"--out names an .html file, not {args.out}.")
    require_count(**{"--count": args.count})
    guard = OutputGuard(args.overwrite)
    guard.check([args.out])

    from vidtoolbox.recipes.browsing import first_samples
    from vidtoolbox.recipes.setting_up import plain_config
    from vidtoolbox.report.samples import samples_page
    from vidtoolbox.runtime.device import choose_device
    from vidtoolbox.runtime.files import write_text

    config = plain_config(args.config, None, None, arguments.options_of(args))
    samples = first_samples(config, args.count, choose_device(args.device))
    page = samples_page(f"Training samples of {Path(args.config).name}", samples)
    with guard.writing(args.out):
        write_text(args.out, page)
    print(f"Wrote {args.out}")
