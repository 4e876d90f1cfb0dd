"""Read a file again, for its locations, in a process of its own: no failure there may change a command's verdict."""

import gc
import pickle
import signal
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from ..instance import Instance
from ..provenance import Source
from ..subprocess_runner import ProcessRun, stream_process_output


def try_reread(module: str, source: Source, timeout: float, **options: Any) -> Instance | None:
    """Call the `read` of the format `module` with `options`. Return None after `timeout` seconds or any failure."""
    assert source.path is not None
    with suppress(OSError):
        if all(path.expanduser().is_file() for path in (source.path, *source.data)):  # a pipe would block
            request = module, source, options, timeout
            run = ProcessRun(
                [sys.executable, "-P", "-m", __name__],
                stdin_text=pickle.dumps(request).hex(),
                stderr_mode="capture",
            )
            output = b"".join(stream_process_output(run))
            return None if run.exit_code else pickle.loads(output)
    return None


def _read_source(module: str, source: Source, options: dict[str, Any], timeout: float) -> Instance:
    gc.disable()  # this process ends with the reading, and collections would take a quarter of its time
    # Unwinding kills the flattener and removes its files.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
    signal.setitimer(signal.ITIMER_REAL, timeout)
    return resolve_name(f"{__package__}.{module}:read")(source, **options)


if __name__ == "__main__":
    pickle.dump(_read_source(*pickle.loads(bytes.fromhex(sys.stdin.read()))), sys.stdout.buffer)
