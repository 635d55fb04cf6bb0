"""Times as people type them."""

import re
import unicodedata
from collections.abc import Iterable

HOURS_AND_MINUTES = " as hours and minutes"
"""Follows a workbook's time that shows no seconds, which may have been typed as minutes and seconds."""

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?"
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d{1,2}(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?")


class TimeParser:
    """Reads the times of one file. Its other `cells` tell whether 1,234 has a decimal comma."""

    def __init__(self, cells: Iterable[str]) -> None:
        plain = (cell for cell in map(_bare, cells) if not _could_be_thousands(cell))
        self._decimal_marks = {match[1] for cell in plain if (match := re.search(r"([.,])\d+$", cell))}

    def seconds(self, cell: str) -> float:
        """Seconds from `12.5`, `12,5`, `12.5 s`, `m:ss` or `h:mm:ss.s`. Raises ValueError with the cause."""
        text = _bare(cell)
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
            if seconds >= 60 or (clock[1] and minutes >= 60):
                raise ValueError(f"{cell!r} has over 59 minutes or seconds")
            return round(hours * 3600 + minutes * 60 + seconds, 9)
        if text.endswith(HOURS_AND_MINUTES):
            raise ValueError(f"Excel has stored {cell}. Type the hours too, as in 0:01:30 for a minute and a half")
        if _could_be_thousands(text):
            if self._decimal_marks and text[-4] not in self._decimal_marks:
                raise ValueError(f"{cell!r} could be thousands or a decimal, as other times use the other mark")
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["mark"], "")
        if not re.fullmatch(_NUMBER, text) or len(text) > 40:
            raise ValueError(f"{cell!r} is not a time; write seconds, such as 75.5, or h:mm:ss")
        return float(text.replace(",", "."))


def _bare(cell: str) -> str:
    return re.sub(r"\s*(s|secs?|seconds?)$", "", unicodedata.normalize("NFKC", cell).lower()).removeprefix("+")


def _could_be_thousands(text: str) -> bool:
    return re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) is not None
