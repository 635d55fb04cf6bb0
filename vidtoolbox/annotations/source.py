"""A config's `data` section: where the data is, and how it is split."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vidtoolbox.annotations.reading import expected_layout, read_annotations, recognise
from vidtoolbox.errors import DataError, require, require_share, some
from vidtoolbox.registry import FORMATS, Settings, construct
from vidtoolbox.structures import Annotations, VideoRecord

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrimmedSource:
    """A second data set, of trimmed clips, that joins the training part. Only `share` of its videos are used."""

    path: str  # absolute, or inside or beside the main data
    format: Settings | None = None
    share: float = 1.0
    skip_missing: bool = False

    def __post_init__(self) -> None:
        require_share(share=self.share)

    def add_to(self, main: Annotations, main_path: Path, seed: int) -> Annotations:
        folder = main_path if main_path.is_dir() else main_path.parent
        places = [folder / self.path, folder.absolute().parent / self.path, Path(self.path)]
        path = next((place for place in places if place.exists()), None)
        if path is None:
            raise DataError(
                f"This config also trains on trimmed clips, which are not at {places[0]} or {places[1]}. "
                f"{expected_layout(self.format)} Say where with --cfg-options data.trimmed.path=DIR, "
                "or train without them with data.trimmed=None."
            )
        extra = read_annotations(path, self.format)
        # A whole video of another class is left out. Ranges of other classes are kept, as background.
        records = [r for r in extra.records if r.label is None or r.label in main.class_names]
        notes = list(extra.notes)
        if self.skip_missing and (missing := sum(not record.path.exists() for record in records)):
            notes.append(f"{missing} of the {len(records)} videos of {path} are missing, and are left out.")
            records = [record for record in records if record.path.exists()]
        if not records:
            raise DataError(f"{path} has no trimmed clips of the classes {some(main.class_names)}.")
        kept, _ = split_off(records, 1 - self.share, seed)
        added = [replace(record, name=f"{path.name}/{record.name}", subset="train") for record in kept]
        return main.with_records([*main.records, *added], *notes)


@dataclass(frozen=True)
class DataSource:
    path: str | None = None
    format: Settings | str | None = None  # recognised from the path if not given
    videos: str | None = None
    val_share: float = 0.2  # held out where the data has no val or test part
    holdout_share: float = 0.0  # of the training videos, held back to steer training
    split_seed: int = 0  # apart from the training seed, so that all seeds are scored on the same videos
    trimmed: Settings | None = None

    def __post_init__(self) -> None:
        require_share(val_share=self.val_share, holdout_share=self.holdout_share)

    def read(self, with_trimmed: bool = False) -> Annotations:
        require(self.path, f"No data was given. Add --data PATH. {expected_layout(None)}")
        path = Path(str(self.path)).expanduser()
        format = {"type": self.format} if isinstance(self.format, str) else self.format
        trimmed = construct(TrimmedSource, self.trimmed, "data.trimmed") if self.trimmed and with_trimmed else None
        if format and "type" not in format:
            format = {"type": recognise(path), **format} if path.exists() else None
        elif format and path.exists() and (kind := FORMATS.find(format["type"])).layout and not kind.recognises(path):
            actual = recognise(path, expected=format)
            logger.warning("%s is not %s (%s), so it is read as %s.", path, format["type"], kind.layout, actual)
            format, trimmed = {"type": actual}, None
        annotations = read_annotations(path, format, self.videos)
        return trimmed.add_to(annotations, path, self.split_seed) if trimmed else annotations

    def with_split(self, annotations: Annotations) -> Annotations:
        """The annotations with a training part and something to score."""
        records = [record if record.subset else replace(record, subset="train") for record in annotations.records]
        train = [record for record in records if record.subset == "train"]
        if not train:
            raise DataError(f"{self.path} has no training videos: all are marked val or test.")
        if len(train) < len(records) or not self.val_share:
            return annotations.with_records(records)
        train, val = split_off(train, self.val_share, self.split_seed)
        note = f"The data has no val or test part, so a seeded split holds out {len(val)} of {len(records)} videos."
        return annotations.with_records([*train, *(replace(record, subset="val") for record in val)], note)


def split_off(records: Sequence[VideoRecord], share: float, seed: int) -> tuple[list[VideoRecord], list[VideoRecord]]:
    """The rest, and a seeded `share` of each class that leaves the class a video. The records' order has no say."""
    frequency: dict[str, int] = defaultdict(int)
    for record in records:
        for label in set(record.labels):
            frequency[label] += 1
    strata = defaultdict(list)
    for record in sorted(records, key=lambda record: record.name):
        strata[min(sorted(record.labels), key=frequency.__getitem__, default="")].append(record.name)
    chosen: set[str] = set()
    rng, owed = np.random.default_rng(seed), 0.0
    for _, names in sorted(strata.items(), key=lambda item: (len(item[1]), item[0])):
        owed += share * len(names)
        count = len(names) if share == 1 else min(max(round(owed), int(share > 0 and len(names) > 2)), len(names) - 1)
        owed -= count
        chosen.update(names[number] for number in rng.permutation(len(names))[:count])
    return [r for r in records if r.name not in chosen], [r for r in records if r.name in chosen]


def video_mark(record: VideoRecord) -> str:
    """Lets a model recognise the videos that it was trained on, without holding their names."""
    size = record.path.stat().st_size if record.path.is_file() else 0
    return hashlib.sha256(f"{record.name}:{size}".encode(errors="replace")).hexdigest()[:12]


def scored_part(
    annotations: Annotations, subset: str | None = None, trained_on: Collection[str] = ()
) -> list[VideoRecord]:
    """The records of `subset`; by default the test part, else the val part, else all that were not trained on."""
    if subset in (None, "val") and not any(record.subset in ("val", "test") for record in annotations.records):
        seen = set(trained_on)
        records = [record for record in annotations.records if video_mark(record) not in seen]
        if not records:
            raise DataError("The model was trained on all of these videos. To score them anyway, add --subset all.")
        return records
    if subset == "all":
        return annotations.records
    records = annotations.subset(subset) if subset else annotations.subset("test") or annotations.subset("val")
    if not records:
        raise DataError(f"The data has no {subset} part.")
    return records
