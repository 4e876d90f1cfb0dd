"""An engine that is a Python library. A generated script solves each candidate, and is also the reproduction.

The script prints `version:` once it has built the model, and then `solution:` for each solution.
"""

import json
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ....problems import InputError
from ....problems.interpreters import resolve_interpreter
from ....solvers.engine_support.libraries.client import acquire_server
from ....solvers.programs.errors import describe_exit
from ...cases.discovery import to_absolute_path
from ...isolation.errors import RunError
from ...isolation.rpc_server import Service
from ...questions import Question
from ..engine import EngineOutput, Reproduction, RunRequest
from ..job import MAX_OUTPUT_BYTES, MAX_TIMER_SECONDS, CommandOutput, ReductionJob, write_files
from ..model import Assignment
from .term_model import TermModel

SCRIPT_NAME = "reproduce.py"
SOLUTION_PREFIX = b"solution: "
IMPORT_TIMEOUT = 60.0  # seconds. The server applies the timeout of the run, so that it survives one.
MAX_TRACEBACK_LENGTH = 4000

type ServerKey = tuple[str, str, dict[str, Any]]
"""The arguments of `acquire_server`."""


class ScriptService(Service):
    def describe_library(self, key: ServerKey) -> str:
        with acquire_server(*key) as server:
            return server.description

    def run_script(
        self, key: ServerKey, files: Mapping[str, bytes], timeout: float, stop_count: int
    ) -> CommandOutput:
        """Run SCRIPT_NAME of `files` in a fork that has the library. Stop it after `stop_count` solutions, if any."""
        with (
            tempfile.TemporaryDirectory() as directory,
            tempfile.NamedTemporaryFile() as stderr_file,
            acquire_server(*key) as server,
            closing(server.run_script(str(Path(directory, SCRIPT_NAME)), stderr_file.name, timeout)) as lines,
        ):
            write_files(Path(directory), files)
            output, solution_count = bytearray(), 0
            try:
                while not 0 < stop_count <= solution_count and len(output) < MAX_OUTPUT_BYTES:
                    output += (line := next(lines)) + b"\n"
                    solution_count += line.startswith(SOLUTION_PREFIX)
            except StopIteration as stop:
                if stop.value != -signal.SIGALRM:
                    stderr = stderr_file.read().decode(errors="replace").replace(f"{directory}/", "")
                    return CommandOutput(stop.value, bytes(output), stderr)
        return CommandOutput(None, bytes(output), "")


@dataclass(frozen=True)
class ScriptEngine[Model: TermModel]:
    tool: ClassVar[str]
    """The library's name for `acquire_server`."""
    completion_pattern: ClassVar[bytes]
    """Matches the line that the script prints after a complete search."""

    python: str
    """An interpreter or an environment. Empty for this one."""
    settings: Mapping[str, str]
    """The text of each option in the script, by name."""

    def write_script(self, model: Model, question: Question) -> str:
        raise NotImplementedError

    def decode_solution(self, model: Model, text: str) -> Assignment:
        """Parse `text`, a printed dict from identifiers to integers."""
        return json.loads(text.replace("'", '"'))

    @property
    def interpreter(self) -> str:
        """The absolute path of `python`, since the script runs in another directory."""
        command = resolve_interpreter(self.python) if self.python else sys.executable
        return str(to_absolute_path(shutil.which(command) or command))

    @property
    def server_key(self) -> ServerKey:
        return self.interpreter, self.tool, {}

    @property
    def options(self) -> list[str]:
        return list(self.settings.values())

    def keep_options(self, indices: Sequence[int]) -> Self:
        items = list(self.settings.items())
        return replace(self, settings=dict(items[index] for index in indices))

    def describe_versions(self, job: ReductionJob) -> list[str]:
        """Return the versions of the library and of Python. Raise InputError if the library cannot start."""
        try:
            description = job.call_service(
                ScriptService, ScriptService.describe_library, self.server_key, timeout=IMPORT_TIMEOUT
            )
        except RunError as error:
            reason = error.reason.rpartition("\n")[2]
            raise InputError(f"{self.tool} is unavailable in {self.interpreter}: {reason}") from None
        output = job.run_command([self.interpreter, "--version"], {}, IMPORT_TIMEOUT)
        return [description, output.stdout.decode(errors="replace").strip()]

    def solve_model(self, job: ReductionJob, model: Model, request: RunRequest) -> EngineOutput:
        output = job.call_service(
            ScriptService,
            ScriptService.run_script,
            self.server_key,
            {**model.serialize(), **self.build_reproduction(model, request).files},
            min(request.timeout, MAX_TIMER_SECONDS),
            request.solution_limit if request.question is Question.COUNT else 0,
            timeout=request.timeout + IMPORT_TIMEOUT,
        )
        return self.parse_reproduction(model, request, output)

    def build_reproduction(self, model: Model, request: RunRequest) -> Reproduction:
        script = self.write_script(model, request.question)
        return Reproduction([self.interpreter, SCRIPT_NAME], {SCRIPT_NAME: script.encode()})

    def parse_reproduction(self, model: Model, request: RunRequest, output: CommandOutput) -> EngineOutput:
        if not re.search(rb"(?m)^version: ", output.stdout):
            return EngineOutput()  # this release cannot build the model, which is no fault of its search
        if not model.written_domains:
            return EngineOutput()  # libraries disagree on whether the empty assignment is a solution
        if output.exit_code:
            traceback = output.stderr.strip()[-MAX_TRACEBACK_LENGTH:]
            return EngineOutput(crash=f"the script {describe_exit(output.exit_code)}\n{traceback}".strip())
        # A stopped script may have printed part of a line.
        texts = re.findall(rb"(?m)^%b(\{.*\})$" % SOLUTION_PREFIX, output.stdout)
        solutions = [self.decode_solution(model, text.decode()) for text in texts]
        is_complete = output.exit_code == 0 and bool(re.search(self.completion_pattern, output.stdout))
        if request.question is Question.EXISTS and solutions:
            is_complete = False
        return EngineOutput(solutions, is_complete)
