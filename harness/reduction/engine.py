"""The interface of the solver under test, and the records of one of its runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

from ...problems import Solution
from ...problems.rationals import Rational
from ..questions import Question
from .job import CommandOutput, ReductionJob
from .model import Assignment, ReducibleModel


class RunRequest(NamedTuple):
    question: Question
    timeout: float
    solution_limit: int
    """For a count, the run may stop after this many solutions. With 0, only the count is needed."""


@dataclass(frozen=True)
class EngineOutput:
    """What the engine claims in one run. The default is a run that claims nothing, such as one that timed out."""

    solutions: Sequence[Assignment] = ()
    """In the order of the output, with any duplicates. They have the values of the counted variables at least."""
    is_complete: bool = False
    """The engine claims that there is no further solution or, for an optimum, no better one."""
    count: int | None = None
    """The count that a complete run states, if `solutions` does not list them all."""
    objective: Rational | None = None
    """The objective value of the last solution. If it is None, the harness evaluates that solution."""
    crash: str = ""
    """If the engine failed, its exit status and its error message or traceback. The fault test normalises it."""

    @property
    def is_empty(self) -> bool:
        return not (self.solutions or self.is_complete or self.crash)


class Reproduction(NamedTuple):
    """What shows the fault without crosscount, in a directory that has the model's files."""

    command: Sequence[str]
    files: Mapping[str, bytes] = {}
    """Further files by name, such as a script."""


class Engine[Model: ReducibleModel](Protocol):
    """An immutable solver with its options."""

    @property
    def options(self) -> Sequence[str]:
        """The text of each option that may be removed."""
        ...

    def keep_options(self, indices: Sequence[int]) -> Self: ...

    def describe_versions(self, job: ReductionJob) -> Sequence[str]:
        """Return a line for the engine, and for each tool that the fault may depend on."""
        ...

    def solve_model(self, job: ReductionJob, model: Model, request: RunRequest) -> EngineOutput:
        """Run the engine in a process of `job`. A RunError means that the run claims nothing."""
        ...

    def build_reproduction(self, model: Model, request: RunRequest) -> Reproduction: ...

    def parse_reproduction(self, model: Model, request: RunRequest, output: CommandOutput) -> EngineOutput:
        """Parse the `output` of the command of `build_reproduction`."""
        ...


@dataclass(frozen=True)
class Candidate:
    """One input of the engine."""

    model: ReducibleModel
    engine: Engine[Any]
    translate_solution: Callable[[Solution], Assignment] | None = None
    """Gives the values of a solution of the case under the model's names, if those are not the reader's."""
