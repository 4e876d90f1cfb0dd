"""The client of `server.py`, which runs in this installation of Python or in another."""

import atexit
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from select import select
from typing import Any

from ....problems import InputError, Solution
from ...runtime.context import report_bound, yield_or_cancel
from ...runtime.external_usage import external_usage
from ...solver import LimitReached, NoAnswer, Unavailable
from . import server

POLL_SECONDS = 0.05
FINAL_REPLY_PREFIX = b'{"exit_code"'
PACKAGE_BY_MODULE = {"constraint": "python-constraint2", "cpmpy[highs]": "highspy"}


class ServerProcess:
    """A server, which exits when its request pipe closes, so it cannot outlive this process."""

    def __init__(self, python: str, tool: str, options_json: str) -> None:
        server_end, self._requests = Pipe()
        command = [python, server.__file__, tool, options_json]
        try:
            with server_end:
                self._process = subprocess.Popen(
                    command, stdin=server_end.fileno(), stdout=subprocess.PIPE, bufsize=0
                )
        except OSError as error:
            raise InputError(f"cannot run python={python}: {error.strerror}") from None
        self._pending_lines: list[bytes] = []
        self._partial_line = b""
        self.is_idle = False
        try:
            self.description = self._read_handshake(python)
        except BaseException:
            self.close()
            raise

    def run_search(
        self, request: Mapping[str, Any], on_configuration: Callable[[str], None]
    ) -> Generator[Solution, None, int]:
        """Yield the solutions if `request` asks for them, and return their number."""
        self.is_idle, result = False, {}
        self._requests.send(request)
        try:
            while "exit_code" not in result:
                with suppress(ValueError):  # a crash truncated the line
                    if isinstance(reply := json.loads(self._read_line()), list):
                        yield tuple(reply)
                    elif "configuration" in reply:
                        on_configuration(reply["configuration"])
                    elif "bound" in reply:
                        report_bound(reply["bound"], is_scaled="generated_script" not in request)
                    else:
                        result |= reply
        except GeneratorExit:
            self._cancel_search()
            raise
        self._finish_search(result)
        if "unsupported" in result:
            raise NoAnswer(result["unsupported"])
        if "limit" in result:
            raise LimitReached(*result["limit"])
        if "count" not in result:
            raise RuntimeError(
                result.get("error", f"{self.description} crashed with status {result['exit_code']}")
            )
        return result["count"]

    def run_script(self, main_file: str, stderr_file: str, timeout: float) -> Generator[bytes, None, int]:
        """Yield the lines that the script `main_file` prints, and return its exit code: -SIGALRM after `timeout`."""
        self.is_idle = False
        self._requests.send({"main_file": main_file, "stderr_file": stderr_file, "timeout": timeout})
        try:
            while not (line := self._read_line()).startswith(FINAL_REPLY_PREFIX):
                yield line
        except GeneratorExit:
            self._cancel_search()
            raise
        self._finish_search(final_reply := json.loads(line))
        return final_reply["exit_code"]

    def _cancel_search(self) -> None:
        self._requests.send(None)
        while not (line := self._read_line()).startswith(FINAL_REPLY_PREFIX):
            pass
        self._finish_search(json.loads(line))

    def _finish_search(self, final_reply: Mapping[str, Any]) -> None:
        self.is_idle = True
        external_usage.record_search(final_reply["cpu_seconds"], final_reply["peak_memory"])

    def close(self) -> None:
        self._requests.close()
        assert self._process.stdout is not None
        self._process.stdout.close()
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read_handshake(self, python: str) -> str:
        try:
            handshake = dict(json.loads(self._read_line()))
        except RuntimeError, ValueError, TypeError:
            raise Unavailable(
                f"python={python} could not start the library: it must be Python 3.10 or newer"
            ) from None
        if "bad_option" in handshake:
            raise InputError(handshake["bad_option"])
        if "missing" in handshake:
            module = handshake["missing"].partition(".")[0]
            extra = " (the extra `cpmpy`)" if module == "cpmpy" and python == sys.executable else ""
            raise Unavailable(
                f"run {python} -m pip install '{PACKAGE_BY_MODULE.get(module, module)}'{extra}, "
                "or name an environment that has it with python=PATH"
            )
        self.is_idle, self.is_seeded = True, handshake["is_seeded"]
        self.global_constraints = frozenset(handshake["global_constraints"])
        return handshake["ready"]

    def _read_line(self) -> bytes:
        replies = self._process.stdout
        assert replies is not None
        while not self._pending_lines:
            yield_or_cancel()
            if select([replies], [], [], POLL_SECONDS)[0]:
                if not (chunk := replies.read(1 << 16)):
                    raise RuntimeError("the library's server process exited unexpectedly")
                *lines, self._partial_line = (self._partial_line + chunk).split(b"\n")
                self._pending_lines = lines[::-1]
        return self._pending_lines.pop()


def read_count(search: Generator[Solution, None, int]) -> int:
    """Run `search`, whose request has streams=False, and return its number of solutions."""
    try:
        next(search)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("the server sent a solution although streams=False")


_idle_servers: defaultdict[tuple[str, str, str], list[ServerProcess]] = defaultdict(list)
os.register_at_fork(after_in_child=_idle_servers.clear)


@contextmanager
def acquire_server(python: str, tool: str, options: Mapping[str, Any]) -> Generator[ServerProcess]:
    """Reuse an idle server if possible, since finding a witness takes many searches and an import is slow."""
    key = python, tool, json.dumps(options, sort_keys=True)
    process = _idle_servers[key].pop() if _idle_servers[key] else ServerProcess(*key)
    try:
        yield process
    finally:
        if process.is_idle:
            _idle_servers[key].append(process)
        else:
            process.close()


@atexit.register
def _close_idle_servers() -> None:
    for processes in _idle_servers.values():
        for process in processes:
            process.close()
