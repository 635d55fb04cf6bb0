"""Find the stretches of videos that match words, or that look like an example."""

import argparse
from pathlib import Path

from vidtoolbox.cli import arguments
from vidtoolbox.errors import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="VIDEOS", help="videos, folders of videos, or folders of frames")
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument("--text", action="append", metavar="WORDS", help="what to find; may repeat")
    query.add_argument("--like", metavar="VIDEO[@START-END]", help="an example of what to find")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="how many results in all (default: 20)")
    parser.add_argument("--label", help="the results' label (default: the words, or the example's name)")
    arguments.add_out(parser)
    parser.add_argument("--clips", type=Path, metavar="DIR", help="also cut each result to a clip in DIR")
    parser.add_argument("--region", action="append", dest="regions", default=[], metavar="X,Y,W,H", help="may repeat")
    parser.add_argument("--every", type=float, metavar="SECONDS", help="between looks (default: 1, or 2 with --like)")
    parser.add_argument(
        "--backbone", action="append", default=[], metavar="NAME", help="in place of the usual models; may repeat"
    )
    arguments.add_json(parser)
    arguments.add_device(parser)


def run(args: argparse.Namespace) -> int:
    import sys

    from vidtoolbox.cli.results import Results, print_ranked
    from vidtoolbox.errors import VideoError
    from vidtoolbox.inference.batch import gather_videos, in_regions
    from vidtoolbox.outputs import footage, writer_for
    from vidtoolbox.outputs.base import Origin
    from vidtoolbox.outputs.ownership import OutputGuard
    from vidtoolbox.regions import Region
    from vidtoolbox.tasks import task_named

    writer = writer_for(args.out) if args.out else None
    sources = in_regions(gather_videos(args.inputs, args.out), list(map(Region.parse, args.regions)))
    targets = writer.files(list(sources), args.out) if writer else {}
    guard = OutputGuard(args.overwrite, sources.values())
    guard.check(targets.values())

    from vidtoolbox.finding.search import search

    settings = {name: getattr(args, name) for name in ("like", "top", "label", "every", "device")}
    settings["with_example"] = bool(writer and writer.takes_every_score)  # so that a page can accept it
    outcomes = search(list(sources.values()), args.text or (), backbones=args.backbone, **settings)
    kept = {name: own for name, own in zip(sources, outcomes) if isinstance(own, VideoError) or len(own.found)}
    wanted = " and ".join(map(repr, args.text)) if args.text else f"what looks like {Path(args.like).name}"
    origin = Origin(f"The search was for {wanted}. Scores are similarities.", task_named("detect"), 0)
    results = Results(origin, {name: sources[name] for name in kept}, list(kept.values()))
    if writer or args.json:
        results.show(args, writer, targets, guard)
    else:
        print_ranked(results.videos(None))
    if args.clips:
        clips = footage.cut_clips(results.videos(None), footage.file_stems(list(sources)), args.clips, guard)
        print(f"Wrote {counted(len(clips), 'video')} to {args.clips}", file=sys.stderr if args.json else sys.stdout)
    if not kept:
        print("There is nothing to search but the example itself.", file=sys.stderr)
    return results.report_failures()
