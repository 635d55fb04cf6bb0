"""What a command has found in videos: on the console, and in files."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vidtoolbox.cli.printing import print_json, print_table, printable
from vidtoolbox.errors import VideoError
from vidtoolbox.outputs import Labelled, Writer, summary
from vidtoolbox.outputs.base import Origin
from vidtoolbox.outputs.ownership import OutputGuard
from vidtoolbox.outputs.tables import as_plain_data
from vidtoolbox.structures import VideoResult

_SHOWN_LABELS, _SHOWN_SEGMENTS = 5, 20
_ALL_FAILED = 3  # the exit status


class Results:
    """The predictions that reach the threshold, at most `top` of each video, and the videos that failed."""

    def __init__(
        self,
        origin: Origin,
        sources: Mapping[str, str | Path],
        outcomes: Sequence[VideoResult | VideoError],
        top: int | None = None,
    ) -> None:
        self.origin, self.sources, self.top = origin, sources, top
        self.outcomes = dict(zip(sources, outcomes))
        self.failures = {name: error for name, error in self.outcomes.items() if isinstance(error, VideoError)}

    @property
    def has_any(self) -> bool:
        """Whether any video could be read."""
        return len(self.failures) < len(self.outcomes)

    def videos(self, labels_per_video: int | None, with_every_score: bool = False) -> list[Labelled]:
        task, min_score = self.origin.task, 0.0 if with_every_score else self.origin.threshold
        top = self.top or task.most_shown(labels_per_video)
        return [
            Labelled(name, self.sources[name], result.predictions(min_score)[:top], result, task.time_columns)
            for name, result in self.outcomes.items()
            if isinstance(result, VideoResult)
        ]

    def show(
        self, args: argparse.Namespace, writer: Writer | None, targets: Mapping[str, Path], guard: OutputGuard
    ) -> None:
        """To the writer's files if there is one, and as JSON or else as a table on standard output."""
        failed = {name: str(error) for name, error in self.failures.items()}
        if writer and self.has_any:
            writer.origin = replace(self.origin, failures=failed)
            files = writer.write(self.videos(writer.labels_per_video, writer.takes_every_score), targets, guard)
            more = f" and {len(files) - 1} more" if len(files) > 1 else ""
            print(f"Wrote {files[0]}{more}", file=sys.stderr if args.json else sys.stdout)
        if args.json:
            print_json(as_plain_data(self.videos(None)) | {"failed_videos": failed})
        elif self.has_any and not writer:
            print_predictions(self.videos(_SHOWN_LABELS), self.top or _SHOWN_SEGMENTS)

    def write_summary(
        self, path: Path, class_names: Sequence[str], bin_seconds: float | None, guard: OutputGuard
    ) -> None:
        videos = {video.name: video for video in self.videos(1)}
        rows = summary.summarise(
            {n: videos.get(n) or self.failures[n] for n in self.outcomes}, class_names, bin_seconds
        )
        with guard.writing(path):
            summary.write_summary(path, rows)

    def report_failures(self) -> int:
        """Returns the exit status."""
        for failure in self.failures.values():
            print(printable(f"Error: {failure}"), file=sys.stderr)
        if self.failures and self.has_any:
            print(f"{len(self.failures)} of {len(self.outcomes)} videos could not be read.", file=sys.stderr)
        return _ALL_FAILED if self.failures and not self.has_any else int(bool(self.failures))


def print_predictions(videos: Sequence[Labelled], limit: int) -> None:
    rows: list[list[object]] = []
    for video in videos:
        for found in video.predictions[:limit]:
            rows.append([video.name, found.label, found.score, *video.times_of(found).values()])
        if not video.predictions:
            rows.append([video.name, "(nothing found)", "", "", ""])
        elif len(video.predictions) > limit:
            rows.append([video.name, f"({len(video.predictions) - limit} more: see --top and --out)", "", "", ""])
    times = [name.capitalize() + ("" if name == "frame" else " (s)") for name in videos[0].time_columns]
    columns = ["Video", "Label", "Score", *times]
    print_table("Predictions, best first", columns, [row[: len(columns)] for row in rows])


def print_ranked(videos: Sequence[Labelled]) -> None:
    """The segments of all videos in one order."""
    rows = [(video.name, f.label, f.score, f.start, f.end) for video in videos for f in video.predictions]
    ranked = sorted(rows, key=lambda row: -row[2])
    print_table("Results, best first", ["Video", "Label", "Similarity", "Start (s)", "End (s)"], ranked)
