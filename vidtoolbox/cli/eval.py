"""Score anyone's predictions against ground truth. Only what counts frames needs the videos."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from vidtoolbox.cli import arguments

if TYPE_CHECKING:
    from vidtoolbox.annotations.predictions import PredictionRow
    from vidtoolbox.structures import Annotations
    from vidtoolbox.tasks import Task

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", help="annotations in any known format")
    parser.add_argument("predictions", type=Path, help="ActivityNet JSON, a table with scores, or THUMOS result lines")
    parser.add_argument("--task", help="detect, segment, spot or classify (default: each that the two files fit)")
    parser.add_argument("--protocol", choices=("activitynet", "thumos14"), default="activitynet")
    parser.add_argument("--tiou", type=float, nargs="+", metavar="T", help="default: 0.3 0.4 0.5 0.6 0.7")
    tolerance = parser.add_mutually_exclusive_group()
    tolerance.add_argument("--tolerance", type=int, nargs="+", metavar="FRAMES", help="for instants (default: 1 2 4)")
    tolerance.add_argument("--tolerance-seconds", type=float, nargs="+", metavar="S", help="in place of frames")
    parser.add_argument("--fps", type=float, help="the frame rate, where frames count and the videos are not at hand")
    parser.add_argument("--classes", type=Path, metavar="FILE", help="lines of `id name`, for result lines")
    parser.add_argument(
        "--subset", choices=("train", "val", "test"), help="default: the one that the predictions cover"
    )
    parser.add_argument(
        "--max-proposals",
        type=lambda text: None if text == "all" else float(text),
        default=100,
        metavar="N",
        help="how far AR@AN goes: a number, or `all` (default: 100)",
    )
    arguments.add_videos(parser)
    arguments.add_format(parser)
    arguments.add_unknown(parser)
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from vidtoolbox.annotations import read_annotations
    from vidtoolbox.annotations.finder import VideoFinder
    from vidtoolbox.annotations.lists import read_class_list
    from vidtoolbox.annotations.predictions import read_predictions
    from vidtoolbox.annotations.reading import videos_root
    from vidtoolbox.annotations.text import noting_encodings
    from vidtoolbox.annotations.unknown import UNKNOWN
    from vidtoolbox.cli.printing import print_json
    from vidtoolbox.cli.scores import print_metrics
    from vidtoolbox.evaluation.frame_source import FrameSource

    frames = FrameSource(VideoFinder(videos_root(Path(args.truth).expanduser(), args.videos)), args.fps)
    truth = read_annotations(args.truth, args.format, args.videos, False, args.unknown or UNKNOWN, fps=args.fps)
    with noting_encodings() as encoding_notes:
        class_ids = read_class_list(args.classes) if args.classes else truth.class_ids
        videos = Path(args.videos).expanduser() if args.videos else None
        rows = read_predictions(args.predictions, class_ids, videos, args.fps)
    selected = {each: each.select(truth) for each in _tasks(args, truth, rows)}
    for note in dict.fromkeys([*(note for own in selected.values() for note in own.notes), *encoding_notes]):
        logger.warning("%s", note)
    settings = {name: getattr(args, name) for name in ("protocol", "tiou", "max_proposals", "tolerance")}
    settings |= {"seconds": args.tolerance_seconds, "frames": frames}
    by_task = {task: task.score_file(own, rows, args.subset, settings) for task, own in selected.items()}
    if args.json:
        print_json({name: value for values in by_task.values() for name, value in values.items()})
    else:
        for task, values in by_task.items():
            print_metrics(task, values)


def _tasks(args: argparse.Namespace, truth: "Annotations", rows: "list[PredictionRow]") -> "list[Task]":
    from vidtoolbox.tasks import task_named, tasks_that_fit

    if args.task:
        task = task_named(args.task)
        task.require_fit(truth, args.truth)
        return [task_named(args.task, task.is_multi_label(truth))]
    fitting = tasks_that_fit(truth, args.truth)
    likely = [each for each in fitting if each.could_have_made(rows)]
    return [each for each in likely if each.time_columns == likely[0].time_columns] or fitting[:1]
