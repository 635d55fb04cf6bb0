"""Describe a data set, and list all that is wrong with it."""

import argparse

from vidtoolbox.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="class folders, an annotation file, or a benchmark's folder")
    arguments.add_videos(parser)
    arguments.add_format(parser)
    arguments.add_unknown(parser)
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.annotations import read_annotations
    from vidtoolbox.annotations.summary import summarise
    from vidtoolbox.annotations.unknown import UNKNOWN
    from vidtoolbox.cli.printing import print_json, print_table, printable
    from vidtoolbox.tasks import tasks_that_fit

    annotations = read_annotations(args.path, args.format, args.videos, unknown=args.unknown or UNKNOWN)
    tasks = tasks_that_fit(annotations, args.path)
    summary = {"task": tasks[0].name, "tasks": [each.name for each in tasks], **summarise(annotations)}
    errors = sum(problem["is_error"] for problem in summary["problems"])
    if args.json:
        print_json(summary)
        return int(errors > 0)
    subsets = list(summary["videos"])
    rows = [[name, *(counts.get(subset, 0) for subset in subsets)] for name, counts in summary["classes"].items()]
    print_table(
        f"{' and '.join(dict.fromkeys(each.unit for each in tasks)).capitalize()} by class",
        ["Class", *subsets],
        [*rows, ["(videos)", *summary["videos"].values()]],
    )
    spreads = [
        (name.replace("_", " "), summary[name])
        for name in ("video_seconds", "segment_seconds", "unknown_seconds")
        if summary[name]
    ]
    print_table(
        "Lengths", ["", "Least", "Median", "Most", "Total"], [[name, *spread.values()] for name, spread in spreads]
    )
    for name in (name for name in ("sizes", "frame_rates") if summary[name]):
        print_table(name.replace("_", " ").capitalize(), ["", "Videos"], list(summary[name].items())[:10])
    for problem in summary["problems"]:
        print(printable(f"{'Error' if problem['is_error'] else 'Warning'}: {problem['message']}"))
    if errors:
        print("Training will not start until the errors are mended. Then:")
    for number, each in enumerate(tasks):
        print(f"`vidtoolbox train {each.name}` {'also fits' if number else 'fits this data'}: {each.purpose}.")
    print(f"{errors} errors, {len(summary['problems']) - errors} warnings.")
    return int(errors > 0)
