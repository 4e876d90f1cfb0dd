"""Call vl-convert in a child process, because its V8 engine aborts the process when it fails.

V8 reserves tens of gigabytes of address space at start-up, so it always fails under a lower `ulimit -v`. The child
stays alive between calls, as starting V8 takes longer than drawing a chart, and it exits when its input closes.
"""

import atexit
import json
import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from ...problems import InputError

TIMEOUT_SECONDS = 300
# The reservation is never committed, so the child raises its soft limit to the hard one. An empty chart starts V8.
_CHILD_PROGRAM = """
import contextlib, json, os, resource, signal, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_AS, (resource.getrlimit(resource.RLIMIT_AS)[1],) * 2)
timeout = int(sys.argv[1])
signal.alarm(timeout)
with contextlib.suppress(Exception):
    import vl_convert
    vl_convert.vegalite_to_svg({"mark": "point"})
signal.alarm(0)
for line in sys.stdin.buffer:
    function_name, arguments = json.loads(line)
    signal.alarm(timeout)
    try:
        import vl_convert
        reply = {"value": getattr(vl_convert, function_name)(*arguments)}
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    signal.alarm(0)
    print(json.dumps(reply), flush=True)
os._exit(0)
"""

_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}
"""By the pid of its parent, so that a fork starts a child of its own."""


class ChartError(InputError):
    """vl-convert failed, so a chart cannot be drawn."""


def start_renderer() -> None:
    """Start the child and its V8 engine in the background. `call_vl_convert` reports any failure."""
    with _lock, suppress(ChartError):
        _get_or_start_child()


def wait_for_renderer() -> None:
    """Wait until the child has started V8, and is idle."""
    with suppress(ChartError):
        call_vl_convert("get_vega_version")


def call_vl_convert(function_name: str, *arguments: Any) -> str:
    """Return `vl_convert.<function_name>(*arguments)`. Raise ChartError if it fails."""
    with _lock:
        child = _get_or_start_child()
        assert child.stdin is not None and child.stdout is not None
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(f"{json.dumps([function_name, arguments])}\n".encode())
                child.stdin.flush()
            if not (line := child.stdout.readline()):
                raise ChartError(_describe_exit(child.wait()))
        except BaseException:  # after an interruption, the next reply would be that of this request
            _stop_child()
            raise
    reply = json.loads(line)
    if "error" in reply:
        raise ChartError(f"vl-convert raised {reply['error']}")
    return reply["value"]


def _get_or_start_child() -> subprocess.Popen[bytes]:
    child = _children.get(os.getpid())
    if child is None or child.poll() is not None:
        _stop_child()
        try:
            child = _children[os.getpid()] = subprocess.Popen(
                [sys.executable, "-P", "-c", _CHILD_PROGRAM, str(TIMEOUT_SECONDS)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise ChartError(f"cannot start vl-convert: {error}") from None
    return child


@atexit.register
def _stop_child() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(BrokenPipeError), child:
            child.kill()


def _describe_exit(exit_code: int) -> str:
    if exit_code >= 0:
        return f"vl-convert exited with status {exit_code}"
    if exit_code == -signal.SIGALRM:
        return f"vl-convert exceeded its timeout of {TIMEOUT_SECONDS} s"
    message = f"vl-convert was killed by signal {-exit_code}"
    if (address_limit := resource.getrlimit(resource.RLIMIT_AS)[1]) != resource.RLIM_INFINITY:
        message += f" under ulimit -v {address_limit // 1024}: run `crosscount report` without that limit"
    return message
