"""BORIS's projects and exports of events."""

import math
from itertools import accumulate
from pathlib import Path

from vidtoolbox.annotations.base import AnnotationFormat, files_in
from vidtoolbox.annotations.cells import TABLE_SUFFIXES
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.tools.boris.exports import is_export, read_export
from vidtoolbox.annotations.tools.boris.observation import NO_SUBJECT, Event, Observation
from vidtoolbox.annotations.tools.boris.project import is_project, read_project
from vidtoolbox.errors import DataError, VideoError, some
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations, Span
from vidtoolbox.video import open_video

_LENGTH_TOLERANCE = 1.0  # seconds
_EARLIEST_DATE = 1e8  # seconds; a later time can only be a date, counted from 1970


@FORMATS.register_module()
class BORIS(AnnotationFormat):
    """A .boris project, an export of aggregated or tabular events, or a folder of either.

    States become segments, and point events instants.
    """

    layout = "a .boris project, or BORIS's export of aggregated or tabular events"
    general = True

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return bool(_files_in(path)) if path.is_dir() else is_project(path) or is_export(path)

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        files = _files_in(path) if path.is_dir() else [path]
        if len({is_project(file) for file in files}) > 1:
            raise DataError(f"{path} holds both a BORIS project and exports. Name the file that you mean.")
        observations = [o for file in files for o in (read_project(file) if is_project(file) else read_export(file))]
        collector = RecordCollector(path, videos)
        seen: set[tuple[str, Action]] = set()
        repeats = 0
        for observation in filter(_is_used, observations):
            spans = _media_spans(observation, videos.on_disk)
            for name in spans:
                collector.add_video(name)
                collector.add_columns(name, observation.variables)
            for event in (*observation.states, *observation.points):
                for name, action in _placed(event, observation, spans):
                    collector.add_columns(name, {"Subject": "" if event.subject == NO_SUBJECT else event.subject})
                    if (name, action) in seen:
                        repeats += 1
                    else:
                        collector.add_action(name, action)
                        seen.add((name, action))
        notes = _notes(observations)
        if repeats:
            notes.append(f"{repeats} events repeat another subject's or observation's exactly, and count once.")
        return Annotations(collector.records(), notes=notes + collector.column_notes())


def _files_in(folder: Path) -> list[Path]:
    return [file for file in files_in(folder, (".boris", *TABLE_SUFFIXES)) if is_project(file) or is_export(file)]


def _is_used(observation: Observation) -> bool:
    """One with no events may not have been coded yet, so its video cannot be taken for background."""
    return bool(observation.media and (observation.states or observation.points))


def _notes(observations: list[Observation]) -> list[str]:
    used = list(filter(_is_used, observations))
    notes = []
    if live := [o.name for o in observations if not o.media]:
        notes.append(f"{len(live)} observations are live or of pictures, and are left out: {some(live)}.")
    if empty := [o.name for o in observations if o.media and not _is_used(o)]:
        notes.append(f"{len(empty)} observations have no events, and are left out: {some(empty)}.")
    if cameras := dict.fromkeys(name for o in used for name in o.other_cameras):
        notes.append(f"Only the first player's videos are labelled. Those of the others are left out: {some(cameras)}.")
    if modified := dict.fromkeys(
        state.behavior for o in used for state in (*o.states, *o.points) if state.modifiers.strip("|")
    ):
        notes.append(f"Modifiers are left out of the labels {some(modified)}.")
    return notes


def _placed(event: Event, observation: Observation, spans: dict[str, Span]) -> list[tuple[str, Action]]:
    """The event in each file's own time. A state may run on from one file into the next."""
    start = event.time - observation.offset
    end = start if event.end is None else event.end - observation.offset
    if start > _EARLIEST_DATE and not observation.creation_times:
        raise DataError(
            f"{observation.source}, {event.where}: the time is a date, and the export does not say when each video "
            "was recorded. Give the .boris project."
        )
    touched = [name for name, (first, stop) in spans.items() if start < stop and end > first]
    if not touched:  # it stays as it is, for the checks to report
        name = max(spans, key=lambda name: spans[name][0] if spans[name][0] <= start else -math.inf)
        first = spans[name][0]
        return [(name, Action(event.behavior, round(start - first, 6), round(end - first, 6), event.where))]
    pieces = []
    for name in touched:
        first, stop = spans[name]
        times = round(max(start - first, 0), 6), round(min(end, stop) - first, 6)
        pieces.append((name, Action(event.behavior, *times, event.where)))
    return pieces


def _media_spans(observation: Observation, videos: VideoFinder) -> dict[str, Span]:
    """Where each file lies on the observation's clock, which runs on through its files in turn."""
    if observation.creation_times:
        names = sorted(observation.media, key=observation.creation_times.__getitem__)
        starts = [observation.creation_times[name] for name in names]
    else:
        names = observation.media
        starts = [0.0, *accumulate(_lengths_before_last(observation, videos))]
    return dict(zip(names, zip(starts, [*starts[1:], math.inf])))


def _lengths_before_last(observation: Observation, videos: VideoFinder) -> list[float]:
    names, total = observation.media, observation.total_length
    if len(names) == 1 and total is None:
        return []
    lengths = [observation.lengths.get(name) or _duration(videos.find(name)) for name in names]
    if lengths.count(None) == 1 and total is not None:
        lengths[lengths.index(None)] = total - sum(filter(None, lengths))
    # With a second camera, the total may be that camera's.
    lacks_a_file = total is not None and total > sum(filter(None, lengths)) + _LENGTH_TOLERANCE
    if None in lengths[:-1] or (lacks_a_file and not observation.other_cameras):
        raise DataError(
            f"{observation.source}: the times of observation {observation.name!r} run on through several media files, "
            f"so each file's length is needed. Put all of them ({', '.join(names)}, and any with no events) where "
            "they can be found, or give the .boris project, which holds their lengths."
        )
    return [length or 0.0 for length in lengths[:-1]]


def _duration(video: Path) -> float | None:
    try:
        with open_video(video) as opened:
            return opened.info.duration
    except VideoError:
        return None
