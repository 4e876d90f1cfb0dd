"""A clock that pauses while a kernel is compiled or loaded, so that compilation uses up no time budget."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager


class Clock:
    """One instance serves the whole process, because compilation blocks the other threads too."""

    def __init__(self) -> None:
        self.on_change: Callable[[bool], None] | None = None
        """Called with True when the clock pauses, and with False when it resumes."""
        self._lock, self._pause_count = threading.Lock(), 0
        self._state: tuple[float, float | None] = 0.0, None
        """The total paused seconds, and the reading if the clock is paused."""

    def __call__(self) -> float:
        paused_seconds, paused_reading = self._state
        return time.monotonic() - paused_seconds if paused_reading is None else paused_reading

    @property
    def is_paused(self) -> bool:
        return self._pause_count > 0

    @contextmanager
    def pause_timing(self) -> Generator[None]:
        self._update_pause_count(1)
        try:
            yield
        finally:
            self._update_pause_count(-1)

    def _update_pause_count(self, delta: int) -> None:
        with self._lock:
            reading, was_paused = self(), self._pause_count > 0
            self._pause_count += delta
            is_paused = self._pause_count > 0
            self._state = time.monotonic() - reading, reading if is_paused else None
            if self.on_change is not None and is_paused != was_paused:
                self.on_change(is_paused)


clock = Clock()
