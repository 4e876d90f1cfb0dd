"""Log messages and progress on stderr. A short command does not import Rich."""

import sys
import threading
import time
from typing import Any, Self

lazy from rich import progress
lazy from rich.console import Console

from ...harness.events import Note, Progress
lazy from ..content.formatting import escape_controls, format_duration

BAR_DELAY_SECONDS = 0.6
LOG_SECONDS = 15.0


class ProgressDisplay:
    """A Listener that draws a progress bar on a terminal, and otherwise logs a line every LOG_SECONDS."""

    def __init__(self) -> None:
        self._latest_progress: Progress | None = None
        self._printed_messages: set[str] = set()
        self._stopped, self._lock = threading.Event(), threading.Lock()
        self._bar: Any = None
        self._thread = threading.Thread(
            target=self._draw_bar if sys.stderr.isatty() else self._log_progress, daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop displaying progress, and erase the bar."""
        self._stopped.set()
        self._thread.join()

    def __call__(self, event: Note | Progress) -> None:
        if isinstance(event, Progress):
            self._latest_progress = event
            return
        with self._lock:
            if event.text not in self._printed_messages:
                self._printed_messages.add(event.text)
                if self._bar is None:
                    print(escape_controls(event.text), file=sys.stderr, flush=True)
                else:
                    self._bar.console.print(escape_controls(event.text), soft_wrap=True)

    def _log_progress(self) -> None:
        while not self._stopped.wait(LOG_SECONDS):
            if self._latest_progress is not None:
                print(_format_progress(self._latest_progress), file=sys.stderr, flush=True)

    def _draw_bar(self) -> None:
        start = time.monotonic()
        if self._stopped.wait(BAR_DELAY_SECONDS):
            return
        bar = progress.Progress(
            progress.TextColumn("{task.fields[elapsed]}", style="dim", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task("", total=None, elapsed="")
        with self._lock:
            bar.start()
            self._bar = bar
        while True:
            event = self._latest_progress or Progress("starting", 0)
            bar.tasks[0].total = event.total  # `update` cannot go back to an unknown total
            bar.update(
                task,
                completed=event.done,
                description=_format_progress(event),
                elapsed=f"{time.monotonic() - start:.0f} s",
                refresh=True,
            )
            if self._stopped.wait(0.25):
                break
        with self._lock:
            bar.stop()
            self._bar = None


def _format_progress(event: Progress) -> str:
    text = escape_controls(event.text)
    if not event.total:
        return text
    left = "" if event.seconds_left is None else f", about {format_duration(max(event.seconds_left, 1))} left"
    return f"{text} ({event.done:,} of {event.total:,}{left})"
