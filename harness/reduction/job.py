"""The supervised processes of one executor slot, each of which is started on first use and then stays warm."""

import re
import shutil
import signal
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...problems.subprocess_runner import ProcessRun, stream_process_lines
from ...solvers.specs import SolverSpec
from ..events import ignore_event
from ..isolation.errors import RunError
from ..isolation.rpc_server import Service
from ..isolation.supervised_process import SupervisedProcess
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import resolve_solvers
from ..settings import Settings

MAX_OUTPUT_BYTES = 1 << 26
MAX_POOL_COUNT = 2  # the current options, and those of one candidate
TIMEOUT_MARGIN = 5.0  # seconds for a process to start, or to stop a command
MAX_TIMER_SECONDS = 1e8


class CommandOutput(NamedTuple):
    exit_code: int | None
    """None if the command was stopped."""
    stdout: bytes
    stderr: str


class CommandService(Service):
    def run_command(
        self,
        command: Sequence[str],
        files: Mapping[str, bytes],
        timeout: float,
        stop_pattern: bytes,
        stop_count: int,
    ) -> CommandOutput:
        """Stop the command after `timeout` here, which unlike the supervisor's limit retains its output."""
        output, match_count = bytearray(), 0
        with tempfile.TemporaryDirectory() as directory, suppress(TimeoutError), _raise_after(timeout):
            write_files(Path(directory), files)
            run = ProcessRun(command, working_directory=directory, stderr_mode="capture")
            with closing(stream_process_lines(run)) as lines:
                for line in lines:
                    output += line + b"\n"
                    match_count += bool(stop_count and re.match(stop_pattern, line))
                    if 0 < stop_count <= match_count or len(output) > MAX_OUTPUT_BYTES:
                        break
                else:
                    return CommandOutput(run.exit_code, bytes(output), run.stderr)
        return CommandOutput(None, bytes(output), "")


@contextmanager
def _raise_after(seconds: float) -> Generator[None]:
    def raise_timeout(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, MAX_TIMER_SECONDS))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def write_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` by relative path. A script or a binary becomes executable."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if content.startswith((b"#!", b"\x7fELF")):
            path.chmod(0o755)


class ReductionJob:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.temporary_directory = Path(tempfile.mkdtemp(prefix="crosscount-"))
        self.reference_pool = SolverPool(resolve_solvers(["backtracking"]), settings)
        self._processes: dict[type[Service], SupervisedProcess[Any]] = {}
        self._pools: list[tuple[SolverSpec, SolverPool]] = []
        self._is_cancelled = False

    def run_command(
        self,
        command: Sequence[str],
        files: Mapping[str, bytes],
        timeout: float,
        stop_pattern: bytes = b"",
        stop_count: int = 0,
    ) -> CommandOutput:
        """Run `command` in a new directory that has `files`, or raise RunError.

        With a `stop_count`, stop it after that many output lines that match `stop_pattern`.
        """
        arguments = command, files, timeout, stop_pattern, stop_count
        return self.call_service(
            CommandService, CommandService.run_command, *arguments, timeout=timeout + TIMEOUT_MARGIN
        )

    def call_service[ServiceType: Service, *Arguments, Value](
        self,
        service: type[ServiceType],
        method: Callable[[ServiceType, *Arguments], Value],
        *arguments: *Arguments,
        timeout: float,
    ) -> Value:
        """Call `method` in the process of `service`. After a RunError, the next call starts a new process."""
        limits = self.settings.limits
        try:
            if service not in self._processes:
                self._processes[service] = SupervisedProcess(
                    service, str(self.temporary_directory), 1, ignore_event
                )
                timeout += TIMEOUT_MARGIN
            self._raise_if_cancelled()
            return self._processes[service].send_request(method, *arguments)(replace(limits, seconds=timeout))
        except RunError as error:
            process = self._processes.pop(service)
            process.close()
            self._raise_if_cancelled()
            raise RunError(error.status, error.reason, process.output.decode(errors="replace")) from None

    def start_solver(self, spec: SolverSpec) -> SolverHandle:
        """Return the handle of this slot's worker for `spec`, whose backend is already resolved."""
        self._raise_if_cancelled()
        pool = next((pool for pool_spec, pool in self._pools if pool_spec == spec), None)
        if pool is None:
            if len(self._pools) == MAX_POOL_COUNT:
                self._pools.pop(0)[1].close()
            pool = SolverPool(resolve_solvers([spec]), self.settings)
            self._pools.append((spec, pool))
            pool.load_solvers()
        return pool.handles[0]

    def cancel(self) -> None:
        self._is_cancelled = True
        for process in list(self._processes.values()):
            process.kill_tree()
        for pool in self._list_pools():
            pool.cancel()

    def close(self) -> None:
        for resource in [*self._processes.values(), *self._list_pools()]:
            resource.close()
        shutil.rmtree(self.temporary_directory, ignore_errors=True)

    def _list_pools(self) -> list[SolverPool]:
        return [self.reference_pool, *(pool for _, pool in self._pools)]

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise CancelledError
