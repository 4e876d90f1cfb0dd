"""An engine that is a command, and reads the model from a file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from ...solvers.programs.errors import describe_exit
from ..questions import Question
from .engine import EngineOutput, Reproduction, RunRequest
from .job import CommandOutput, ReductionJob
from .model import ReducibleModel

MODEL_PLACEHOLDER = "{model}"
MAX_CRASH_LENGTH = 4000


class FileModel(ReducibleModel, Protocol):
    """A model in a format that also defines the engine's output."""

    @property
    def solution_end_pattern(self) -> bytes:
        """A regular expression that matches the start of the last line of each solution."""
        ...

    def parse_output(self, stdout: bytes, arguments: Sequence[str], request: RunRequest) -> EngineOutput:
        """Parse what a command with `arguments` printed. Raise ValueError if a solution is unreadable."""
        ...


@dataclass(frozen=True)
class CommandEngine:
    argument_groups: tuple[tuple[str, ...], ...]
    """The command, with each option and its value as one group. MODEL_PLACEHOLDER is the name of the main file."""
    optional_groups: tuple[tuple[str, ...], ...] = ()
    """Those of `argument_groups` that may be removed."""
    versions: tuple[str, ...] = ()
    success_exit_codes: tuple[int, ...] = (0,)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The files that the command needs beside the model's."""
    rejection_pattern: str = ""
    """Matches the error message of an engine that lacks a feature of the model, which is no fault."""

    @property
    def options(self) -> list[str]:
        return [" ".join(group) for group in self.optional_groups]

    def keep_options(self, indices: Sequence[int]) -> Self:
        retained = tuple(self.optional_groups[index] for index in indices)
        groups = (
            group for group in self.argument_groups if group in retained or group not in self.optional_groups
        )
        return replace(self, argument_groups=tuple(groups), optional_groups=retained)

    def describe_versions(self, job: ReductionJob) -> Sequence[str]:
        return self.versions

    def solve_model(self, job: ReductionJob, model: FileModel, request: RunRequest) -> EngineOutput:
        files = model.serialize()
        stop_counts = {Question.COUNT: request.solution_limit, Question.EXISTS: 1, Question.OPTIMUM: 0}
        command = self._build_command(next(iter(files)))
        output = job.run_command(
            command,
            {**files, **self.files},
            request.timeout,
            model.solution_end_pattern,
            stop_counts[request.question],
        )
        return self.parse_reproduction(model, request, output)

    def build_reproduction(self, model: FileModel, request: RunRequest) -> Reproduction:
        return Reproduction(self._build_command(next(iter(model.serialize()))), self.files)

    def parse_reproduction(
        self, model: FileModel, request: RunRequest, output: CommandOutput
    ) -> EngineOutput:
        try:
            parsed = model.parse_output(output.stdout, self._build_command(""), request)
        except ValueError as error:
            parsed = EngineOutput(crash=f"the output is unreadable: {error}")
        if output.exit_code is None:
            return replace(parsed, is_complete=False, count=None, crash="")
        if output.exit_code in self.success_exit_codes and not parsed.crash:
            return parsed
        message = (
            output.stderr.strip()
            or parsed.crash
            or output.stdout[-MAX_CRASH_LENGTH:].decode(errors="replace")
        )
        if self.rejection_pattern and re.search(self.rejection_pattern, message):
            return EngineOutput()
        return EngineOutput(crash=f"the engine {describe_exit(output.exit_code)}\n{message}".strip())

    def _build_command(self, file_name: str) -> list[str]:
        return [
            word.replace(MODEL_PLACEHOLDER, file_name) for group in self.argument_groups for word in group
        ]
