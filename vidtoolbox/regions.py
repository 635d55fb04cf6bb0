"""Regions: one arena or court of a video's frame.

A region of a video is a video of its own. Its path is the file's with a media fragment, as in
`pen.mp4#xywh=0,0,320,240`, so that records, caches and results tell the regions of one file apart.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vidtoolbox.errors import ConfigError

WHOLE = "whole"
"""In place of a region: the whole frame, whatever the model was trained on."""

_FRAGMENT = re.compile(r"(.+)#xywh=(\d{1,6},\d{1,6},[1-9]\d{0,5},[1-9]\d{0,5})", re.DOTALL)
_NUMBER = r"(\d{1,6})(?:\.0*)?"
_TYPED = re.compile(r"[\[(]?\s*" + r"(?:\s*[,;]\s*|\s+)".join([_NUMBER] * 4) + r"\s*[\])]?")


class Region(NamedTuple):
    """Pixels of the frame as it is shown, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))

    @classmethod
    def parse(cls, given: str | Sequence[int]) -> "Region":
        """From "X,Y,W,H", or from the four numbers."""
        text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given).strip()
        match = _TYPED.fullmatch(text)
        region = cls(*map(int, match.groups())) if match else None
        if region is None or not (region.width and region.height):
            raise ConfigError(f"A region is X,Y,W,H in whole pixels, such as 0,0,320,240, and not {text[:60]!r}.")
        return region


def looks_like_region(text: str) -> bool:
    """Whether it is meant as one, and is not a word such as "north"."""
    return re.fullmatch(r"[\[( ]*-?[\d.]+([,; ]+-?[\d.]+)+[\]) ]*", text) is not None


def with_region[Source: str | Path](source: Source, region: Region | None) -> Source:
    """The path or name of this region of the video, in place of any that it had. None is the whole frame."""
    file = file_of(source)
    return type(source)(f"{file}#xywh={region}") if region else file  # type: ignore[return-value]


def file_of[Source: str | Path](source: Source) -> Source:
    match = _FRAGMENT.fullmatch(str(source))
    return type(source)(match[1]) if match else source  # type: ignore[return-value]


def region_of(source: str | Path) -> Region | None:
    match = _FRAGMENT.fullmatch(str(source))
    return Region.parse(match[2]) if match else None
