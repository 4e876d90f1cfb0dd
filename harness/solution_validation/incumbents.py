"""Validate the solutions of an `exists` or `optimum` run, and derive its answer from them.

The objective value is always evaluated here. The value that a solver reports is never used.
"""

from collections.abc import Iterable
from dataclasses import replace

from ...problems import Instance, Solution
from ...problems.lowering import are_auxiliaries_determined
from ...problems.objective import (
    evaluate_objective,
    evaluate_unscaled_objective,
    restrict_to_better_solutions,
)
from ...solvers.runtime.clock import clock
from ..budgets import INCUMBENT_COMPLETION
from ..events import ignore_event
from ..questions import Answer, Existence
from ..results import Run, Status
from .completion import Completer
from .sampling import Sampler, fix_variables
from .solution_set import SolutionSet
from .trace import build_trace


def validate_incumbents(run: Run, instance: Instance) -> Run:
    """Return `run` with its best valid solution, a counterexample if any is invalid, and its answer if it finished.

    `instance` has an objective only if the optimum is asked.
    """
    incumbents, counterexample = run.incumbents, None
    completer = Completer(instance, INCUMBENT_COMPLETION, ignore_event)
    timed_solutions = []
    # The last is the most important, if the budget is exhausted.
    for incumbent, seconds in reversed(list(zip(incumbents, run.incumbent_seconds, strict=True))):
        solutions = SolutionSet(instance, completer)
        counterexample = solutions.add_solutions([incumbent]) or counterexample
        timed_solutions += [(seconds, solution) for solution in solutions.validated.values()]
    best = select_best_solution(instance, (solution for _, solution in timed_solutions))
    timed_solutions.reverse()
    is_settled = best is not None or counterexample is not None or not incumbents
    if best is not None and len(incumbents[-1]) < len(best) and _has_undetermined_objective(instance):
        best, is_settled = _optimise_completion(instance, best)
        timed_solutions.append((run.incumbent_seconds[-1], best))
    run = replace(
        run, solution=best, counterexample=counterexample, trace=build_trace(instance, timed_solutions)
    )
    run = replace(run, incumbents=(), incumbent_seconds=())
    if run.status is not Status.UNCONFIRMED:
        return run
    if not is_settled:
        return replace(
            run, status=Status.TIMEOUT, detail="the helpers of the solver's solution were not found in time"
        )
    if best is None:  # a solver with only invalid solutions has still claimed that one exists
        return replace(run, answer=Existence.from_bool(incumbents))
    return replace(run, answer=derive_answer(instance, best))


def select_best_solution(instance: Instance, solutions: Iterable[Solution]) -> Solution | None:
    if instance.objective is None:
        return next(iter(solutions), None)
    select = max if instance.objective.is_maximised else min
    return select(
        solutions, key=lambda solution: evaluate_unscaled_objective(instance, solution), default=None
    )


def derive_answer(instance: Instance, best_solution: Solution | None) -> Answer:
    """Return the objective value of `best_solution` or, with no objective or no solution, whether it exists."""
    if best_solution is None or instance.objective is None:
        return Existence.from_bool(best_solution is not None)
    return evaluate_objective(instance, best_solution)


def _has_undetermined_objective(instance: Instance) -> bool:
    """Return whether the counted variables, which are all that `native` yields, may not determine the objective."""
    scope = instance.objective.expression.scope if instance.objective else ()
    return max(scope, default=-1) >= instance.counted and not are_auxiliaries_determined(instance)


def _optimise_completion(instance: Instance, solution: Solution) -> tuple[Solution, bool]:
    """Return the best solution found with the counted values of `solution`, and whether it is proved the best."""
    sampler, deadline = Sampler(instance, 0, ignore_event), clock() + INCUMBENT_COMPLETION
    restriction = fix_variables(instance, solution[: instance.counted])
    while (remaining_seconds := deadline - clock()) > 0:
        bounded = restrict_to_better_solutions(restriction, solution)
        _, improvements, is_complete = sampler.enumerate_with_limit(bounded, 0, remaining_seconds)
        if not (improvements and bounded.allows(improvements[0])):
            return solution, is_complete
        solution = improvements[0]
    return solution, False
