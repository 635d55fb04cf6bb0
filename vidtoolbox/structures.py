"""The records that pass between layers. Times are seconds from a video's first shown frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.errors import require_count
from vidtoolbox.regions import file_of

Array = Any
"""A NumPy or CuPy array."""

Span = tuple[float, float]
SUBSETS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Action:
    """One labelled stretch of a video. An instant ends where it starts."""

    label: str
    start: float
    end: float
    origin: str = field(default="", compare=False)  # such as "row 7", for messages
    is_one_frame: bool = field(default=False, compare=False)  # as it was given, so it may mean an instant


@dataclass(frozen=True, slots=True)
class VideoRecord:
    """What is known of one video: a `label` or `tags` for all of it, or its `actions` and `instants`, if any."""

    name: str
    path: Path  # with its region, if it is one
    subset: str | None = None  # one of SUBSETS
    label: str | None = None
    actions: tuple[Action, ...] = ()
    ambiguous: tuple[Span, ...] = ()  # neither action nor background
    trimmed: bool = False  # each action is a whole clip, and what lies between them is unknown
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # what else its table says of it
    within: Span | None = None  # only this stretch counts, where a long video is split by time
    content: str = field(default="", compare=False)  # a digest of the file, once the split has read it
    group: str = field(default="", compare=False)  # videos of one group are never on both sides of a split
    tags: tuple[str, ...] | None = None  # in place of `label`, in a set where a video may have several, or none
    instants: tuple[Action, ...] = ()  # a task that learns from these moves them to `actions`
    unknown: tuple[Span, ...] = ()  # nobody has labelled these, so they neither train nor count

    @property
    def file(self) -> Path:
        return file_of(self.path)

    @property
    def is_labelled_whole(self) -> bool:
        return self.label is not None or self.tags is not None

    @property
    def labels(self) -> list[str]:
        if self.label is not None:
            return [self.label]
        return [*(self.tags or ()), *(action.label for action in (*self.actions, *self.instants))]

    @property
    def untaught(self) -> tuple[Span, ...]:
        """The spans that training must not take for background."""
        return *self.ambiguous, *self.unknown


@dataclass(frozen=True)
class Annotations:
    """A data set as every format gives it."""

    records: list[VideoRecord]
    class_names: list[str] = field(default_factory=list)  # by default the records' labels, sorted
    notes: list[str] = field(default_factory=list)  # whatever the reader dropped or altered
    class_ids: dict[int, str] = field(default_factory=dict)  # the numbers that result files use, if the set has any
    published: bool = False  # a benchmark's known flaws are warnings: its users cannot mend them
    unchecked: list[VideoRecord] = field(default_factory=list)  # left out of `records`, since all of each is unknown

    def __post_init__(self) -> None:
        if not self.class_names:
            object.__setattr__(self, "class_names", sorted({name for r in self.records for name in r.labels}))

    def subset(self, name: str | None) -> list[VideoRecord]:
        return [record for record in self.records if record.subset == name]

    def renamed(self, names: Mapping[str, str]) -> "Annotations":
        """With each class under its entry in `names`."""
        records = [
            replace(
                record,
                label=record.label and names[record.label],
                tags=record.tags and tuple(sorted({names[tag] for tag in record.tags})),
                actions=tuple(replace(action, label=names[action.label]) for action in record.actions),
                instants=tuple(replace(instant, label=names[instant.label]) for instant in record.instants),
            )
            for record in self.records
        ]
        return replace(self, records=records, class_names=list(dict.fromkeys(map(names.__getitem__, self.class_names))))

    def with_records(self, records: list[VideoRecord], *notes: str) -> "Annotations":
        return replace(self, records=records, notes=[*self.notes, *notes])


@dataclass(frozen=True)
class ClipLayout:
    """The frames that a backbone takes: `segments` runs of `frames_per_segment` consecutive frames."""

    segments: int
    frames_per_segment: int = 1

    def __post_init__(self) -> None:
        require_count(segments=self.segments, frames_per_segment=self.frames_per_segment)

    @property
    def frames(self) -> int:
        return self.segments * self.frames_per_segment


class Segments:
    """Named arrays of equal length, indexed together: `found[found.score > 0.5]`.

    Post-processors and metrics rely on `segment` (N, 2) seconds, `label` (N,) class indices and `score` (N,).
    Heads add their own fields, such as `actionness`.
    """

    def __init__(self, **fields: Array) -> None:
        lengths = {name: len(values) for name, values in fields.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The fields of Segments must have one length, not {lengths}.")
        self.fields = fields

    @property
    def segment(self) -> Array:
        return self.fields["segment"]

    @property
    def label(self) -> Array:
        return self.fields["label"]

    @property
    def score(self) -> Array:
        return self.fields["score"]

    def __len__(self) -> int:
        return len(next(iter(self.fields.values()), ()))

    def __getitem__(self, rows: Array | slice) -> "Segments":
        return Segments(**{name: values[rows] for name, values in self.fields.items()})

    def replace(self, **fields: Array) -> "Segments":
        """A copy with these fields added or changed."""
        return Segments(**self.fields | fields)

    def __repr__(self) -> str:
        return f"Segments({len(self)} rows of {', '.join(self.fields)})"


@dataclass(frozen=True, slots=True)
class Prediction:
    """A label with its score. A classifier's spans the whole video. An instant ends where it starts, at its `frame`."""

    label: str
    score: float
    start: float
    end: float
    frame: int | None = field(default=None, repr=False)

    @property
    def time(self) -> float:
        """When an instant happens."""
        return self.start


@dataclass(frozen=True, slots=True)
class Event:
    """What a stream announces at its time `at`: an action's "start", which has no `end` yet; its "end"; or a "gap"."""

    event: str
    label: str | None
    score: float | None
    start: float
    end: float | None
    at: float
    reason: str | None = None  # for a gap


@dataclass(frozen=True)
class Curve:
    """A value over time, or a row of values."""

    times: Array
    values: Array

    def at(self, times: Array) -> Array:
        """The nearest value to each time."""
        return self.values[np.searchsorted(middles(self.times), times)]


@dataclass(frozen=True)
class VideoResult:
    """All that a model says of one video."""

    duration: float
    class_names: Sequence[str]
    found: Segments  # NumPy arrays, best first, with every field that the heads provide
    fps: float
    curves: Mapping[str, Curve] = field(default_factory=dict)
    edges: Array = None  # (frames + 1,) seconds at which each frame appears, then the end of the last

    def __post_init__(self) -> None:
        if self.edges is None:
            object.__setattr__(self, "edges", even_edges(self.duration, self.fps))

    @property
    def frame_scores(self) -> Array | None:
        """(frames, classes), from a model that scores every moment."""
        curve = self.curves.get("class_scores")
        return curve and curve.at(middles(self.edges))

    @property
    def actionness(self) -> Curve | None:
        return self.curves.get("actionness")

    def predictions(self, min_score: float = 0.0) -> list[Prediction]:
        found = self.found[self.found.score >= min_score]
        frames = frames_of_instants(self.edges, found.segment[:, 0]).tolist()
        return [
            Prediction(self.class_names[label], score, start, end, frame if start == end else None)
            for label, score, (start, end), frame in zip(
                found.label.tolist(), found.score.tolist(), found.segment.tolist(), frames
            )
        ]


def even_edges(duration: float, fps: float) -> Array:
    """The edges of frames that come at a steady rate."""
    return np.arange(max(math.ceil(duration * fps - 1e-6), 1) + 1) / fps


def middles(edges: Array) -> Array:
    return (edges[:-1] + edges[1:]) / 2


def frames_of_instants(edges: Array, times: Array) -> Array:
    """The frame on screen at each time. Tools round a frame's time, which may put it just before that frame."""
    leeway = min(0.005, 0.25 * edges[-1] / (len(edges) - 1))
    return np.clip(np.searchsorted(edges, times + leeway, side="right") - 1, 0, len(edges) - 2)
