"""Arguments that several commands take."""

import argparse
import ast
import re
from typing import Any


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", metavar="PATH", help="class folders, an annotation file, or a benchmark's folder")
    add_videos(parser)
    add_format(parser)


def add_videos(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--videos", metavar="DIR", help="where the videos are, if not beside or below the annotations")


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=_value,
        metavar="NAME",
        help="the annotation format, or dict(type=NAME, ...) (default: told from the path)",
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def add_subset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--subset", choices=("train", "val", "test", "all"), help="default: test if there is one, else val"
    )


def add_keep_scores(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep-scores", metavar="DIR", help="keep raw scores here, and reuse them in place of the network"
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        type=option,
        default=[],
        metavar="KEY=VALUE",
        help="change settings, such as train_cfg.max_epochs=5",
    )


def option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, _value(value)


def _value(text: str) -> Any:
    """A Python literal, `dict(...)` or a list, in which bare words are text. Anything else is text as it stands."""
    if text.lower() in ("true", "false", "none"):
        return {"true": True, "false": False, "none": None}[text.lower()]
    if not re.match(r"dict\(|[-+.\d\[({'\"]", text):
        return text

    def evaluate(node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return _value(node.id)
        if isinstance(node, ast.List | ast.Tuple):
            return [evaluate(item) for item in node.elts]
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "dict" and not node.args:
            return {keyword.arg: evaluate(keyword.value) for keyword in node.keywords}
        return ast.literal_eval(node)

    try:
        return evaluate(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError):
        return text


def options_of(args: argparse.Namespace) -> dict[str, Any]:
    """`--cfg-options`, with the flags that stand for settings."""
    flags = {"data": "data.path", "videos": "data.videos", "seed": "randomness.seed"}
    given = {key: getattr(args, flag) for flag, key in flags.items() if getattr(args, flag, None) is not None}
    if format := getattr(args, "format", None):
        given["data.format"] = {"_delete_": True, **(format if isinstance(format, dict) else {"type": format})}
    return given | dict(args.cfg_options) | {key: value for key, value in given.items() if key != "data.format"}
