"""Tables on standard output, and messages on standard error. Users' text is never read as markup."""

import json
import logging
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from vidtoolbox.errors import without_secrets
from vidtoolbox.runtime.progress import console


def printable(text: str) -> str:
    """Control characters in a label or file name would act on the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", without_secrets(text))


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        console.print(
            printable(("Warning: " if is_warning else "") + record.getMessage()), style="yellow" if is_warning else None
        )


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, name in enumerate(columns):
        is_number = any(isinstance(row[place], int | float) for row in rows)
        table.add_column(Text(printable(name)), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))) for cell in row))
    out = Console(highlight=False)
    if not out.is_terminal:
        out.width = 400  # a pipe has no edge to wrap at
    out.print(Text(printable(title), style="bold"))
    out.print(table)
    out.print()


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1))
