"""An exclusive lock for the writer of a file.

The lock is on a sibling file. On NFS, `flock` becomes a byte-range lock, which would collide with SQLite's own.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path


class WriterLock:
    def __init__(self, locked_file: Path) -> None:
        """Acquire the lock on `locked_file`, or raise BlockingIOError if another process holds it."""
        self._path = Path(f"{locked_file.resolve()}.lock")
        while True:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with suppress(FileNotFoundError):  # the previous holder may have just removed it
                    if os.path.samestat(os.fstat(self._descriptor), self._path.stat()):
                        return
            except OSError:
                os.close(self._descriptor)
                raise
            os.close(self._descriptor)

    def close(self) -> None:
        with suppress(OSError):
            if self._path.stat().st_size == 0:  # otherwise it is a user's file that has this name
                self._path.unlink()
        os.close(self._descriptor)
