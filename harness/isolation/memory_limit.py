"""Enforce `count --memory` on the resident memory of this process and all its descendants."""

import os
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
lazy import signal

lazy import psutil

from ..limits import parse_memory
from ..results import CountError
lazy from .supervised_process import list_descendants

POLL_SECONDS = 0.02


class _MemoryLimitExceeded(BaseException):
    """Not an Exception, so that it unwinds like KeyboardInterrupt and no reader or solver handles it."""


def measure_total_rss() -> int:
    """Return the resident bytes of this process and its descendants."""
    total_rss = psutil.Process().memory_info().rss
    for pid, _ in list_descendants(os.getpid()):
        with suppress(psutil.Error):
            total_rss += psutil.Process(pid).memory_info().rss
    return total_rss


@contextmanager
def enforce_memory_limit(memory: int | str | None) -> Generator[None]:
    """Interrupt the block with CountError when the total RSS exceeds `memory`. Call it in the main thread."""
    if memory is None:
        yield
        return
    limit, total_rss = parse_memory(memory), measure_total_rss()
    is_finished = threading.Event()

    def poll_memory() -> None:
        nonlocal total_rss
        while total_rss <= limit:
            if is_finished.wait(POLL_SECONDS):
                return
            total_rss = measure_total_rss()
        signal.pthread_kill(main_thread_id, signal.SIGUSR1)

    def interrupt_block(*_: object) -> None:
        if total_rss > limit and not is_finished.is_set():
            raise _MemoryLimitExceeded

    main_thread_id, monitor = threading.get_ident(), threading.Thread(target=poll_memory, daemon=True)
    previous_handler = signal.signal(signal.SIGUSR1, interrupt_block)
    try:
        try:
            monitor.start()
            yield
        finally:
            is_finished.set()
    except _MemoryLimitExceeded:
        raise CountError(
            f"out of memory: count and its child processes exceeded the --memory limit of "
            f"{limit / 2**20:,.0f} MB (resident: {total_rss / 2**20:,.0f} MB). Raise --memory"
        ) from None
    finally:
        monitor.join()
        signal.signal(signal.SIGUSR1, previous_handler)
