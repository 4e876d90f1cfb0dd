"""A lock between processes, so that the workers of a first run compile each kernel once and not once each."""

import fcntl
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

LOCK_TIMEOUT = 30.0  # the holder may be suspended
POLL_INTERVAL = 0.05


@contextmanager
def hold_compilation_lock(path: Path) -> Generator[None]:
    """Lock the file `path`. Continue without the lock after `LOCK_TIMEOUT`, or if the file cannot be locked."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    with ExitStack() as stack:
        with suppress(OSError):
            lock_file = stack.enter_context(path.open("ab"))
            while not _try_lock(lock_file.fileno()) and time.monotonic() < deadline:
                time.sleep(POLL_INTERVAL)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, a fork does not inherit it
    except BlockingIOError:
        return False
    return True
