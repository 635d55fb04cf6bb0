"""The cells of an Excel workbook, as text."""

import io
import warnings
import zipfile
import zlib
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.text import MAX_ANNOTATION_BYTES, check_size
from vidtoolbox.annotations.times import HOURS_AND_MINUTES
from vidtoolbox.errors import DataError

_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_DAMAGED_CONTENT = (LookupError, OSError, SyntaxError, ValueError)  # XML parsers raise kinds of SyntaxError


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def read_sheets(path: Path, most_rows: int | None = None) -> list[list[list[str]]]:
    import openpyxl  # slow to import

    check_size(path)
    content = io.BytesIO(path.read_bytes())
    _check_archive(path, content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        try:
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state too few rows
            sheets = [list(islice(sheet.iter_rows(), most_rows)) for sheet in book.worksheets]
        except _DAMAGED_CONTENT as error:
            raise DataError(f"{path} is not a readable Excel workbook: {error}") from error
    return [[[_text(cell) for cell in row] for row in rows] for rows in sheets]


def _check_archive(path: Path, content: io.BytesIO) -> None:
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ANNOTATION_BYTES:
                raise DataError(f"{path} unpacks to over the limit of {MAX_ANNOTATION_BYTES // 10**6} MB.")
            if damaged := archive.testzip():
                raise DataError(f"{path} is not a readable Excel workbook: its part {damaged} is damaged.")
    except _DAMAGED_ARCHIVE as error:
        raise DataError(f"{path} is not a readable Excel workbook: {error}") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        # Excel takes a typed 1:30 for an hour and a half, and then shows no seconds.
        if "s" not in cell.number_format.lower():
            hours, minutes = divmod(round(value.total_seconds() / 60), 60)
            return f"{hours}:{minutes:02}{HOURS_AND_MINUTES}"
        return repr(value.total_seconds())
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
