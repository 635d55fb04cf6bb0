"""Predicting on whatever a command was given: files, folders and URLs."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vidtoolbox.errors import VideoError
from vidtoolbox.video.container import is_url
from vidtoolbox.video.discovery import find_videos


def gather_videos(inputs: Sequence[str]) -> dict[str, str | Path]:
    """Videos by name: the path below the folder that was given, or the whole path where two would share a name."""
    found: dict[str | Path, str] = {}
    for given in inputs:
        path = Path(given).expanduser()
        if is_url(given):
            found[given] = given
        elif not path.is_dir():
            found[path] = path.name
        elif not (inside := list(find_videos(path)) or list(find_videos(path, frozenset([".npy"])))):
            raise VideoError(f"{path} holds no videos.")
        else:
            found |= {
                video: path.resolve().name if video == path else video.relative_to(path).as_posix() for video in inside
            }
    uses = Counter(found.values())
    return {name if uses[name] == 1 else Path(source).as_posix(): source for source, name in found.items()}


def unfinished_folder(out: Path) -> Path:
    """Where a long job keeps each video's scores until `out` is written, so that it can go on after a stop."""
    return out.with_name(f".{out.name}.unfinished")


def forget_unfinished(out: Path) -> None:
    shutil.rmtree(unfinished_folder(out), ignore_errors=True)
