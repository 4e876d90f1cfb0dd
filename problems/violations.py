"""Find the constraints that values of the counted variables violate, also through auxiliary variables."""

from collections.abc import Sequence

from .instance import Instance
from .lowering.functional_dependencies import build_equation, find_partial_definitions
from .nodes import Constraint
from .nodes.expression import Undefined


def find_violations(instance: Instance, leading_values: Sequence[int]) -> list[Constraint]:
    """Return the constraints that `leading_values` violates, after equations have given the other variables' values.

    An equation with no solution in the domain of its variable is violated. A constraint on a variable that has no
    value is skipped, so an assignment that has no completion may still violate none.
    """
    domains = instance.domains
    if len(leading_values) == len(domains):
        return instance.find_violated_constraints(leading_values)
    values = [*leading_values, *(domain[0] if domain else 0 for domain in domains[len(leading_values) :])]
    unknown = {
        variable for variable in range(len(leading_values), len(domains)) if len(domains[variable]) != 1
    }
    unsolvable_ids = set()
    for variable, constraint in find_partial_definitions(instance):
        if unknown.intersection(constraint.scope) != {variable}:
            continue
        _, coefficient, expression = build_equation(variable, constraint)
        try:
            step, remainder = divmod(expression.compute_value(values), coefficient)
        except Undefined:
            unsolvable_ids.add(id(constraint))
            continue
        if remainder or values[variable] - step not in domains[variable]:
            unsolvable_ids.add(id(constraint))
        else:
            values[variable] -= step
            unknown.remove(variable)
    return [
        constraint
        for constraint in instance.constraints
        if id(constraint) in unsolvable_ids
        or (unknown.isdisjoint(constraint.scope) and not constraint.is_satisfied(values))
    ]


def load_unsimplified_model(instance: Instance) -> Instance | None:
    """Return `instance` with no constraint folded into a domain or into another, which would hide a violation.

    The first call may read the model again. Return None if its format does not simplify.
    """
    unsimplified = instance.source_map and instance.source_map.unsimplified_instance
    return unsimplified if unsimplified and unsimplified.counted_names == instance.counted_names else None


def restore_refuted_model(instance: Instance) -> Instance:
    """Return `instance`, or its unsimplified reading if the reader refuted it, which drops arrays and domains."""
    if instance.source_map is None or not any(
        not constraint.scope and not constraint.is_satisfied(()) for constraint in instance.constraints
    ):
        return instance
    return instance.source_map.unsimplified_instance or instance
