"""One random case, and everything that a solver is asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from ...problems import Instance
from ...problems.objective import add_objective_bound
from ..budgets import INCUMBENT_COMPLETION
from ..cases.case import Case, create_case
from ..events import ignore_event
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..questions import Question
from ..results import FAILURE_STATUSES, LIMIT_STATUSES, Run, Status
from ..solution_validation.completion import Completer
from ..solution_validation.solution_set import SolutionSet, get_solution_limit
from .generators import (
    MAX_ASSIGNMENTS,
    add_random_objective,
    generate_board,
    generate_model,
    is_small_when_lowered,
)
from .metamorphic import get_transformations

PARTITION_CHECK_INTERVAL = 50  # counting a solver's parts takes dozens of runs
SEARCH_QUESTIONS = (None, None, Question.EXISTS, Question.OPTIMUM)
FUZZ_FAILURES = FAILURE_STATUSES | LIMIT_STATUSES


@dataclass(frozen=True)
class FuzzCase:
    instance: Instance
    related_instances: Sequence[Instance] = ()
    """Their counts add up to that of the instance."""
    checks_solutions: bool = False
    checks_partition: bool = False
    search_case: Case | None = None
    """The same model, asked for a solution or for the optimum of a random objective."""
    allows_limits: bool = False
    """The instance may be too large for a correct solver, so exceeding a limit is no failure."""


@dataclass(frozen=True)
class FuzzAnswers:
    run: Run
    is_consistent: bool = True
    """The counts of the related instances, and the solutions, match the count."""
    parts_total: int | None = None
    search_run: Run | None = None


def generate_fuzz_case(seed: int, index: int) -> FuzzCase:
    random = Random(f"{seed}/{index}")
    instance = generate_model(random) if index % 2 else generate_board(random)
    transform = random.choice([None, *get_transformations(instance)])
    related_instances = transform(instance, random) if transform else []
    checks_partition, question = (
        random.randrange(PARTITION_CHECK_INTERVAL) == 0,
        random.choice(SEARCH_QUESTIONS),
    )
    search_instance = add_random_objective(instance, random) if question is Question.OPTIMUM else instance
    search_case = None if question is None else replace(create_case(search_instance), question=question)
    return FuzzCase(instance, related_instances, not related_instances, checks_partition, search_case)


def run_fuzz_case(handle: SolverHandle, fuzz_case: FuzzCase) -> FuzzAnswers:
    answers, case = _run_counts(handle, fuzz_case), fuzz_case.search_case
    if case is None or answers.run.count is None or not handle.info.can_enumerate:
        return answers
    has_objective = case.solver_instance.objective is not None
    bounded = add_objective_bound(case.instance, "<=", 0) if has_objective else case.instance
    if not is_small_when_lowered(bounded, handle.info.has_default_takes):
        return answers
    return replace(answers, search_run=handle.solve_case(case))


def _run_counts(handle: SolverHandle, fuzz_case: FuzzCase) -> FuzzAnswers:
    instance = fuzz_case.instance
    if not (fuzz_case.allows_limits or is_small_when_lowered(instance, handle.info.has_default_takes)):
        return FuzzAnswers(Run(Status.UNSUPPORTED))
    run = handle.count_instance(instance)
    if run.count is None:
        return FuzzAnswers(run)
    related_runs = [handle.count_instance(related) for related in fuzz_case.related_instances]
    failure_statuses = FAILURE_STATUSES if fuzz_case.allows_limits else FUZZ_FAILURES
    is_consistent = not any(related_run.status in failure_statuses for related_run in related_runs)
    if related_runs and all(related_run.count is not None for related_run in related_runs):
        is_consistent = sum(related_run.count or 0 for related_run in related_runs) == run.count
    try:
        if fuzz_case.checks_solutions and handle.info.can_enumerate:
            is_consistent &= _has_consistent_solutions(handle, instance, run.count)
        if fuzz_case.checks_partition:
            return FuzzAnswers(run, is_consistent, handle.count_by_subproblems(instance))
    except RunError as error:
        if error.status is not Status.UNSUPPORTED:  # a program may count solutions that it does not print
            return FuzzAnswers(error.to_run())
    return FuzzAnswers(run, is_consistent)


def _has_consistent_solutions(handle: SolverHandle, instance: Instance, count: int) -> bool:
    """Return whether the solver's first solutions are valid, distinct and as many as `count` implies."""
    limit = min(max(count, 0), MAX_ASSIGNMENTS, get_solution_limit(instance)) + 1
    solutions = handle.enumerate_solutions(instance, limit)
    completer = Completer(instance, INCUMBENT_COMPLETION, ignore_event) if handle.spec.is_native else None
    return (
        len(solutions) == min(count, limit)
        and SolutionSet(instance, completer).add_solutions(solutions) is None
    )
