"""The client side of a supervised process: send it a request, and enforce time and memory limits on it."""

import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from ...solvers.programs.errors import describe_exit
from ...solvers.runtime.clock import clock
from ...solvers.runtime.context import SolverListener
from ..limits import Limits
from ..results import Status
from . import supervisor
from .errors import ProcessKilled, RunError
from .resource_usage import ContentionMonitor
from .rpc_server import MessageKind, Service

POLL_INTERVAL = 0.02
MAX_OUTPUT_BYTES = 2000
THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# psutil reads every process of the machine to find the children, which is slow beside many workers.
_HAS_PROC_CHILDREN = Path("/proc/thread-self/children").exists()

type Reply[Value] = Callable[[Limits], Value]
"""Waits for the return value of a request, within the given limits."""


class SupervisedProcess[ServiceType: Service]:
    def __init__(
        self,
        service: type[ServiceType],
        temporary_directory: str,
        thread_count: int,
        on_event: SolverListener,
    ) -> None:
        self.on_event = on_event
        self.min_charged_depth = 1
        """Memory is charged to the processes that are at least this many generations below the supervisor."""
        self.output = b""
        """The end of stdout and stderr during the last request."""
        self.peak_memory = 0
        """The maximum that polling observed during the last request."""
        self.contention = ContentionMonitor()
        """Sampled at each poll of the last request."""
        self.has_paused = self.is_paused = False
        """Whether a kernel was compiled or loaded during the last request, and whether that is in progress."""
        rpc_socket, remote_rpc_socket = socket.socketpair()
        self._control_socket, remote_control_socket = socket.socketpair()
        self._connection = Connection(rpc_socket.detach())
        with remote_rpc_socket, remote_control_socket:
            descriptors = remote_rpc_socket.fileno(), remote_control_socket.fileno()
            arguments = [
                *map(str, descriptors),
                temporary_directory,
                f"{service.__module__}:{service.__name__}",
            ]
            thread_counts = dict.fromkeys(THREAD_COUNT_VARIABLES, str(thread_count))
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", supervisor.__name__, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                start_new_session=True,  # neither Ctrl-C nor a kill of our group may reach the supervisor
                env={**thread_counts, **os.environ, "TMPDIR": temporary_directory},
            )
        assert self._supervisor.stdout is not None
        self._output_pipe = self._supervisor.stdout
        os.set_blocking(self._output_pipe.fileno(), False)
        self._poller = select.poll()
        for stream in (self._connection, self._output_pipe, self._control_socket):
            self._poller.register(stream.fileno(), select.POLLIN)

    def send_request[*Arguments, Value](
        self,
        method: Callable[[ServiceType, *Arguments], Value],
        *arguments: *Arguments,
        is_loading: bool = False,
    ) -> Reply[Value]:
        """Call `method` of the service without waiting. If `is_loading`, an InputError is the user's, not a crash."""
        self.output, self.peak_memory, self.contention = b"", 0, ContentionMonitor()
        self.has_paused = self.is_paused = False
        with suppress(OSError):  # the process has died, which the reply reports
            self._connection.send((method.__name__, arguments, is_loading))
        return self._receive_reply

    @property
    def is_idle(self) -> bool:
        """No process that the service started is still running."""
        return len(list_descendants(self._supervisor.pid)) == 1

    def set_suspended(self, is_suspended: bool) -> None:
        """Stop or continue the processes below the supervisor, which can still kill them. Any thread may call this."""
        if self._supervisor.returncode is None:
            for pid, _ in list_descendants(self._supervisor.pid):
                with suppress(OSError):
                    os.kill(pid, signal.SIGSTOP if is_suspended else signal.SIGCONT)

    def kill_tree(self) -> None:
        """Tell the supervisor to kill the process tree. Any thread may call this."""
        with suppress(OSError):
            self._control_socket.send(b"!")

    def close(self) -> None:
        self.kill_tree()
        self._supervisor.wait()
        for stream in (self._connection, self._control_socket, self._output_pipe):
            stream.close()

    def _receive_reply(self, limits: Limits) -> Any:
        """Enforce `limits`, or their start-up limits while the service's clock is paused."""
        now, memory_limit = time.monotonic(), limits.memory
        deadline, next_poll, remaining_seconds = now + limits.seconds, now + POLL_INTERVAL, 0.0
        with ExitStack() as clock_pause:
            while True:
                kind, payload = self._receive_message(min(deadline, next_poll) - now)
                now = time.monotonic()
                match kind:
                    case MessageKind.RESULT:
                        return payload
                    case MessageKind.ERROR:
                        self._read_output()
                        raise payload
                    case MessageKind.EVENT:
                        self.on_event(payload)
                    case MessageKind.CLOCK_PAUSED:
                        clock_pause.enter_context(clock.pause_timing())
                        self.has_paused = self.is_paused = True
                        startup_limits, remaining_seconds = limits.to_startup_limits(), deadline - now
                        deadline, memory_limit = now + startup_limits.seconds, startup_limits.memory
                    case MessageKind.CLOCK_RESUMED if self.is_paused:
                        clock_pause.close()
                        self.is_paused, deadline = False, now + remaining_seconds
                if now >= deadline:
                    raise RunError(Status.TIMEOUT)
                if now >= next_poll:
                    descendants = list_descendants(self._supervisor.pid)
                    self.contention.record_sample(pid for pid, _ in descendants)
                    self.peak_memory = max(self.peak_memory, self._measure_memory(descendants))
                    if self.peak_memory > memory_limit:
                        raise RunError(Status.OUT_OF_MEMORY)
                    next_poll = time.monotonic() + POLL_INTERVAL

    def _receive_message(self, timeout: float) -> tuple[MessageKind | None, Any]:
        readable = dict(self._poller.poll(math.ceil(1000 * max(timeout, 0))))
        if self._output_pipe.fileno() in readable:
            self._read_output()
        if self._connection.fileno() in readable:
            try:
                return self._connection.recv()
            except Exception:
                raise self._create_exit_error() from None
        if self._control_socket.fileno() in readable:
            raise self._create_exit_error()
        return None, None

    def _read_output(self) -> None:
        self.output = (self.output + (self._output_pipe.read(1 << 16) or b""))[-MAX_OUTPUT_BYTES:]

    def _create_exit_error(self) -> RunError:
        self._control_socket.settimeout(1)
        exit_code = b""
        with suppress(OSError):
            exit_code = self._control_socket.recv(16)
        self._read_output()
        if not exit_code:
            return RunError(Status.CRASHED, "the worker process stopped answering")
        error_class = ProcessKilled if int(exit_code) == -signal.SIGKILL else RunError
        return error_class(Status.CRASHED, f"the worker process {describe_exit(int(exit_code))}")

    def _measure_memory(self, descendants: list[tuple[int, int]]) -> int:
        total_bytes = 0
        for index, (pid, depth) in enumerate(descendants):
            is_adopted_orphan = depth == 1 and index > 0
            if depth >= self.min_charged_depth or is_adopted_orphan:
                with suppress(psutil.Error):
                    total_bytes += psutil.Process(pid).memory_info().rss
        return total_bytes


def get_search_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def list_descendants(root_pid: int) -> list[tuple[int, int]]:
    """Return the pid and the depth of each descendant, in breadth-first order."""
    processes = [(root_pid, 0)]
    for pid, depth in processes:
        processes += [(child, depth + 1) for child in _list_children(pid)]
    return processes[1:]


def _list_children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError, psutil.Error):
        if not _HAS_PROC_CHILDREN:
            return [child.pid for child in psutil.Process(pid).children()]
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):  # the thread has just ended
                children += map(int, (thread / "children").read_bytes().split())
    return children
