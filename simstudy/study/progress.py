"""A progress bar on a terminal, and plain lines elsewhere. Both go to standard error."""

import sys
import time
from typing import Any, Self

QUIET_SECONDS = 60  # without a result for this long, say so


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    """Says nothing until it is told what to `expect`, which it can be more than once."""

    def __init__(self, name: str, shown: bool = True) -> None:
        self.name, self.shown = name, shown
        self.done = self.total = self.failed = 0
        self._started = self._last_result = time.monotonic()
        self._next_show = self._started + 2
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()
        if self.shown and self.total:
            say(f"{self._line()}, in {duration(time.monotonic() - self._started)}")

    def expect(self, done: int, total: int) -> None:
        first, self.done, self.total = not self.total, done, total
        if first and self.shown and sys.stderr.isatty():
            self._start_bar()
        elif first and self.shown:
            say(self._line())

    def _start_bar(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.BarColumn(bar_width=24),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task(self._line(), total=self.total, completed=self.done)
        self._bar.start()
        self._next_show = 0.0

    def advance(self, fits: int, failed: int) -> None:
        self.done += fits
        self.failed += failed
        self._last_result = time.monotonic()

    def due(self) -> bool:
        return self.shown and time.monotonic() >= self._next_show

    def show(self, seconds_left: float | None, note: str) -> None:
        now = time.monotonic()
        line = self._line()
        if seconds_left is not None:
            line += f", {duration(seconds_left)} left"
        if note:
            line += f"; {note}"
        if now - self._last_result > QUIET_SECONDS:
            line += f"; no result for {duration(now - self._last_result)}"
        if self._bar:
            counts = {"completed": self.done, "total": self.total}
            self._bar.update(self._task, description=line, refresh=True, **counts)
            self._next_show = now + 0.25
        else:
            say(line)
            self._next_show = now + min(max(5.0, (now - self._started) / 5), 300.0)

    def _line(self) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        return f"{self.name}: {self.done:,} of {self.total:,} fits{failed}"
