"""Arguments that several commands take."""

import argparse
import ast
import logging
import re
from pathlib import Path
from typing import Any

from vidtoolbox.errors import require_share


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        action="append",
        metavar="PATH",
        help="class folders, an annotation file, or a benchmark's folder; repeat it to join several",
    )
    parser.add_argument(
        "--videos",
        action="append",
        metavar="DIR",
        help="where the videos are, if not beside or below the annotations; give it once, or once for each --data",
    )
    add_format(parser)
    add_unknown(parser)
    parser.add_argument("--region", metavar="X,Y,W,H", help="the part of each frame to look at, in pixels, or `whole`")


def add_training(parser: argparse.ArgumentParser, default_folder: str) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one (see `vidtoolbox list configs`)")
    add_data(parser)
    parser.add_argument(
        "--group",
        metavar="COLUMN_OR_PATTERN",
        help="which videos belong together: a column, or a regular expression on the path (default: by their looks)",
    )
    parser.add_argument(
        "--effort", choices=("full", "quick"), help="with a recipe: `quick` does without the large pretrained models"
    )
    parser.add_argument(
        "--latency", type=float, metavar="SECONDS", help="for `watch`: decide on each action this soon after its end"
    )
    parser.add_argument("--work-dir", metavar="DIR", help=f"where the results go (default: {default_folder})")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--resume", action="store_true", help="go on from the last checkpoint in the work folder")
    earlier.add_argument("--overwrite", action="store_true", help="replace an earlier run in the work folder")
    parser.add_argument("--seed", type=int, help="default: 0")
    add_device(parser)
    add_options(parser)


def add_threshold(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--min-score", type=float, metavar="S", help="the threshold (default: the model's own)")
    for name in ("recall", "precision"):
        choice.add_argument(
            f"--{name}", type=float, metavar=name[0].upper(), help=f"the threshold that gave this {name} out of fold"
        )


def threshold_options(args: argparse.Namespace) -> dict[str, float]:
    """The setting that `--min-score`, `--recall` or `--precision` stands for."""
    if args.min_score is not None:
        require_share(**{"--min-score": args.min_score})
        return {"model.min_score": args.min_score}
    if args.recall is None and args.precision is None:
        return {}
    from vidtoolbox.inference.card import read_card

    threshold = read_card(args.model).threshold_for(args.recall, args.precision)
    logging.getLogger(__name__).info("Using the threshold %g, which reached that in cross-validation.", threshold)
    return {"model.min_score": threshold}


def add_videos(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--videos", metavar="DIR", help="where the videos are, if not beside or below the annotations")


def add_unknown(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unknown",
        action="append",
        metavar="LABEL",
        help="the label of what nobody has labelled; may repeat (default: unknown)",
    )


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=_value,
        metavar="NAME",
        help="the annotation format, or dict(type=NAME, ...) (default: told from the path)",
    )


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".json, .csv, .vtt, .srt, .eaf, .ls.json (Label Studio) or .html"
    )
    add_overwrite(parser)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that vidtoolbox did not write, or that was edited"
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
    flags = {"group": "data.group", "effort": "recipe.effort", "seed": "randomness.seed"}
    flags |= {"unknown": "data.unknown", "region": "data.region", "latency": "model.latency"}
    given = {key: getattr(args, flag) for flag, key in flags.items() if getattr(args, flag, None) is not None}
    for flag, key in (("data", "data.path"), ("videos", "data.videos")):
        if paths := getattr(args, flag, None):
            given[key] = paths if len(paths) > 1 else paths[0]
    if format := getattr(args, "format", None):
        given["data.format"] = {"_delete_": True, **(format if isinstance(format, dict) else {"type": format})}
    return given | dict(args.cfg_options) | {key: value for key, value in given.items() if key != "data.format"}
