"""The records of runs and results, and the verdict on all of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
lazy from decimal import Decimal
lazy from importlib import metadata

lazy from pandas import DataFrame

from ..problems import Solution
from ..problems.rationals import Rational, format_rational
from .questions import Answer, Existence, Question
lazy from ..problems.solution_grid import SolutionGrid
lazy from .dataframe import build_dataframe


class Status(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    WRONG_MODEL = "wrong-model"
    DISPUTED = "disputed"
    UNCONFIRMED = "unconfirmed"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out-of-memory"
    CRASHED = "crashed"
    COMPILE_ERROR = "compile-error"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    SKIPPED = "skipped"


FAILURE_STATUSES = frozenset(
    {
        Status.WRONG,
        Status.WRONG_MODEL,
        Status.DISPUTED,
        Status.CRASHED,
        Status.COMPILE_ERROR,
        Status.UNREADABLE,
    }
)
LIMIT_STATUSES = frozenset({Status.TIMEOUT, Status.OUT_OF_MEMORY})
MIN_BATCH_SIZE = 3  # programs


class Verdict(StrEnum):
    AGREE = "agree"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"


class CountError(Exception):
    """`count` has no answer: the solver failed, or something contradicts its count."""


class ReductionError(Exception):
    """`reduce` found a fault, but the command of its report does not show it."""


class WitnessKind(StrEnum):
    MISSING = "missing"
    INVALID = "invalid"
    DUPLICATE = "duplicate"
    SUM = "sum"
    UNSTABLE = "unstable"
    MISCOUNT = "miscount"
    BETTER = "better"


type _OptionalGrid = SolutionGrid | None  # in a field's annotation, `dataclass` would resolve the lazy import


@dataclass(frozen=True)
class Witness:
    kind: WitnessKind
    explanation: str
    solution: Solution | None = None
    picture: _OptionalGrid = None
    reproduce: str = ""
    smallest_n: int | None = None
    """The smallest N at which the solver was seen to fail, which may be below the sizes asked for."""
    pattern: str = ""
    is_intermittent: bool = False
    """The solver did not behave the same in every run."""

    def __str__(self) -> str:
        return self.explanation + ("" if self.solution is None else f": {','.join(map(str, self.solution))}")


@dataclass(frozen=True)
class Run:
    """One run of a solver, before verification."""

    status: Status = Status.UNCONFIRMED
    answer: Answer | None = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory: int = 0
    statistics: Mapping[str, float] = field(default_factory=dict)
    detail: str = ""
    solution: Solution | None = None
    """For `exists` or `optimum`, the best valid incumbent, even if it did not finish."""
    counterexample: Witness | None = None
    """Shows an invalid incumbent."""
    incumbents: Sequence[Solution | str] = ()
    """Emptied once they are validated."""
    incumbent_seconds: Sequence[float] = ()
    """The time in the run of each of `incumbents`."""
    trace: tuple[tuple[float, Rational], ...] = ()
    """The seconds and the objective value of each valid, strictly improving incumbent."""
    bound: Rational | None = None
    """The best dual bound that the solver reported."""
    seed: int | None = None
    calibration_seconds: float | None = None
    """The time of a fixed workload, measured beside the run, times the slowdown that other processes caused."""
    configuration: str = ""

    @property
    def count(self) -> int | None:
        """The answer, where a count was asked."""
        return self.answer if isinstance(self.answer, int) else None


@dataclass(frozen=True)
class Result:
    """One solver on one case. Only a confirmed answer has times. Its fields are the keys of the result JSON."""

    solver: str
    problem: str
    n: int | None
    status: Status
    count: int | None = None
    expected: Answer | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    samples: tuple[float, ...] = ()
    statistics: Mapping[str, float] = field(default_factory=dict)
    solutions_compared: bool = False
    detail: str = ""
    witness: Witness | None = None
    narrowings_compared: int = 0
    """With too many solutions to compare, on how many random restrictions it was tested."""
    case: str = ""
    """The label."""
    reading_seconds: float | None = None
    read_by: str = ""
    """The outside program that reading the model went through, and that `native` shares."""
    as_read: str = ""
    """Why nothing checked the reading of the model, if nothing did."""
    timed_on: str = ""
    """On a cluster, the machine."""
    question: Question = Question.COUNT
    exists: bool | None = None
    optimum: Rational | None = None
    best: Rational | None = None
    """The objective of its best valid solution. Without an `optimum`, it has not proved that."""
    yardsticks: tuple[float, ...] = ()
    """The calibration time of each round that finished or timed out. Release 0.1.0 stored none."""
    configuration: str = ""
    """How the solver was configured for this instance, where its name and version do not determine that."""
    seed: int | None = None
    """With `seeds`, a solver that takes a seed has one result for each case and seed."""
    incumbents: tuple[tuple[float, Rational], ...] = ()
    """The seconds and the objective value of each validated, strictly improving solution."""
    bound: Rational | None = None
    """The best dual bound that the engine reported, unless a valid solution refutes it."""
    primal_integral: float | None = None
    """Derived from all the results of the case, as the best known value can change."""
    run_seconds: float | None = None
    """For `exists` or `optimum`, the wall time of the run, whatever its status."""
    model: str = ""
    """With variants, the label of the variant."""
    data: str = ""
    """With variants, the label of the size or the data that they share."""
    is_maximised: bool | None = None
    """For `optimum`, the direction of the objective. Version 2 of the store has none."""

    @property
    def line(self) -> str:
        """The name under which it is ranked: the solver or, with variants, the model and the solver."""
        return f"{self.model} / {self.solver}" if self.model else self.solver

    @property
    def answer(self) -> Answer | None:
        if self.count is not None or self.exists is None:
            return self.count
        return Existence.from_bool(self.exists) if self.optimum is None else self.optimum

    def replace_answer(self, answer: Answer | None) -> Result:
        value = None if isinstance(answer, Existence) else answer
        if self.question is Question.COUNT:
            return replace(self, count=value)
        return replace(
            self, exists=None if answer is None else answer is not Existence.UNSATISFIABLE, optimum=value
        )


@dataclass(frozen=True)
class SkippedCase:
    """A case of a suite that has no results, as its file could not be read."""

    case: str
    reason: str


@dataclass(frozen=True)
class SolverInfo:
    name: str
    family: str = ""
    version: str = ""
    is_explicit: bool = False
    """The user selected it by name."""
    is_reference: bool = False
    program: bool = False
    can_enumerate: bool = False
    counts_by_enumeration: bool = False
    hazard: str = ""
    is_size_only: bool = False
    has_default_takes: bool = False
    """It gets the three basic kinds only."""
    is_seeded: bool = False


@dataclass(frozen=True, repr=False)
class Outcome:
    verdict: Verdict
    results: Sequence[Result]
    solvers: Sequence[SolverInfo]
    is_series: bool = field(default=True, kw_only=True)
    omitted: Sequence[SkippedCase] = field(default=(), kw_only=True)
    is_program_batch: bool = field(default=False, kw_only=True)
    """It has many programs, or a directory of them."""
    passed_over: Sequence[tuple[str, str]] = field(default=(), kw_only=True)
    """The files in the directories that were not run, each with the reason."""
    timeout: float | None = field(default=None, kw_only=True)
    """For `check`, the time limit of a run. A benchmark has it in `options`."""
    explain_command: str = field(default="", kw_only=True)
    """For `check`, the command that explains the first model file without a solution, if there is one."""
    reduce_commands: Sequence[str] = field(default=(), kw_only=True)
    """For `check`, the command that reduces the first fault of each solver on a large model file."""

    @property
    def reference_names(self) -> set[str]:
        return {solver.name for solver in self.solvers if solver.is_reference}

    def to_dataframe(self) -> DataFrame:
        """Return a pandas DataFrame with a row for each result."""
        return build_dataframe(self.results, self.reference_names)

    def __repr__(self) -> str:
        status_counts = Counter(result.status for result in self.results)
        statuses = ", ".join(f"{count:,} {status}" for status, count in status_counts.most_common())
        sizes = ", ".join(
            f"{count:,} {noun}{'' if count == 1 else 's'}"
            for noun, count in (("solver", len(self.solvers)), ("case", self._count_cases()))
        )
        return f"<{type(self).__name__} {self.verdict}: {sizes}; {statuses or 'no results'}>"

    def _count_cases(self) -> int:
        return len(group_by_case(self.results)) + len(self.omitted)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """Render for a notebook. Reports are a higher layer, which registers its renderer as an entry point."""
        for entry_point in metadata.entry_points(group="crosscount.renderers", name="notebook"):
            return entry_point.load()(self)
        return {"text/plain": repr(self)}


def decide_verdict(
    results: Sequence[Result],
    solvers: Sequence[SolverInfo],
    limits_are_ordinary: bool,
    is_series: bool,
    omitted: Sequence[SkippedCase],
) -> Verdict:
    statuses = {result.status for result in results}
    if statuses & FAILURE_STATUSES:
        return Verdict.DISAGREE
    answering_names = {result.solver for result in results if result.answer is not None}
    reference_names = {solver.name for solver in solvers if solver.is_reference}
    hit_limit = any(
        result.status in LIMIT_STATUSES and result.solver not in reference_names for result in results
    )
    if (
        Status.UNCONFIRMED in statuses
        or Status.OK not in statuses
        or any(solver.is_explicit and solver.name not in answering_names for solver in solvers)
        or (hit_limit and not limits_are_ordinary)
        or omitted
        or (not is_series and find_unanswered_cases(results))
    ):
        return Verdict.INCONCLUSIVE
    return Verdict.AGREE


def group_by_seed(runs: Iterable[Run]) -> dict[int | None, list[Run]]:
    groups: dict[int | None, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.seed, []).append(run)
    return groups


def group_by_case(results: Iterable[Result]) -> dict[str, list[Result]]:
    return _group_results(results, lambda result: result.case)


def group_by_solver(results: Iterable[Result]) -> dict[str, list[Result]]:
    return _group_results(results, lambda result: result.solver)


def group_by_solver_and_case(results: Iterable[Result]) -> list[list[Result]]:
    """Return the seeds' results of each solver on each case, in order of first appearance."""
    return list(_group_results(results, lambda result: (result.solver, result.case)).values())


def _group_results[Key](results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def find_unanswered_cases(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Return the results of each case for which no solver has an answer."""
    return {
        case: case_results
        for case, case_results in group_by_case(results).items()
        if all(result.answer is None for result in case_results)
    }


def format_answer(answer: Answer) -> str:
    """Format `answer` with all its digits. `str` refuses integers of more than 4300 digits."""
    return answer.value if isinstance(answer, Existence) else format_rational(answer)


def parse_answer(text: str) -> int:
    return int(Decimal(text))
