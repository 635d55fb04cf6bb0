"""Progress on standard error: a bar on a terminal, plain lines in a pipe, and nothing for quick work."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, ClassVar

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
logger = logging.getLogger(__name__)

_DRAWING = threading.Lock()
_QUIET_SECONDS = 1.0
_LINE_SECONDS = 10.0


class Progress:
    """Shown only where the `vidtoolbox` logger shows INFO, as it does in the commands."""

    _bars: ClassVar[Any] = None  # one live display holds all bars

    def __init__(self, description: str, total: float, done: float = 0) -> None:
        self.description, self.total, self._first = description, total, done
        self._started = self._last_line = time.monotonic()
        self._task: Any = None

    def update(self, done: float, status: str = "") -> None:
        now = time.monotonic()
        if (
            now - self._started < _QUIET_SECONDS
            or not self._first < done < self.total
            or not logger.isEnabledFor(logging.INFO)
        ):
            return
        left = timedelta(seconds=round((now - self._started) * (self.total - done) / (done - self._first)))
        text = f"{done:.0f}/{self.total:.0f}, {left} left{f', {status}' if status else ''}"
        if console.is_terminal:
            with _DRAWING:
                self._draw(done, text)
        elif now - self._last_line >= _LINE_SECONDS:
            self._last_line = now
            logger.info("%s: %s", self.description, text)

    def close(self) -> None:
        if self._task is None:
            return
        with _DRAWING:
            Progress._bars.remove_task(self._task)
            self._task = None
            if not Progress._bars.tasks:
                Progress._bars.stop()
                Progress._bars = None

    def _draw(self, done: float, text: str) -> None:
        if Progress._bars is None:
            from rich import progress

            label, status = (
                progress.TextColumn(f"{{task.{f}}}", markup=False) for f in ("description", "fields[text]")
            )
            Progress._bars = progress.Progress(
                label, progress.BarColumn(), status, console=console, transient=True, redirect_stdout=False
            )
            Progress._bars.start()
        if self._task is None:
            self._task = Progress._bars.add_task(self.description, total=self.total, text=text)
        Progress._bars.update(self._task, completed=done, text=text)


def track[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    progress = Progress(description, total)
    try:
        for done, item in enumerate(items, 1):
            yield item
            progress.update(done)
    finally:
        progress.close()
