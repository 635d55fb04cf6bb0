"""The `vidtoolbox` command. Each subcommand is a module with `add_arguments` and `run`, which imports what it needs."""

import argparse
import io
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import vidtoolbox
from vidtoolbox.cli.unused import refuse_repeats
from vidtoolbox.errors import VidtoolboxError, suggest, without_secrets

COMMANDS = (
    "train",
    "test",
    "cross-validate",
    "predict",
    "watch",
    "search",
    "from-text",
    "eval",
    "check",
    "browse",
    "report",
    "view",
    "features",
    "convert",
    "quantize",
    "export",
    "list",
    "new-plugin",
    "demo",
)

_NOT_THE_USERS_FAULT = (
    "This is a fault in vidtoolbox, a plugin or a library. If a library has just been upgraded, install the tested "
    "versions that requirements.lock lists. Otherwise please report it, with the lines above."
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake becomes one message and the exit status 1."""
    args = _parse(sys.argv[1:] if arguments is None else [*arguments])

    from vidtoolbox import plugins
    from vidtoolbox.cli.printing import ConsoleHandler, printable

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may hold what the locale cannot show
    logger, handler = logging.getLogger("vidtoolbox"), ConsoleHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if args.quiet else logging.INFO)
    try:
        plugins.load_files(args.plugin)
        return args.run(args) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (VidtoolboxError, OSError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:
        print(without_secrets(traceback.format_exc()), end="", file=sys.stderr)
        print(_NOT_THE_USERS_FAULT, file=sys.stderr)
        return 70
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def dispatch(arguments: Sequence[str]) -> int:
    """Run one command from inside another."""
    args = _parse(arguments)
    return args.run(args) or 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="vidtoolbox", description=vidtoolbox.__doc__)
    parser.add_argument("--version", action="version", version=f"vidtoolbox {vidtoolbox.__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"vidtoolbox.cli.{name.replace('-', '_')}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        refuse_repeats(subparser)
        module.add_arguments(subparser)
        subparser.add_argument(
            "--plugin", action="append", default=[], metavar="FILE", help="a Python file of further parts; may repeat"
        )
        subparser.add_argument("--quiet", action="store_true", help="show warnings and results, but no progress")
        subparser.set_defaults(run=module.run)
    if not arguments:
        parser.exit(2, parser.format_help())
    if arguments[0] in COMMANDS:
        return subparsers.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    if not arguments[0].startswith("-"):
        parser.error(f"there is no command {arguments[0]!r}. {suggest(arguments[0], COMMANDS)}")
    return parser.parse_args(arguments)
