"""What a writer is given, and what it offers."""

import logging
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from vidtoolbox.errors import require, without_secrets
from vidtoolbox.outputs.ownership import OutputGuard
from vidtoolbox.regions import Region, file_of, region_of
from vidtoolbox.registry import WRITERS
from vidtoolbox.runtime.files import write_text
from vidtoolbox.splits.seen import Seen
from vidtoolbox.structures import Prediction, Span, VideoResult
from vidtoolbox.tasks import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """One video's predictions, best first."""

    name: str
    source: str | Path  # with its region, if it is one
    predictions: list[Prediction]
    result: VideoResult
    time_columns: tuple[str, ...] = ("start", "end")  # as its task has them; none for a classifier

    @property
    def has_segments(self) -> bool:
        return "end" in self.time_columns

    @property
    def file(self) -> str | Path:
        """As it may be written down."""
        return file_of(self.source if isinstance(self.source, Path) else without_secrets(self.source))

    @property
    def region(self) -> Region | None:
        return region_of(self.source)

    def times_of(self, found: Prediction) -> dict[str, float]:
        """Under its `time_columns`."""
        start, end = round(found.start, 6), round(found.end, 6)
        times = {"start": start, "end": end, "time": start, "frame": found.frame or 0}
        return {column: times[column] for column in self.time_columns}

    def span_of(self, found: Prediction, before: float = 0.0, after: float = 0.0) -> Span:
        """For formats that need a length. An instant has its frame, and these further seconds."""
        if found.frame is None:
            return found.start, found.end
        return max(found.start - before, 0), min(self.result.edges[found.frame + 1] + after, self.result.duration)

    def in_time_order(self) -> list[Prediction]:
        return sorted(self.predictions, key=lambda found: (found.start, found.end))


@dataclass(frozen=True)
class Origin:
    """What the predictions rest on."""

    sentence: str  # that names the model or the search
    task: Task
    threshold: float
    seen: Seen | None = None  # what the model was trained on; None for a search
    failures: Mapping[str, str] = field(default_factory=dict)  # the reason for each video that could not be read


class Writer(ABC):
    """A subclass is registered under its file extension, such as ".csv", and implements `text`."""

    one_video: ClassVar[bool] = False
    """The format holds a single video, so each of several gets a file of its own."""

    labels_per_video: ClassVar[int | None] = 1
    """How many of a classifier's labels are written by default. None: all."""

    takes_every_score: ClassVar[bool] = False
    """It applies the threshold by itself, and so is also given the predictions below it."""

    origin: Origin | None = None
    """Set by the command before it writes."""

    @abstractmethod
    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        """The contents of the file at `path`."""

    def files(self, names: Sequence[str], path: Path) -> dict[str, Path]:
        """The file for each of the videos with these names."""
        if not self.one_video or len(names) == 1:
            return dict.fromkeys(names, path)
        return {
            name: path.with_name(f"{path.stem}.{stem}{path.suffix}") for name, stem in zip(names, safe_names(names))
        }

    def write(
        self, videos: Sequence[Labelled], files: Mapping[str, Path], guard: OutputGuard | None = None
    ) -> list[Path]:
        guard = guard or OutputGuard()
        shares = defaultdict(list)
        for video in videos:
            shares[files[video.name]].append(video)
        for file, share in shares.items():
            with guard.writing(file):
                write_text(file, as_unicode(self.text(share, file), file))
        return list(shares)


def as_unicode(text: str, file: Path) -> str:
    """Spell out the bytes of file names that are not UTF-8, so that `file` is valid and the names stay distinct."""
    text, count = re.subn(r"[\udc80-\udcff]", lambda byte: quote(byte[0], errors="surrogateescape"), text)
    if count:
        logger.warning(
            "A video's path is not UTF-8, so %s spells some of its bytes as in %%E9. "
            "No program will find the video by that name: rename it if you need that.",
            file,
        )
    return text


def writer_for(path: Path) -> Writer:
    """The writer with the longest extension that ends this name."""
    name = path.name.lower()
    fitting = [end for end in WRITERS.built_in() if name.endswith(end)] or [
        e for e in WRITERS.parts() if name.endswith(e)
    ]
    require(
        fitting, f"The extension of {path} says what to write. Use one of {', '.join(sorted(WRITERS.module_dict))}."
    )
    require(not path.is_dir(), f"{path} is a folder. --out names a file.")
    return WRITERS.build_as(Writer, {"type": max(fitting, key=len)})


def safe_names(names: Sequence[str]) -> list[str]:
    """Distinct pieces of file names, with nothing that a shell or file system would act on."""
    seen: set[str] = set()
    safe = []
    for name in names:
        stem = re.sub(r"[^\w+-]+", "_", name).strip("_-+").encode()[-80:].decode(errors="ignore").lstrip("-") or "_"
        candidate, number = stem, 1
        while candidate.casefold() in seen:
            number += 1
            candidate = f"{stem}_{number}"
        seen.add(candidate.casefold())
        safe.append(candidate)
    return safe
