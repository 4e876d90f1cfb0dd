"""Projection onto the counted variables, for an engine that only enumerates complete solutions.

A subproblem is enumerated until its solutions mostly repeat counted assignments that were already yielded. It is then
bisected on a counted variable. Once all of those are fixed, one solution suffices, however many completions it has.
"""

from collections.abc import Iterator

from ..problems import Instance, Solution
from .solver import Enumerator

MAX_STORED_SOLUTIONS = 100_000
DUPLICATES_PER_SOLUTION = 8


def enumerate_projected(enumerator: Enumerator, instance: Instance, restart_cost: int) -> Iterator[Solution]:
    """Yield one solution for each counted assignment that has any.

    `restart_cost` is the time to start a search, in units of the time to enumerate one solution.
    """
    counted = instance.counted
    pending: list[tuple[Instance, set[Solution]]] = [(instance, set())]
    while pending:
        subproblem, visited = pending.pop()
        branch_variable = next(
            (variable for variable in range(counted) if len(subproblem.domains[variable]) > 1), None
        )
        if branch_variable is None and visited:
            continue
        yielded, duplicate_count = set(), 0
        for solution in map(tuple, enumerator(subproblem)):
            # A repeat of a complete solution is an error of the engine, so it is not filtered out.
            if solution[:counted] not in visited or solution in yielded:
                visited.add(solution[:counted])
                yielded.add(solution)
                yield solution
            else:
                duplicate_count += 1
            should_restart = duplicate_count > restart_cost + DUPLICATES_PER_SOLUTION * len(yielded)
            if branch_variable is None or should_restart or len(yielded) > MAX_STORED_SOLUTIONS:
                break
        else:
            continue
        if branch_variable is not None:
            domain = subproblem.domains[branch_variable]
            for values in (domain[len(domain) // 2 :], domain[: len(domain) // 2]):
                half_visited = {assignment for assignment in visited if assignment[branch_variable] in values}
                pending.append((subproblem.restrict_domains({branch_variable: values}), half_visited))
