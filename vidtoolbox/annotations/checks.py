"""Everything that is wrong with a data set, found in one pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vidtoolbox.errors import VideoError, some
from vidtoolbox.regions import region_of
from vidtoolbox.structures import SUBSETS, Action, Annotations, VideoRecord
from vidtoolbox.video import VideoInfo
from vidtoolbox.video.content import content_digest

_END_TOLERANCE = 0.1  # seconds; typed times are rounded


@dataclass(frozen=True)
class Problem:
    """An error stops training; a warning says what training will do about it."""

    kind: str
    is_error: bool
    message: str


def annotation_problems(annotations: Annotations) -> list[Problem]:
    """What can be told without the videos."""
    problems = [Problem("note", False, note) for note in annotations.notes]
    problems += _similar_labels(annotations)
    problems += _joined_labels(annotations)
    for record in {record.name: record for record in annotations.records}.values():
        problems += _faulty_segments(record, strict=not annotations.published)
    problems += _absent_classes(annotations)
    subsets = defaultdict(set)
    for record in annotations.records:
        subsets[record.name].add(record.subset)
    for name in (name for name, found in subsets.items() if len(found) > 1):
        both = " and ".join(subset for subset in SUBSETS if subset in subsets[name])
        problems.append(Problem("leak", True, f"{name} is in both {both}. A video belongs to one split."))
    unassigned = [record.name for record in annotations.subset(None)]
    if 0 < len(unassigned) < len(annotations.records):
        message = f"{len(unassigned)} videos have no split, and are used for training: {some(unassigned)}."
        problems.append(Problem("no split", False, message))
    return problems


def video_problems(annotations: Annotations, found: Sequence[VideoInfo | VideoError]) -> list[Problem]:
    """What the videos tell, given the survey of every record's path."""
    problems = []
    for record, info in zip(annotations.records, found):
        if isinstance(info, VideoError):
            problems.append(Problem("unreadable" if record.file.exists() else "missing", True, str(info)))
        else:
            problems += _segments_outside(record, info.duration, strict=not annotations.published)
    return problems + list(_copies_across_splits(annotations))


def _similar_labels(annotations: Annotations) -> Iterator[Problem]:
    spellings = defaultdict(list)
    for name in annotations.class_names:
        spellings[re.sub(r"[ _]+", "", name.casefold())].append(name)
    for names in (names for names in spellings.values() if len(names) > 1):
        message = f"The labels {' and '.join(map(repr, names))} differ only in case or spacing. Spell them one way."
        yield Problem("similar labels", not annotations.published, message)


def _joined_labels(annotations: Annotations) -> Iterator[Problem]:
    classes = {name.casefold() for name in annotations.class_names}
    for name in annotations.class_names:
        parts = [part for part in re.split(r"\s*[,;|]\s*", name) if part]
        known = [part.casefold() in classes for part in parts]
        if len(parts) > 1 and any(known):
            message = (
                f"The label {name!r} may be the labels {' and '.join(map(repr, parts))}. If so, give each a row of its "
                "own. If it is one class, name it without a comma, semicolon or bar."
            )
            yield Problem("joined labels", all(known) and not annotations.published, message)


def _describe(record: VideoRecord, action: Action, to_mend: bool = False) -> str:
    """Only what must be mended names its row, so that a file's layout does not change a report with no errors."""
    origin = f" ({action.origin})" if action.origin and to_mend else ""
    place = f"at {action.start:g}" if action.start == action.end else f"from {action.start:g} to {action.end:g}"
    return f"{record.name}: {action.label} {place} s{origin}"


def _faulty_segments(record: VideoRecord, strict: bool) -> Iterator[Problem]:
    seen = set()
    for number, action in enumerate((*record.actions, *record.instants)):
        if action.end <= action.start and number < len(record.actions):
            mend = "Mend its times." if strict else "Training leaves it out."
            yield Problem(
                "reversed", strict, f"{_describe(record, action, strict)} does not end after it starts. {mend}"
            )
        elif action in seen:
            mend = "Remove one: no detector can find both." if strict else "Both are kept."
            yield Problem("duplicate", strict, f"{_describe(record, action, strict)} is listed twice. {mend}")
        seen.add(action)


def _segments_outside(record: VideoRecord, duration: float, strict: bool) -> Iterator[Problem]:
    for action in (*record.actions, *record.instants):
        latest = duration + (_END_TOLERANCE if action.start == action.end else 0)
        if action.start >= latest or action.end < 0 or action.end == 0 > action.start:
            mend = "Are the times in seconds?" if strict else "Training leaves it out."
            message = f"{_describe(record, action, strict)} lies outside the video's {duration:.2f} s. {mend}"
            yield Problem("out of range", strict, message)
        elif action.end > duration + _END_TOLERANCE or action.start < 0:
            message = f"{_describe(record, action)} runs past the video's {duration:.2f} s. Training cuts it there."
            yield Problem("overhang", False, message)


def _absent_classes(annotations: Annotations) -> Iterator[Problem]:
    for subset in SUBSETS:
        records = annotations.subset(subset) + (annotations.subset(None) if subset == "train" else [])
        present = {label for record in records for label in record.labels}
        if records and (absent := [name for name in annotations.class_names if name not in present]):
            fate = "They cannot be learnt." if subset == "train" else "They are left out of its mean scores."
            yield Problem("absent class", False, f"The {subset} part has no {some(absent, 10)}. {fate}")


def _copies_across_splits(annotations: Annotations) -> Iterator[Problem]:
    sized = [(record, record.file.stat().st_size) for record in annotations.records if record.file.is_file()]
    repeats = Counter(size for _, size in sized)
    copies = defaultdict(list)
    for record, size in sized:
        if repeats[size] > 1 and size:
            copies[size, content_digest(record.file), region_of(record.path)].append(record)
    for records in copies.values():
        by_subset = {record.subset or "train": record.name for record in records}
        if len(set(by_subset.values())) > 1:
            places = " and ".join(f"{name} ({subset})" for subset, name in by_subset.items())
            message = f"{places} are the same video, so its score would not be a fair one."
            yield Problem("leak", not annotations.published, message)
