"""The two kinds of case set: a series from sizes, and a suite from files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ...problems import InputError, Problem
from ...problems.errors import format_truncated
from ...problems.objective import check_objective_range
from ...problems.sizes import parse_sizes
from ..questions import Question
from ..results import SkippedCase
from .case import Case, get_default_question


@dataclass(frozen=True)
class Series:
    """One problem at increasing sizes. A solver that exceeds a limit skips the larger ones."""

    problem: Problem
    sizes: Sequence[int] | None
    """None selects the default of the command."""
    arguments: tuple[str, ...] | None
    create_case: Callable[[int], Case]
    skipped_files: Sequence[tuple[str, str]] = ()
    omitted = ()

    @cached_property
    def cases(self) -> list[Case]:
        sizes = self.sizes or parse_sizes(self.problem.sizes, self.problem)
        return [self.create_case(n) for n in reversed(sizes)][::-1]  # an oversized model is refused first

    def get_single_case(self) -> Case:
        if self.sizes is None or len(self.sizes) != 1:
            raise InputError("give one size N, or a board")
        return self.cases[0]

    def iterate_sizes(self) -> Iterator[Case]:
        """Yield increasing sizes, from the problem's first default size until its model exceeds a limit."""
        yield self.cases[0]
        for n in range(self.cases[0].n + 1, self.problem.max_n + 1):
            try:
                case = self.create_case(n)
            except InputError:
                return
            yield case


class Suite(NamedTuple):
    """Cases that have no order of difficulty. Solvers rank by how many they solve."""

    cases: Sequence[Case]
    arguments: tuple[str, ...] | None
    omitted: Sequence[SkippedCase] = ()
    skipped_files: Sequence[tuple[str, str]] = ()
    """The path of each file in a directory that is not a model, and the reason."""

    @property
    def problem(self) -> Problem:
        return self.cases[0].problem

    def get_single_case(self) -> Case:
        if self.omitted:
            raise InputError(self.omitted[0].reason)
        if len(self.cases) != 1:
            raise InputError(
                f"give one model with one data file, or one instance: the arguments select {len(self.cases)} cases"
            )
        return self.cases[0]


type CaseSet = Series | Suite


def map_cases(case_set: CaseSet, transform: Callable[[Case], Case], option: Sequence[str]) -> CaseSet:
    """Apply `transform` to each case, and append `option` to the arguments that select the set."""
    arguments = None if case_set.arguments is None else (*case_set.arguments, *option)
    if isinstance(case_set, Series):
        create_case = case_set.create_case
        return replace(case_set, arguments=arguments, create_case=lambda n: transform(create_case(n)))
    return case_set._replace(cases=list(map(transform, case_set.cases)), arguments=arguments)


def apply_question(case_set: CaseSet, ask: str | None) -> CaseSet:
    """Set the question of each case to `ask`. For a model with no objective, `optimum` becomes `exists`."""
    if ask is not None and ask not in list(Question):
        raise InputError(f"ask for count, exists or optimum, not {format_truncated(ask)}")
    if ask == Question.OPTIMUM and all(case.instance.objective is None for case in case_set.cases):
        raise InputError(f"{case_set.cases[0].label} has no objective, so it has no optimum: ask for exists")

    def set_question(case: Case) -> Case:
        question = get_default_question(case.instance) if ask is None else Question(ask)
        if question is Question.OPTIMUM:
            check_objective_range(case.instance, case.label)
        is_any_optimal = question is Question.OPTIMUM and case.instance.objective is None
        return replace(case, question=Question.EXISTS if is_any_optimal else question)

    if isinstance(case_set, Suite):
        accepted, rejected = [], []
        for case in case_set.cases:
            try:
                accepted.append(set_question(case))
            except InputError as error:
                rejected.append(SkippedCase(case.label, str(error)))
        if accepted and rejected:
            case_set = case_set._replace(cases=accepted, omitted=[*case_set.omitted, *rejected])
    is_unchanged = ask is None and all(case.instance.objective is None for case in case_set.cases)
    return (
        case_set if is_unchanged else map_cases(case_set, set_question, [] if ask is None else ["--ask", ask])
    )
