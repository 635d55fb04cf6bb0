"""Rows of text from a CSV, TSV or Excel file, found by their header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from vidtoolbox.annotations.base import MAX_ANNOTATION_BYTES, beginning, check_size, read_text
from vidtoolbox.errors import DataError

Row = tuple[str, dict[str, str]]
"""Where the row is, such as "row 7", and its cells by column."""

Columns = Mapping[str, Iterable[str]]
"""For each column, the headings that it may have, best first, in the form that `heading` gives."""

_FORMULA = re.compile(r"'*\s*[-=+@\t\r]")
_INVISIBLE = {0xA0: " ", 0x200B: None, 0xFEFF: None}
_HEADER_ROWS = 50  # how far down a header is looked for


def heading(cell: str) -> str:
    """A heading without its case, spaces and punctuation: "Start (s)" is "starts"."""
    return re.sub(r"[\W_]+", "", cell.casefold())


def as_text_cell(text: str) -> str:
    """Guarded by an apostrophe if a spreadsheet would run it as a formula. `read_table` takes the guard off."""
    return f"'{text}" if _FORMULA.match(text) else text


def has_header(path: Path, columns: Columns, required: Iterable[str]) -> bool:
    """Whether a file starts like such a table."""
    rows = [re.split("[,;\t]", line) for line in beginning(path).splitlines()[:_HEADER_ROWS]]
    if path.suffix.lower() == ".xlsx":
        with suppress(DataError):
            rows = [row for sheet in _sheets(path, _HEADER_ROWS) for row in sheet]
    headers = ({heading(cell) for cell in row} for row in rows)
    return any(all(cells.intersection(columns[name]) for name in required) for cells in headers)


def read_table(
    path: Path, columns: Columns, required: Iterable[str], on_header: Callable[[list[str]], None] | None = None
) -> list[Row]:
    """The rows that are not empty, with those of `columns` that the file has. A title above the header is skipped."""
    tables = []
    for rows in _sheets(path) if path.suffix.lower() == ".xlsx" else _readings(path):
        numbered = enumerate(rows, 1)
        for _, header in islice(numbered, _HEADER_ROWS):
            headings = [heading(cell) for cell in header]
            found = {name: next((h for h in names if h in headings), None) for name, names in columns.items()}
            if all(found[name] for name in required):
                tables.append(list(_rows(path, numbered, headings, {k: v for k, v in found.items() if v})))
                if on_header:
                    on_header(header)
                break
    if len(tables) > 1 and path.suffix.lower() == ".xlsx":
        raise DataError(f"{path}: several sheets hold such a table. Keep one, or join them.")
    if not tables:
        raise DataError(f"{path}: no header row with the columns {' and '.join(required)} was found.")
    return tables[0]


def _rows(
    path: Path, numbered: Iterator[tuple[int, list[str]]], headings: list[str], found: dict[str, str]
) -> Iterator[Row]:
    for name in found.values():
        if headings.count(name) > 1:
            raise DataError(f"{path}: two columns are headed {name!r}. Rename one.")
    places = {column: headings.index(name) for column, name in found.items()}
    for number, raw in numbered:
        cells = [cell.translate(_INVISIBLE).strip() for cell in raw]
        cells = [cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells]
        if any(cells[len(headings) :]):
            raise DataError(
                f"{path}, row {number}: it has more cells than the header. Put quotes around a value with a comma."
            )
        cells += [""] * (len(headings) - len(cells))
        repeats_header = all(heading(cells[places[column]]) == name for column, name in found.items())
        if any(cells[place] for place in places.values()) and not repeats_header:
            yield f"row {number}", {column: cells[place] for column, place in places.items()}


def _readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The file as each delimiter cuts it. Only the right one shows the header."""
    text = read_text(path)

    def cut(delimiter: str) -> Iterator[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            for row in reader:
                if any("\n" in cell and cell.count(delimiter) > 2 for cell in row) and text.count('"') % 2:
                    raise csv.Error("a quotation mark is never closed")
                yield row
        except csv.Error as error:
            raise DataError(f"{path}, line {reader.line_num}: {error}.") from error

    return (cut(delimiter) for delimiter in ",;\t" if delimiter in text)


def _sheets(path: Path, most_rows: int | None = None) -> list[Iterator[list[str]]]:
    import openpyxl  # slow to import

    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ANNOTATION_BYTES:
                raise DataError(f"{path} unpacks to over the limit of {MAX_ANNOTATION_BYTES // 10**6} MB.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state too few rows
            return [
                iter([[_text(cell) for cell in row] for row in islice(sheet.iter_rows(), most_rows)])
                for sheet in book.worksheets
            ]
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"{path} is not a readable Excel workbook: {error}") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        # Excel takes a typed 1:30 for an hour and a half, and then shows no seconds.
        if "s" not in cell.number_format.lower():
            hours, minutes = divmod(round(value.total_seconds() / 60), 60)
            return f"{hours}:{minutes:02} as hours and minutes"
        return repr(value.total_seconds())
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
