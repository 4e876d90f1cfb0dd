"""The brute-force oracle: it evaluates the constraints on every assignment, and shares no code with any solver."""

from collections.abc import Iterator
from itertools import permutations, product

from ...problems import Instance, Solution
from ...problems.queens_detection import is_queens

MAX_ASSIGNMENTS = 50_000


def is_brute_force_feasible(instance: Instance, max_assignments: int = MAX_ASSIGNMENTS) -> bool:
    return instance.assignments <= max_assignments


def iterate_assignments(instance: Instance) -> Iterator[Solution]:
    """Yield every assignment of the counted variables."""
    domains = instance.domains[: instance.counted]
    return product(*domains) if all(domains) else iter(())  # product would first copy every domain


def iterate_solutions(instance: Instance) -> Iterator[Solution]:
    """Yield every solution with every completion of its auxiliary variables, in lexicographic order."""
    if is_queens(instance) and instance.assignments > MAX_ASSIGNMENTS:
        return filter(instance.allows, permutations(range(instance.n)))
    return (
        assignment
        for assignment in iterate_assignments(instance.replace_unvalidated(helpers=0))
        if all(constraint.is_satisfied(assignment) for constraint in instance.constraints)
    )


def enumerate_by_brute_force(instance: Instance) -> dict[Solution, Solution]:
    """Map the counted values of each solution to its first completion."""
    solutions: dict[Solution, Solution] = {}
    for solution in iterate_solutions(instance):
        solutions.setdefault(solution[: instance.counted], solution)
    return solutions
