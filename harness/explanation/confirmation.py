"""Confirm that a conflict is unsatisfiable with an ordinary solver of another family."""

from collections.abc import Iterator

from ...problems import Instance
from ...solvers.adapters.scip import Scip
from ...solvers.families import is_independent
from ...solvers.registry import get_built_in
from ...solvers.runtime.clock import clock
from ...solvers.selection import TINY_MODEL_SOLVER, is_tiny
from ...solvers.specs import SolverSpec, parse_solver_spec
from ..budgets import CONFLICT_CONFIRMATION_INITIAL_TIMEOUT
from ..cases.case import AnonymousProblem, Case
from ..events import Progress
from ..isolation.errors import RunError
from ..pool.reference_solvers import FALLBACK_PROOF_SOLVER, PROOF_SOLVERS
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..portfolio.sequential import run_with_increasing_timeouts
from ..questions import Existence, Question
from ..results import CountError, Run, Status

SEARCH_TIME_FACTOR = 2
TIMEOUT_GROWTH = 4


def launch_confirming_solver(pool: SolverPool, instance: Instance, family: str) -> None:
    """Start loading the first solver that `confirm_conflict` would run. That often takes longer than the search."""
    pool.references.launch_solver(next(_iterate_specs(instance, family)))


def confirm_conflict(pool: SolverPool, instance: Instance, family: str, search_seconds: float) -> str | None:
    """Return a family other than `family` that proves `instance` unsatisfiable within the pool's timeout, or None.

    The first timeout grows with `search_seconds`. Raise CountError if a solver finds a valid solution.
    """
    case = Case("the conflict", AnonymousProblem(), instance, question=Question.EXISTS)
    deadline = clock() + pool.settings.limits.seconds

    def run_solver(handle: SolverHandle, timeout: float) -> Run:
        if (remaining_seconds := deadline - clock()) <= 0:
            raise RunError(Status.SKIPPED)
        pool.on_event(Progress(f"confirming the conflict with {handle.name}", 0))
        return handle.solve_case(case, min(timeout, remaining_seconds))

    initial_timeout = max(CONFLICT_CONFIRMATION_INITIAL_TIMEOUT, SEARCH_TIME_FACTOR * search_seconds)
    timeouts = [initial_timeout * TIMEOUT_GROWTH**exponent for exponent in range(20)]
    handles = _iterate_handles(pool, instance, family)
    for handle, run in run_with_increasing_timeouts(handles, timeouts, run_solver):
        if isinstance(run, Run) and run.solution is not None:
            raise CountError(
                f"{family} proved a set of constraints unsatisfiable, but {handle.name} found a solution"
            )
        if isinstance(run, Run) and run.answer is Existence.UNSATISFIABLE:
            return handle.info.family
        if clock() >= deadline:
            break
    return None


def _iterate_handles(pool: SolverPool, instance: Instance, family: str) -> Iterator[SolverHandle]:
    for spec in _iterate_specs(instance, family):
        handle = pool.references.launch_solver(spec)
        handle.load_solver()
        if handle.load_error is None:
            yield handle


def _iterate_specs(instance: Instance, family: str) -> Iterator[SolverSpec]:
    """Yield the installed solvers outside `family`, in order of preference for `instance`."""
    first_name, *other_names = PROOF_SOLVERS
    names = [first_name, Scip.name, *other_names, FALLBACK_PROOF_SOLVER]
    if is_tiny(instance):
        names.insert(0, TINY_MODEL_SOLVER)
    for name in dict.fromkeys(names):
        if name == Scip.name:
            yield parse_solver_spec(Scip)
        elif is_independent(name, [family], None) and get_built_in(name).is_installed:
            yield parse_solver_spec(name)
