"""Serve a page with its videos on this machine, converting those that the browser cannot play."""

import argparse
import logging
from pathlib import Path

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", type=Path, help="a page from report, predict or search")
    parser.add_argument(
        "--videos", type=Path, metavar="DIR", help="where the videos are, if they or the page have moved"
    )
    parser.add_argument("--port", type=int, help="default: one that follows from the page")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> None:
    import sys
    import threading
    import webbrowser

    from vidtoolbox.errors import require, some
    from vidtoolbox.report.server import PageServer

    def announce(address: str) -> None:
        print(f"{address}\nOnly this machine can open that address. Ctrl-C stops the server.", flush=True)
        if sys.stdout.isatty() and not args.no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    require(args.port is None or 0 <= args.port < 2**16, f"--port is from 0 to 65535, not {args.port}.")
    require(args.videos is None or args.videos.is_dir(), f"There is no folder of videos at {args.videos}.")
    server = PageServer(args.page, args.videos)
    if missing := server.missing_videos():
        logger.warning("These videos cannot be found: %s. Give their folder as --videos.", some(missing))
    server.serve(args.port, announce)
