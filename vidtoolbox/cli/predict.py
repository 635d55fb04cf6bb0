"""Label videos, or find the actions in them."""

import argparse
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vidtoolbox.cli import arguments, unused
from vidtoolbox.errors import counted

if TYPE_CHECKING:
    from vidtoolbox.outputs.ownership import OutputGuard
    from vidtoolbox.regions import Region


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="videos, folders of videos, or folders of frames")
    arguments.add_out(parser)
    parser.add_argument("--clips", type=Path, metavar="DIR", help="also cut each found segment to a clip in DIR")
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="also write each video to DIR with its labels drawn on"
    )
    parser.add_argument(
        "--summary", type=Path, metavar="FILE", help="also write counts and durations by video and class: .csv or .xlsx"
    )
    parser.add_argument("--bin", type=float, metavar="SECONDS", help="give the summary for each stretch of this length")
    parser.add_argument(
        "--region",
        action="append",
        dest="regions",
        metavar="X,Y,W,H",
        help="the part of each frame to look at, in pixels, or `whole`; may repeat (default: the model's own)",
    )
    arguments.add_json(parser)
    arguments.add_threshold(parser)
    parser.add_argument(
        "--top", type=int, metavar="N", help="at most N for each video (default for a table: 5 labels or 20 segments)"
    )
    arguments.add_keep_scores(parser)
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.cli.results import Results
    from vidtoolbox.errors import require, require_count
    from vidtoolbox.inference.batch import forget_unfinished, gather_videos, in_regions, unfinished_folder
    from vidtoolbox.outputs import footage, writer_for
    from vidtoolbox.outputs.ownership import OutputGuard
    from vidtoolbox.outputs.summary import check_summary
    from vidtoolbox.regions import WHOLE
    from vidtoolbox.runtime.files import require_writable

    if args.top is not None:
        require_count(**{"--top": args.top})
    check_summary(args.summary, args.bin)
    require(not args.summary or args.summary != args.out, "--summary and --out name the same file.")
    options = arguments.options_of(args) | arguments.threshold_options(args)
    unused.warn_of_unused_options(options, "model")
    writer = writer_for(args.out) if args.out else None
    sources = in_regions(gather_videos(args.inputs, args.out), _regions(args))
    targets = writer.files(list(sources), args.out) if writer else {}
    stems = footage.file_stems(list(sources))
    guard = OutputGuard(args.overwrite, [args.model, *sources.values()])
    guard.check([*targets.values(), *filter(None, [args.summary])])
    _check_footage(args, sources, stems, guard)
    result_file = args.out or args.summary
    is_resumable = result_file is not None and len(sources) > 1 and not args.keep_scores
    keep_scores = unfinished_folder(result_file) if is_resumable else args.keep_scores
    if is_resumable:
        require_writable(keep_scores)

    from vidtoolbox.inference.card import model_path
    from vidtoolbox.inference.predictor import load
    from vidtoolbox.inference.scoring import analyse_shared
    from vidtoolbox.outputs.base import Origin
    from vidtoolbox.runtime.links import short_name
    from vidtoolbox.runtime.processes import is_first_process, process_group
    from vidtoolbox.splits.seen import Seen

    predictor = load(args.model, args.device, (), options, keep_scores)
    require(
        not (args.summary and predictor.model.task.needs_threshold) or predictor.model.min_score or args.min_score == 0,
        "This model has no threshold, so --summary would count every faint candidate. Give one with --min-score.",
    )
    with process_group(predictor.model.device):
        outcomes = analyse_shared(partial(predictor.analyse_many, region=WHOLE), list(sources.values()))
    if not is_first_process():
        return 0
    model, named = predictor.model, f"The model is {short_name(model_path(args.model))}."
    results = Results(
        Origin(named, model.task, model.min_score, Seen(predictor.card.trained_on)), sources, outcomes, args.top
    )
    results.show(args, writer, targets, guard)
    say = partial(print, file=sys.stderr if args.json else sys.stdout)
    if args.summary:
        results.write_summary(args.summary, predictor.class_names, args.bin, guard)
        say(f"Wrote {args.summary}")
    for folder, render in ((args.clips, footage.cut_clips), (args.draw, footage.draw_labels)):
        if folder:
            say(f"Wrote {counted(len(render(results.videos(1), stems, folder, guard)), 'video')} to {folder}")
    if is_resumable and results.has_any:
        forget_unfinished(result_file)
    return results.report_failures()


def _regions(args: argparse.Namespace) -> "list[Region]":
    from vidtoolbox.inference.card import model_path, read_card
    from vidtoolbox.regions import WHOLE, Region

    given = args.regions or []
    if not given and model_path(args.model).is_file():  # `load` reports a missing one
        given = read_card(args.model).config["model"].get("regions") or []
    return [] if given == [WHOLE] else list(dict.fromkeys(map(Region.parse, given)))


def _check_footage(
    args: argparse.Namespace, sources: Mapping[str, str | Path], stems: Mapping[str, str], guard: "OutputGuard"
) -> None:
    """All that can be known of `--clips` and `--draw` before the work. The clips' names come from the predictions."""
    from vidtoolbox.errors import require, some
    from vidtoolbox.outputs.footage import drawn_path
    from vidtoolbox.runtime.files import require_writable

    if args.clips or args.draw:
        features = [name for name, source in sources.items() if Path(source).suffix == ".npy"]
        require(not features, f"--clips and --draw need videos, and these are files of features: {some(features)}.")
    if args.clips:
        require_writable(args.clips)
    if args.draw:
        drawn = {drawn_path(args.draw, stems[name]): source for name, source in sources.items()}
        guard.check(drawn, made_from=drawn)
