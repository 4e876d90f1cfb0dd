"""Verify a solver that is not built in on small sizes and restrictions, before `count` relies on it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...problems import InputError
from ...problems.sizes import parse_sizes
from ...solvers.runtime.clock import clock
from ...solvers.specs import SolverSpec
from ..budgets import (
    MAX_SMOKE_TEST_RUN,
    SMOKE_TEST_RUN_TIMEOUT,
    SMOKE_TEST_SERIES,
    SMOKE_TEST_WITNESS_TIMEOUT,
)
from ..cases.case import AnonymousProblem, Case, create_sized_case
from ..events import Listener, Progress
from ..isolation.errors import RunError
from ..limits import Limits, get_default_memory
from ..pool.solver_pool import open_solver
from ..results import CountError, Result, Run, Status
from ..settings import Settings
from ..solution_validation.sampling import Sampler
from ..solution_validation.solution_set import get_solution_limit
from ..verification.bisection import describe_restriction
from ..verification.verifier import Verifier

_REJECTED_STATUSES = (Status.WRONG, Status.WRONG_MODEL, Status.DISPUTED)


class SmokeTestResult(NamedTuple):
    passed_count: int
    reference_count: int | None
    """The count of the full case, if a built-in solver enumerated it at once."""

    def describe_coverage(self) -> str:
        if not self.passed_count:
            return "the solver finished no smoke test"
        return f"the solver passed {self.passed_count} smoke {'test' if self.passed_count == 1 else 'tests'}"


def run_smoke_test(spec: SolverSpec, case: Case, client: Any, on_event: Listener) -> SmokeTestResult:
    """Raise CountError if the solver `spec` is wrong on a small relative of `case`."""
    limits = Limits(SMOKE_TEST_RUN_TIMEOUT, get_default_memory())
    with open_solver(spec, case, Settings(limits, 1, SMOKE_TEST_WITNESS_TIMEOUT, on_event, client)) as pool:
        on_event(Progress(f"trying {spec.label} on small cases", 0))
        sampler, verifier = Sampler(case.instance, SMOKE_TEST_SERIES, on_event), Verifier(pool)
        _, solutions, is_complete = sampler.enumerate_with_limit(
            case.instance, get_solution_limit(case.instance)
        )
        restrictions = (
            case.restrict_to(enumeration.instance) for enumeration in sampler.enumerate_neighbourhoods()
        )
        passed_count = sum(
            _verify_series(verifier, case, series) for series in (restrictions, _iterate_smaller_sizes(case))
        )
        return SmokeTestResult(passed_count, len(solutions) if is_complete else None)


def _verify_series(verifier: Verifier, original: Case, series: Iterable[Case]) -> int:
    """Verify ever harder cases while they are short, and then the parts of the last. Return how many passed."""
    (handle,), passed_count = verifier.pool.handles, 0
    last: tuple[Case, Run] | None = None
    deadline = None
    for case in series:
        run = handle.count_instance(case.instance)
        if run.status is Status.UNSUPPORTED:
            continue
        if run.count is None:
            break
        result = verifier.verify_case(case, {handle: [run]})[0]
        _reject_failure(original, case, result)
        passed_count += result.status is Status.OK
        last, deadline = (case, run), deadline or clock() + SMOKE_TEST_SERIES
        if run.seconds > MAX_SMOKE_TEST_RUN or clock() > deadline:
            break
    if last is not None:
        case, run = last
        with suppress(RunError):
            parts_total = handle.count_by_subproblems(case.instance, SMOKE_TEST_RUN_TIMEOUT)
            _reject_failure(original, case, verifier.verify_subproblem_sum(case, handle, run, parts_total))
    return passed_count


def _reject_failure(original: Case, case: Case, result: Result | None) -> None:
    if result is None or result.status not in _REJECTED_STATUSES:
        return
    location = case.label
    if case.label == original.label and case is not original:
        location += describe_restriction(original.instance, case.instance)
    lines = [
        f"{result.solver} is {result.status} in a smoke test at {location}, so its count cannot be trusted"
    ]
    lines += filter(None, [str(result.witness or ""), result.detail])
    if case.instance.assignments == 1 and case.label == original.label:
        lines.append("A solver must keep to instance.domains, or decline such instances in supports().")
    raise CountError("\n".join(lines))


def _iterate_smaller_sizes(case: Case) -> Iterator[Case]:
    if isinstance(case.problem, AnonymousProblem) or case.source:
        return
    with suppress(InputError):
        for n in parse_sizes(case.problem.sizes, case.problem):
            if n < case.n:
                yield create_sized_case(case.problem, n)
