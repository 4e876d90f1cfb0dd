"""`count --optimal`: find the optimum, so that the solutions that reach it can be counted like any others."""

import math
from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from ...problems import InputError
from ...problems.objective import add_objective_bound, check_objective_range, unscale_value
from ...solvers.selection import SEARCH_SOLVERS
from ...solvers.specs import SolverLike
from ..cases.case import AnonymousProblem, Case
from ..events import Listener, Note, Progress
from ..limits import Limits, get_default_memory
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import open_solver
from ..portfolio.sequential import run_with_increasing_timeouts
from ..questions import Answer, Existence, Question
from ..results import CountError, Run, Status, format_answer
from ..settings import Settings
from ..verification.tolerance import get_optimum_tolerance


def restrict_to_optimum(case: Case, confirm: SolverLike | None, on_event: Listener) -> Case:
    """Return `case` with only its optimal solutions. With `confirm`, a second family must find the same optimum."""
    instance = case.instance
    if instance.objective is None:
        raise InputError(f"{case.label} has no objective, so none of its solutions is optimal")
    check_objective_range(instance, case.label)
    optimum = _find_optimum(replace(case, question=Question.OPTIMUM), confirm, on_event)
    on_event(
        Note(
            "The model has no solution"
            if isinstance(optimum, Existence)
            else f"The optimum is {format_answer(optimum)}"
        )
    )
    minimum, maximum = instance.objective.expression.compute_bounds(
        [domain or (0,) for domain in instance.domains]
    )
    value = None if isinstance(optimum, Existence) else unscale_value(instance.objective, optimum)
    if value is not None and value != (minimum if instance.objective.is_maximised else maximum):
        return Case(case.label, AnonymousProblem(), add_objective_bound(instance, "==", value))
    # If the worst value is the optimum, every solution is optimal, even one whose objective is undefined.
    return Case(case.label, AnonymousProblem(), instance.replace_unvalidated(objective=None))


def _find_optimum(case: Case, confirm: SolverLike | None, on_event: Listener) -> Answer:
    settings = Settings(Limits(math.inf, get_default_memory()), on_event=on_event)
    on_event(Progress("finding the optimum", 0))
    answer_by_family = _solve_with_first_supported(case, SEARCH_SOLVERS, settings, ())
    if confirm is not None:
        answer_by_family |= _solve_with_first_supported(
            case, [confirm, *SEARCH_SOLVERS[::-1]], settings, answer_by_family
        )
    if len(answers := set(answer_by_family.values())) != 1:
        claims = " and ".join(
            f"{family} found {format_answer(answer)}" for family, answer in answer_by_family.items()
        )
        raise CountError(f"no optimum is settled: {claims or 'no solver supports the model'}")
    return answers.pop()


def _solve_with_first_supported(
    case: Case, solvers: Sequence[SolverLike], settings: Settings, excluded_families: Collection[str]
) -> dict[str, Answer]:
    """Return the answer of the first of `solvers` that supports `case`, by its family."""

    def iterate_handles() -> Generator[SolverHandle]:
        for solver in solvers:
            with open_solver(solver, case, settings) as pool:
                (handle,) = pool.handles
                is_exact = not get_optimum_tolerance(handle.spec, case.instance)
                if is_exact and handle.info.family not in excluded_families:
                    yield handle

    with closing(iterate_handles()) as handles:
        for handle, run in run_with_increasing_timeouts(
            handles, [math.inf], lambda handle, _: handle.solve_case(case)
        ):
            assert isinstance(run, Run)
            if run.status is Status.UNSUPPORTED:
                continue
            if run.answer is None or run.counterexample is not None:
                raise CountError(
                    f"{handle.name} failed to find the optimum: {run.counterexample or run.detail}"
                )
            return {handle.info.family: run.answer}
    return {}
