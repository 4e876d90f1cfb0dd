"""Detect the 0 that MiniZinc adds to the domain of an optional variable, as the placeholder of `<>`."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ..instance import Instance
from ..nodes import Constraint

PLACEHOLDER = 0


def is_placeholder_excluded(instance: Instance, variables: Collection[int]) -> bool:
    """Return whether the constraints on two variables show that none of `variables` can be PLACEHOLDER."""
    constraints_by_variable = defaultdict(list)
    for constraint in instance.constraints:
        if len(scope := constraint.scope) == 2:
            constraints_by_variable[scope[0]].append((scope[1], constraint))
            constraints_by_variable[scope[1]].append((scope[0], constraint))
    return all(
        PLACEHOLDER not in instance.domains[variable]
        or _has_conflict(instance, variable, constraints_by_variable)
        for variable in variables
    )


def _has_conflict(
    instance: Instance, variable: int, constraints_by_variable: dict[int, list[tuple[int, Constraint]]]
) -> bool:
    """Fix each neighbour whose value follows from `variable` == PLACEHOLDER. Return whether a constraint then fails."""
    assignment: Any = {variable: PLACEHOLDER}
    for neighbour, constraint in constraints_by_variable[variable]:
        if len(domain := instance.domains[neighbour]) <= len(instance.domains[variable]):
            values = [value for value in domain if constraint.is_satisfied(assignment | {neighbour: value})]
            if len(values) == 1:
                assignment[neighbour] = values[0]
    return any(
        neighbour in assignment and not constraint.is_satisfied(assignment)
        for fixed_variable in assignment
        for neighbour, constraint in constraints_by_variable[fixed_variable]
    )
