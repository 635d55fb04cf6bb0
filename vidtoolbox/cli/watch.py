"""Announce the start and end of each action in a live video, as lines of JSON."""

import argparse
import json
import logging
import math
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from vidtoolbox.cli import arguments, unused

if TYPE_CHECKING:
    from vidtoolbox.live.clips import ClipSaver
    from vidtoolbox.structures import Event

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("source", help="an rtsp:// or http:// address, camera:0, - for standard input, or a file")
    parser.add_argument("--clips", type=Path, metavar="DIR", help="save a clip of each action in DIR")
    parser.add_argument(
        "--before", type=float, default=3.0, metavar="SECONDS", help="of each clip's start (default: 3)"
    )
    parser.add_argument("--real-time", action="store_true", help="read a finished file no faster than it plays")
    parser.add_argument("--every-frame", action="store_true", help="never skip, however far behind it falls")
    parser.add_argument(
        "--give-up", type=float, default=math.inf, metavar="SECONDS", help="without a connection (default: never)"
    )
    parser.add_argument(
        "--region", dest="place", metavar="X,Y,W,H", help="the part of the frame to look at, or `whole`"
    )
    arguments.add_threshold(parser)
    arguments.add_device(parser)
    arguments.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from vidtoolbox.errors import require
    from vidtoolbox.inference.predictor import load
    from vidtoolbox.live.clips import ClipSaver
    from vidtoolbox.live.source import Break, LiveSource
    from vidtoolbox.runtime.files import require_writable

    require(0 <= args.before <= 300, f"--before is from 0 to 300 seconds, not {args.before}.")
    options = arguments.options_of(args) | arguments.threshold_options(args)
    unused.warn_of_unused_options(options, "model")
    if args.clips:
        require_writable(args.clips)
    predictor = load(args.model, args.device, (), options)
    if predictor.model.task.needs_threshold and not predictor.model.min_score and args.min_score is None:
        logger.warning("This model has no threshold, so every candidate is announced. --min-score sets one.")
    stream, saver = predictor.stream(region=args.place), ClipSaver(args.clips, args.before) if args.clips else None
    with _stopping() as stop:
        source = LiveSource(args.source, stop, predictor.model.reader, args.real_time, args.every_frame, args.give_up)
        try:
            for number, item in enumerate(source):
                events = stream.gap(item.reason) if isinstance(item, Break) else stream.push(*item)
                if saver and not isinstance(item, Break):
                    saver.add(item.picture, stream.time or 0.0, stream.delay)
                _announce(events, saver, stream.min_score)
                if number == 2:  # by when the frame rate is known
                    logger.info("Watching. Each end is announced within %.1f s.", stream.delay)
        finally:
            _announce(stream.flush(), saver, stream.min_score)
            if saver:
                saver.close()
    require(not source.has_given_up, f"{args.source} did not come back within {args.give_up:g} s.")
    return 0


def _announce(events: "Iterable[Event]", saver: "ClipSaver | None", min_score: float) -> None:
    for event in events:
        fields = {name: round(value, 4) if isinstance(value, float) else value for name, value in asdict(event).items()}
        if event.reason is None:
            del fields["reason"]
        else:
            logger.warning("No video from %.1f to %.1f s. %s", event.start, event.end, event.reason)
        if saver and (clip := saver.note(event, min_score)):
            fields["clip"] = str(clip)
        print(json.dumps(fields), flush=True)


@contextmanager
def _stopping() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM take effect between two frames, so that the open actions can be ended."""
    stop = threading.Event()

    def ask_to_stop(_kind: int, _frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    kinds = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {kind: signal.signal(kind, ask_to_stop) for kind in kinds}
    try:
        yield stop
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
