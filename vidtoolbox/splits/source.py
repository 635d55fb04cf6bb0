"""A config's `data` section: where the data is, and the settings of its split."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.joining import joined
from vidtoolbox.annotations.reading import expected_layout, read_annotations, recognise
from vidtoolbox.annotations.unknown import UNKNOWN
from vidtoolbox.errors import DataError, require, require_share, some
from vidtoolbox.regions import WHOLE, Region, region_of, with_region
from vidtoolbox.registry import FORMATS, Settings, construct
from vidtoolbox.splits.holdout import hold_out
from vidtoolbox.structures import Annotations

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
        kept, _ = hold_out([replace(r, group=r.name) for r in records], 1 - self.share, seed, exact=True)
        added = [replace(r, name=f"{path.name}/{r.name}", subset="train", trimmed=True, group="") for r in kept]
        return main.with_records([*main.records, *added], *notes)


@dataclass(frozen=True)
class DataSource:
    path: str | Sequence[str] | None = None  # several are joined
    format: Settings | str | None = None  # recognised from the path if not given
    other_formats: bool = True  # data that is not in `format` is read as the format that it is in
    videos: str | Sequence[str] | None = None  # one folder for all paths, or one for each
    group: str | None = None  # a column, or a regular expression on the path
    val_share: float = 0.2  # held out where the data has no val or test part
    holdout_share: float = 0.0  # of the training videos, held back to steer training
    split_seed: int = 0  # apart from the training seed, so that all seeds are scored on the same videos
    trimmed: Settings | None = None
    unknown: Sequence[str] | str = UNKNOWN  # the labels that mark what nobody has labelled
    region: Sequence[int] | str | None = None  # X,Y,W,H of each video that the data gives none

    def __post_init__(self) -> None:
        require_share(val_share=self.val_share, holdout_share=self.holdout_share)

    def __str__(self) -> str:
        return " with ".join(map(str, self.paths))

    @property
    def paths(self) -> list[Path]:
        listed = self.path if isinstance(self.path, list | tuple) else [self.path]
        return list(dict.fromkeys(Path(str(path)).expanduser() for path in listed if path is not None))

    @property
    def unknown_names(self) -> list[str]:
        return [name.casefold() for name in ([self.unknown] if isinstance(self.unknown, str) else self.unknown or ())]

    def read(self, with_trimmed: bool = False) -> Annotations:
        require(self.path, f"No data was given. Add --data PATH. {expected_layout(None)}")
        sets = {path: self._read_one(path, with_trimmed and path == self.paths[0]) for path in self.paths}
        return joined(sets) if len(sets) > 1 else sets[self.paths[0]]

    def _videos_of(self, path: Path) -> Any:
        if not isinstance(self.videos, list | tuple):
            return self.videos
        require(len(self.videos) == len(self.paths), "Give --videos once, or once for each --data.")
        return self.videos[self.paths.index(path)]

    def _read_one(self, path: Path, with_trimmed: bool) -> Annotations:
        format = {"type": self.format} if isinstance(self.format, str) else self.format
        trimmed = construct(TrimmedSource, self.trimmed, "data.trimmed") if self.trimmed and with_trimmed else None
        if format and "type" not in format:
            format = {"type": recognise(path), **format} if path.exists() else None
        elif format and path.exists() and (self.other_formats or path != self.paths[0]):
            kind = FORMATS.find(format["type"])
            if kind.layout and not kind.recognises(path):
                actual = recognise(path, expected=format)
                logger.warning("%s is not %s (%s), so it is read as %s.", path, format["type"], kind.layout, actual)
                format, trimmed = {"type": actual}, None
        annotations = read_annotations(
            path, format, self._videos_of(path), True, self.unknown_names, may_be_empty=path != self.paths[0]
        )
        if self.region not in (None, WHOLE):
            region = Region.parse(self.region)
            records = [replace(r, path=with_region(r.path, region_of(r.path) or region)) for r in annotations.records]
            annotations = annotations.with_records(records)
        return trimmed.add_to(annotations, path, self.split_seed) if trimmed else annotations
