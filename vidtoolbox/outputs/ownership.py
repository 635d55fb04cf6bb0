"""The one rule for files outside a work folder: a command replaces only its own output, unedited, unless told to.

The proof is a digest of each written file, kept in the cache. A file without one is taken to be somebody else's.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from vidtoolbox.errors import ConfigError, one_per_line, require
from vidtoolbox.regions import file_of
from vidtoolbox.runtime.files import cache_root, file_digest, require_writable, write_json
from vidtoolbox.video.cache import fingerprint

logger = logging.getLogger(__name__)

Source = str | Path


class OutputGuard:
    """Applies the rule for one command. Its `inputs` are never replaced, even with `overwrite`."""

    def __init__(self, overwrite: bool = False, inputs: Iterable[Source | None] = ()) -> None:
        self.overwrite = overwrite
        self._inputs = {_identity(given) for given in inputs if given is not None} - {None}
        self._has_warned = False

    def check(self, files: Iterable[Path], made_from: Mapping[Path, Source] | None = None) -> None:
        """Refuse unless all `files` can and may be written. `made_from` gives the source video of cut or drawn ones."""
        files, made_from = list(dict.fromkeys(files)), made_from or {}
        for folder in dict.fromkeys(file.parent for file in files):
            require_writable(folder)
        for file in files:
            require(not file.is_dir(), f"{file} is a folder, so no file can be written under that name.")
            require(
                _identity(file) not in self._inputs,
                f"{file} is an input of this command, and is never replaced. Write to another place.",
            )
        if self.overwrite:
            return
        objections = [f"{file} {reason}" for file in files if (reason := _objection(file, made_from.get(file)))]
        if len(objections) == 1:
            raise ConfigError(f"{objections[0]}. Add --overwrite to replace it, or write to another place.")
        if objections:
            raise ConfigError(
                f"{len(objections)} files are in the way. Add --overwrite to replace them, or write to another place."
                + one_per_line(objections, 10)
            )

    @contextmanager
    def writing(self, file: Path, made_from: Source | None = None) -> Iterator[None]:
        """Around the writing of `file`. It is checked here too, since hours may have passed since the first check."""
        self.check([file], None if made_from is None else {file: made_from})
        yield
        self.record(file, made_from)

    def record(self, file: Path, made_from: Source | None = None) -> None:
        """Remember that the toolbox has just written `file`."""
        try:
            write_json(_record_path(file), {"content": file_digest(file), "source": _source_mark(made_from)})
        except OSError as error:
            if not self._has_warned:
                logger.warning("Replacing %s will need --overwrite, as no record of it can be kept: %s", file, error)
            self._has_warned = True


def _objection(file: Path, made_from: Source | None) -> str | None:
    """Why `file` may not be replaced unasked, if there is a reason."""
    if not os.path.lexists(file):
        return None
    record = None
    with suppress(OSError, ValueError):
        record = json.loads(_record_path(file).read_bytes())
    if not isinstance(record, dict) or file.is_symlink() or not file.is_file():
        return "exists, and there is no record that vidtoolbox wrote it"
    if record.get("content") != file_digest(file):
        return "has changed since vidtoolbox wrote it"
    if record.get("source") != _source_mark(made_from):
        return "was made from another video"
    return None


def _record_path(file: Path) -> Path:
    place = os.path.normcase(file.parent.resolve() / file.name)
    return cache_root() / "written" / f"{hashlib.sha256(os.fsencode(place)).hexdigest()}.json"


def _source_mark(source: Source | None) -> str | None:
    """A path alone would not do: a camera's next card has other videos under the same paths."""
    if source is None:
        return None
    if _identity(source):
        return fingerprint(Path(source), None)
    return hashlib.sha256(os.fsencode(source)).hexdigest()  # a URL may hold a password


def _identity(path: Source) -> tuple[int, int] | Path | None:
    """What is equal for all names of one file. None where there is no such file."""
    try:
        status = Path(file_of(path)).expanduser().stat()
    except (OSError, RuntimeError):  # the latter for a name that only looks like a home folder
        return None
    # Some network drives do not number their files.
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()
