"""Rows of text from a CSV, TSV or Excel file, found by their header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from vidtoolbox.annotations.text import beginning, read_text
from vidtoolbox.annotations.workbook import is_workbook, read_sheets
from vidtoolbox.errors import DataError, some

Row = tuple[str, dict[str, str]]
"""Where the row is, such as "row 7", and its cells by column."""

Columns = Mapping[str, Iterable[str]]
"""For each column, the headings that it may have, best first, in the form that `heading` gives."""

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_BLANK = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_FORMULA = re.compile(r"'*\s*[-=+@\t\r]")
_INVISIBLE = {0xA0: " ", 0x200B: None, 0xFEFF: None}
_HEADER_ROWS = 50  # how far down a header is looked for


@dataclass
class Table:
    """A header with the rows below it."""

    header: list[str]
    headings: dict[str, str]  # each of the wanted columns that the file has, with its heading as typed
    above: list[list[str]]  # the rows above the header
    rows: list[Row] = field(default_factory=list)
    others: list[dict[str, str]] = field(default_factory=list)  # for each of `rows`, its other cells by heading
    skipped: list[str] = field(default_factory=list)  # the rows that have text in other columns only


class MissingColumns(DataError):
    """No row holds all of the required headings."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = missing


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANK


def heading_words(cell: str) -> list[str]:
    """The words and numbers of a heading: "startTime_2" has start, time and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold())


def heading(cell: str) -> str:
    """A heading without its case, spaces and punctuation: "Start (s)" is "starts"."""
    return re.sub(r"[\W_]+", "", cell.casefold())


def as_text_cell(text: str) -> str:
    """Guarded by an apostrophe if a spreadsheet would run it as a formula. `read_table` takes the guard off."""
    return f"'{text}" if _FORMULA.match(text) else text


def first_rows(path: Path) -> list[list[str]]:
    """The rows among which a header could be, roughly cut, for `recognises`."""
    if is_workbook(path) and path.is_file():
        with suppress(DataError):
            return [row for sheet in read_sheets(path, _HEADER_ROWS) for row in sheet]
        return []
    return [re.split("[,;\t]", line) for line in beginning(path).splitlines()[:_HEADER_ROWS]]


def has_header(path: Path, columns: Columns, required: Iterable[str]) -> bool:
    """Whether a file starts like such a table."""
    headers = ({heading(cell) for cell in row} for row in first_rows(path))
    return any(all(cells.intersection(columns[name]) for name in required) for cells in headers)


def read_table(
    path: Path, columns: Columns, required: Iterable[str], on_header: Callable[[list[str]], None] | None = None
) -> list[Row]:
    """The rows that are not empty, with those of `columns` that the file has. A title above the header is skipped."""
    table = load_table(path, columns, required)
    if on_header:
        on_header(table.header)
    return table.rows


def load_table(path: Path, columns: Columns, required: Iterable[str]) -> Table:
    """`read_table`, with all else that the file holds."""
    first, *more = load_tables(path, columns, required)
    if more:
        raise DataError(f"{path}: several sheets hold such a table. Keep one, or join them.")
    return first


def load_tables(path: Path, columns: Columns, required: Iterable[str]) -> list[Table]:
    """The table of a text file, or that of each sheet that has one."""
    required = list(required)
    tables = []
    near_misses: list[tuple[list[str], list[str]]] = []  # the missing columns, and the headings seen
    for rows in grids(path):
        numbered = enumerate(rows, 1)
        above: list[list[str]] = []
        for _, cells in islice(numbered, _HEADER_ROWS):
            header = [tidy_cell(cell) for cell in cells]
            typed = {heading(cell): cell for cell in header}
            found = {name: next((typed[h] for h in names if h in typed), "") for name, names in columns.items()}
            if missing := [name for name in required if not found[name]]:
                near_misses.append((missing, [cell for cell in header if cell]))
                above.append(header)
                continue
            tables.append(Table(header, {name: cell for name, cell in found.items() if cell}, above))
            _fill(path, tables[-1], numbered)
            break
        if tables and not is_workbook(path):
            break
    if not tables:
        if not near_misses:
            raise DataError(f"{path} is empty.")
        missing, seen = min(near_misses, key=lambda miss: (len(miss[0]), -_word_count(miss[1])))
        listed = some([repr(cell[:40]) for cell in seen], 20) or "none"
        raise MissingColumns(f"{path} has no {' or '.join(missing)} column. Its headings are {listed}.", missing)
    return tables


def _word_count(cells: list[str]) -> int:
    return sum(cell[0].isalpha() for cell in cells)


def grids(path: Path) -> Iterable[Iterator[list[str]]]:
    """The rows of each sheet; or of a text file, once for each delimiter that it might have."""
    return map(iter, read_sheets(path)) if is_workbook(path) else _readings(path)


def tidy_cell(raw: str) -> str:
    cell = raw.translate(_INVISIBLE).strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _fill(path: Path, table: Table, numbered: Iterator[tuple[int, list[str]]]) -> None:
    headings = [heading(cell) for cell in table.header]
    for name in map(heading, table.headings.values()):
        if headings.count(name) > 1:
            raise DataError(f"{path}: two columns are headed {name!r}. Rename one.")
    places = {column: table.header.index(typed) for column, typed in table.headings.items()}
    other_places: dict[str, int] = {}
    for place, typed in enumerate(table.header):
        is_row_number = place == 0 and not typed  # as pandas and R write it
        if place not in places.values() and not is_row_number:
            other_places[typed if typed and typed not in other_places else f"column {place + 1}"] = place
    for number, raw in numbered:
        cells = [tidy_cell(cell) for cell in raw]
        if any(cells[len(headings) :]):
            raise DataError(
                f"{path}, row {number}: it has more cells than the header. Put quotes around a value with a comma."
            )
        cells += [""] * (len(headings) - len(cells))
        if not any(cells) or all(heading(cells[place]) == headings[place] for place in places.values()):
            continue  # an empty row, or the header once more
        if any(cells[place] for place in places.values()):
            table.rows.append((f"row {number}", {column: cells[place] for column, place in places.items()}))
            table.others.append({typed: cells[place] for typed, place in other_places.items()})
        elif any(cells[place] for place in other_places.values()):
            table.skipped.append(f"row {number}")


def _readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The file as each delimiter cuts it. Only the right one shows the header."""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", read_text(path))  # the fence around a table that was pasted from a chat

    def cut(delimiter: str) -> Iterator[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            for row in reader:
                if any("\n" in cell and cell.count(delimiter) > 2 for cell in row) and text.count('"') % 2:
                    raise csv.Error("a quotation mark is never closed")
                yield row
        except csv.Error as error:
            raise DataError(f"{path}, line {reader.line_num}: {error}.") from error

    return map(cut, [delimiter for delimiter in ",;\t" if delimiter in text] or ",")
