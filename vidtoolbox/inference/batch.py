"""Predicting on whatever a command was given: files, folders and URLs."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from vidtoolbox.errors import VideoError, require, without_secrets
from vidtoolbox.regions import Region, region_of, with_region
from vidtoolbox.runtime.links import link_from
from vidtoolbox.video.container import is_url
from vidtoolbox.video.discovery import find_videos, passed_over_note

logger = logging.getLogger(__name__)

_KEPT_SCORES = re.compile(r".*-[0-9a-f]{16}\.npz|\.[0-9a-f]{32}\.partial", re.DOTALL)  # whole, or cut off by a kill


def gather_videos(inputs: Sequence[str], written_to: Path | None = None) -> dict[str, str | Path]:
    """Videos by name: the path below the folder that was given, or the whole path where two would share a name.

    A file of predictions that is `written_to` a place where a name means another video gets paths from there instead.
    """
    found: dict[str | Path, str] = {}
    for given in inputs:
        path = Path(given).expanduser()
        if is_url(given):
            found[given] = without_secrets(given)
        elif not path.is_dir():
            found[path] = path.name
        else:
            found |= _videos_in(path)
    uses = Counter(found.values())
    paths = {source: source.as_posix() if isinstance(source, Path) else without_secrets(source) for source in found}
    named = {name if uses[name] == 1 else paths[source]: source for source, name in found.items()}
    if len(named) < len(found):  # one video's whole path is another's name
        named = {path: source for source, path in paths.items()}
    require(len(named) == len(found), "Two of the addresses differ only in a password.")
    if written_to and any(_means_another(written_to.parent / name, source) for name, source in named.items()):
        return {link_from(written_to.parent, s) if isinstance(s, Path) else name: s for name, s in named.items()}
    return named


def _means_another(path: Path, source: str | Path) -> bool:
    """Cameras reuse file names, and corrected predictions must not become the labels of a namesake."""
    return isinstance(source, Path) and path.is_file() and source.is_file() and not source.samefile(path)


def in_regions(sources: Mapping[str, str | Path], regions: Sequence[Region]) -> dict[str, str | Path]:
    """Each region of each video. Names say which it is only where there are several."""
    placed = {}
    for name, source in sources.items():
        if region_of(source) or not regions:
            placed[name] = source
        else:
            placed |= {with_region(name, r) if len(regions) > 1 else name: with_region(source, r) for r in regions}
    return placed


def _videos_in(folder: Path) -> dict[str | Path, str]:
    videos = list(find_videos(folder)) or list(find_videos(folder, frozenset([".npy"])))
    note = passed_over_note(folder, videos)
    if not videos:
        raise VideoError(f"{folder} holds no videos. {note or ''}".strip())
    if note:
        logger.warning("%s A file that is given by name is read whatever its ending.", note)
    return {v: folder.resolve().name if v == folder else v.relative_to(folder).as_posix() for v in videos}


def unfinished_folder(out: Path) -> Path:
    """Where a long job keeps each video's scores until `out` is written, so that it can go on after a stop."""
    return out.with_name(f".{out.name}.unfinished")


def forget_unfinished(out: Path) -> None:
    """Delete the kept scores, whose names end in a fingerprint, and their folder unless it holds anything else."""
    folder = unfinished_folder(out)
    if folder.is_symlink():
        return
    with suppress(OSError):
        for file in folder.iterdir():
            if _KEPT_SCORES.fullmatch(file.name):
                file.unlink()
        folder.rmdir()
