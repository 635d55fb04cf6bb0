"""How a written file points to a video. Nothing here is percent-encoded."""

import os
from pathlib import Path, PurePath


def file_url(path: PurePath) -> str:
    """The URL of an absolute path. A network share's has two slashes, before its server's name."""
    text = path.as_posix()
    return f"file:{text}" if text.startswith("//") else f"file:///{text.lstrip('/')}"


def link_from(folder: Path, target: Path) -> str:
    """A path that starts with ./ or ../, or else a file URL: on Windows no path leads from one drive to another."""
    try:
        relative = Path(os.path.relpath(target, folder)).as_posix()
    except ValueError:
        return file_url(target.absolute())
    return relative if relative.startswith("../") else f"./{relative}"


def short_name(path: Path) -> str:
    """With its folder alone: a page that is passed on should not tell of its author's folders."""
    return "/".join(path.absolute().parts[-2:])
