"""Write one HTML page of a model's results and errors."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments
from vidtoolbox.errors import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    arguments.add_data(parser)
    parser.add_argument("--out", type=Path, default=Path("report.html"), metavar="FILE.html")
    arguments.add_overwrite(parser)
    arguments.add_subset(parser)
    arguments.add_threshold(parser)
    arguments.add_keep_scores(parser)
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.errors import require
    from vidtoolbox.outputs.ownership import OutputGuard

    require(args.out.suffix.lower() in (".html", ".htm"), f"--out names an .html file, not {args.out}.")
    guard = OutputGuard(args.overwrite, [args.model])
    guard.check([args.out])

    from vidtoolbox.cli.scores import warn_if_trained_on
    from vidtoolbox.inference.card import model_path
    from vidtoolbox.inference.predictor import load
    from vidtoolbox.inference.scoring import test
    from vidtoolbox.report.entries import trained_on_sentence
    from vidtoolbox.report.page import render_page
    from vidtoolbox.report.results import describe_results
    from vidtoolbox.runtime.files import write_text
    from vidtoolbox.runtime.links import short_name
    from vidtoolbox.splits.seen import Seen
    from vidtoolbox.splits.source import DataSource

    options = arguments.options_of(args) | arguments.threshold_options(args)
    predictor = load(args.model, args.device, (), options, args.keep_scores)
    metrics, records, outcomes = test(predictor, args.subset)
    model, seen = predictor.model, Seen(predictor.card.trained_on)
    data = describe_results(model.task, records, model.class_names, outcomes, metrics, model.min_score, args.out)
    for video, record in zip(data["videos"], records):
        video["trained_on"] = record in seen
    paths = DataSource(predictor.config["data"]["path"]).paths
    facts = [
        f"The model is {short_name(model_path(args.model))}, and it was scored on {counted(len(records), 'video')}.",
        trained_on_sentence(metrics["trained_on"], len(records)),
        *model.task.doubts(metrics),
    ]
    data |= {
        "title": f"Results on {' and '.join(map(short_name, paths))}",
        "facts": facts + data["facts"],
        "history": predictor.card.history,
    }
    with guard.writing(args.out):
        write_text(args.out, render_page(data))
    print(f"Wrote {args.out}")
    warn_if_trained_on(metrics)
