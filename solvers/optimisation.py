"""Find one solution or an optimal one. Any solver that enumerates can do both."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

from ..problems import Instance, Solution
from ..problems.objective import add_objective_bound, add_objective_variable, evaluate_unscaled_objective
from .lowering_solver import LoweringSolver
from .solver import Solver

type ObjectiveBound = tuple[str, int]
"""A relation, "<=" or ">=", and a value of the objective's integer expression."""


def can_optimise(solver: Solver, instance: Instance) -> bool:
    capabilities = solver.detect_capabilities()
    if capabilities.optimise is not None:
        return True
    return capabilities.solutions is not None and solver.supports(add_objective_bound(instance, "<=", 0))


def find_one_solution(solver: Solver, instance: Instance) -> list[Solution]:
    """Return a list of one solution, or an empty list if `instance` is unsatisfiable."""
    capabilities = solver.detect_capabilities()
    enumerator = capabilities.satisfy or capabilities.solutions
    assert enumerator is not None
    with closing(_to_generator(enumerator(instance))) as solutions:
        return list(islice(solutions, 1))


def iterate_improving_solutions(solver: Solver, instance: Instance) -> Iterator[Solution]:
    """Yield improving solutions until the last is proved optimal, or `instance` is proved unsatisfiable."""
    if (optimise := solver.detect_capabilities().optimise) is not None:
        return iter(optimise(instance))
    return optimise_by_restarting(solver, instance)


def lower_for_engine(solver: LoweringSolver, instance: Instance) -> Instance:
    """Lower `instance` to what `solver` takes, with a single variable as its objective if it has one."""
    extended_instance = instance if instance.objective is None else add_objective_variable(instance)
    lowered_instance = solver.lower_model(extended_instance).instance
    return lowered_instance.replace_unvalidated(objective=extended_instance.objective)


def run_engine_optimiser(
    solver: LoweringSolver, search: Callable[[Instance], Generator[Solution]], instance: Instance
) -> Generator[Solution]:
    """Run the engine's optimiser `search` on `instance`, lowered and with a single variable as its objective."""
    with closing(search(lower_for_engine(solver, instance))) as solutions:
        for solution in solutions:
            yield solution[: len(instance.domains)]


def optimise_by_restarting(solver: Solver, instance: Instance) -> Iterator[Solution]:
    """Optimise `instance` with a new search of `solver` for each bound."""
    return optimise_by_galloping(
        instance,
        lambda bound: find_one_solution(
            solver, instance if bound is None else add_objective_bound(instance, *bound)
        ),
    )


def optimise_by_galloping(
    instance: Instance, find_solution: Callable[[ObjectiveBound | None], list[Solution]]
) -> Iterator[Solution]:
    """Require an improvement of `step`, which doubles after each solution and resets to 1 after each proved bound.

    `find_solution(bound)` returns one solution of `instance` within `bound`, or an empty list.
    """
    assert instance.objective is not None
    if not (solutions := find_solution(None)):
        return
    yield solutions[0]
    minimum, maximum = instance.objective.expression.compute_bounds(instance.domains)
    sign, relation, bound = (1, ">=", maximum) if instance.objective.is_maximised else (-1, "<=", minimum)
    best_value, step = evaluate_unscaled_objective(instance, solutions[0]), 1
    while sign * (bound - best_value) > 0:
        target = best_value + sign * min(step, abs(bound - best_value))
        if solutions := find_solution((relation, target)):
            yield solutions[0]
            best_value, step = evaluate_unscaled_objective(instance, solutions[0]), 2 * step
            if sign * (best_value - target) < 0:
                raise ValueError(
                    f"asked for an objective {relation} {target}, the solver gave a solution with {best_value}"
                )
        else:
            bound, step = target - sign, 1


def _to_generator(solutions: Iterable[Solution]) -> Generator[Solution]:
    """Wrap `solutions` so that it has a `close`, which also closes the solver's generator and stops its engine."""
    yield from solutions
