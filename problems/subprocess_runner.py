"""Run an external process and stream its output. Its descendants are killed with it."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Literal

lazy import psutil

OUTPUT_TAIL_BYTES = 200
_CHUNK_BYTES = 1 << 16
_LAUNCHER_COMMAND = (sys.executable, "-I", "-S", str(Path(__file__).with_name("resource_usage_launcher.py")))


@dataclass
class ProcessRun:
    """One run of `command`. The result fields are valid once its output has ended."""

    command: Sequence[str | Path]
    _: KW_ONLY
    stdin_text: str = ""
    extra_environment: Mapping[str, str] = field(default_factory=dict)
    working_directory: str | Path | None = None
    stderr_mode: Literal["inherit", "merge", "capture"] = "inherit"
    """`merge` adds stderr to the output, and `capture` stores it in `stderr`."""
    measure_usage: bool = False
    """Start it through the launcher, which measures its time and memory without those of its ancestors."""

    exit_code: int = field(default=0, init=False)
    stderr: str = field(default="", init=False)
    output_tail: bytes = field(default=b"", init=False)
    seconds: float = field(default=0.0, init=False)
    cpu_seconds: float = field(default=0.0, init=False)
    peak_memory: int = field(default=0, init=False)


def stream_process_output(run: ProcessRun) -> Generator[bytes]:
    """Start `run`, yield its stdout in chunks, and then set its result fields.

    Closing the generator kills the process tree. If this process dies, the kernel kills the process group.
    Raise OSError if the command cannot start, except that the launcher reports this as exit code 127.
    """
    with ExitStack() as stack:
        parent_death_reader, parent_death_writer = os.pipe()
        stack.callback(os.close, parent_death_writer)
        stack.callback(os.close, parent_death_reader)
        stdin_file = stack.enter_context(tempfile.TemporaryFile())
        stdin_file.write(run.stdin_text.encode())
        stdin_file.seek(0)

        command, inherited_fds = list(run.command), [parent_death_reader]
        report_file = stderr_file = None
        if run.measure_usage:
            report_file = stack.enter_context(tempfile.TemporaryFile())
            executable = shutil.which(command[0]) or command[0]
            command = [*_LAUNCHER_COMMAND, str(report_file.fileno()), executable, *command[1:]]
            inherited_fds.append(report_file.fileno())
        if run.stderr_mode == "capture":
            stderr_file = stack.enter_context(tempfile.TemporaryFile())

        start = time.perf_counter()
        with subprocess.Popen(
            command,
            stdin=stdin_file,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if run.stderr_mode == "merge" else stderr_file,
            cwd=run.working_directory,
            env={**os.environ, **run.extra_environment} if run.extra_environment else None,
            pass_fds=inherited_fds,
            process_group=0,
        ) as process:
            assert process.stdout is not None
            try:
                kill_group_on_eof(process.pid, parent_death_reader)
                while chunk := os.read(process.stdout.fileno(), _CHUNK_BYTES):
                    run.output_tail = (run.output_tail + chunk[-OUTPUT_TAIL_BYTES:])[-OUTPUT_TAIL_BYTES:]
                    yield chunk
            except BaseException:
                run.seconds = time.perf_counter() - start
                _kill_process_tree(process.pid)
                raise

        run.exit_code = process.returncode
        if stderr_file is not None:
            stderr_file.seek(0)
            run.stderr = stderr_file.read().decode(errors="replace")
        if report_file is not None:
            report_file.seek(0)
            _apply_launcher_report(run, report_file.read())


def stream_process_lines(run: ProcessRun, max_line_bytes: int = sys.maxsize) -> Generator[bytes]:
    """Yield the lines of `run` without their newlines. Raise ValueError if one exceeds `max_line_bytes`."""
    partial_line = bytearray()
    with closing(stream_process_output(run)) as chunks:
        for chunk in chunks:
            complete_lines, newline, remainder = chunk.rpartition(b"\n")
            if newline:
                yield from (bytes(partial_line) + complete_lines).split(b"\n")
                partial_line.clear()
            partial_line += remainder
            if len(partial_line) > max_line_bytes:
                raise ValueError(f"cut off, as a line exceeds {max_line_bytes:,} bytes")
    if partial_line:
        yield bytes(partial_line)


def read_process_output(run: ProcessRun) -> str:
    """Run `run` to its end, and return its decoded output."""
    return b"".join(stream_process_output(run)).decode(errors="replace")


def kill_group_on_eof(process_group: int, pipe_reader: int) -> None:
    """Make the kernel kill `process_group` when the pipe's writer closes. A member must keep `pipe_reader` open."""
    if hasattr(fcntl, "F_SETSIG"):  # Linux
        fcntl.fcntl(pipe_reader, fcntl.F_SETOWN, -process_group)
        fcntl.fcntl(pipe_reader, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe_reader, fcntl.F_SETFL, os.O_ASYNC)


def _kill_process_tree(group_leader: int) -> None:
    """Kill the group, which includes orphans, and the descendants that left it, as MiniZinc's solvers do."""
    descendants = []
    try:
        with suppress(psutil.Error):
            descendants = psutil.Process(group_leader).children(recursive=True)
    finally:
        with suppress(ProcessLookupError, PermissionError):  # the group has just exited
            os.killpg(group_leader, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()


def _apply_launcher_report(run: ProcessRun, report: bytes) -> None:
    if not report:  # the launcher itself failed
        run.exit_code = run.exit_code or 1
        return
    exit_code, seconds, cpu_seconds, peak_memory = report.split()
    run.exit_code, run.peak_memory = int(exit_code), int(peak_memory)
    run.seconds, run.cpu_seconds = float(seconds), float(cpu_seconds)
