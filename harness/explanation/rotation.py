"""Model rotation: from a solution of all groups but one, derive such solutions for other groups without a solver."""

from collections.abc import Callable, Iterator

from ...problems import Compare, Linear, Sum
from ...problems.nodes.expression import Undefined, walk_nodes
from .relaxable_model import RelaxableModel
from .tracked_assignment import TrackedAssignment

MAX_COST_PER_GROUP = 5_000  # in evaluated variable occurrences: about the time of one short solver call
MAX_ENUMERATED_DOMAIN = 16


def rotate_assignment(
    model: RelaxableModel, assignment: TrackedAssignment, try_mark_necessary: Callable[[], bool]
) -> None:
    """Change one variable of `assignment` at a time, and continue from each result that `try_mark_necessary` accepts.

    The search is depth-first, and leaves `assignment` as it was.
    """
    stack = [_iterate_neighbours(model, assignment)]
    while stack:
        if next(stack[-1], False) is False:
            stack.pop()
        elif try_mark_necessary():
            stack.append(_iterate_neighbours(model, assignment))


def _iterate_neighbours(model: RelaxableModel, assignment: TrackedAssignment) -> Iterator[None]:
    """Yield with `assignment` changed in one variable that its violated constraints depend on."""
    remaining_cost = MAX_COST_PER_GROUP
    for variable, value in _iterate_moves(model, assignment):
        previous_cost = assignment.cost
        change = assignment.update_values({variable: value})
        remaining_cost -= assignment.cost - previous_cost
        yield
        assignment.undo_change(change)
        if remaining_cost < 0:
            return


def _iterate_moves(model: RelaxableModel, assignment: TrackedAssignment) -> Iterator[tuple[int, int]]:
    """Yield the other values of a small domain. Of a large one, yield those at which a comparison changes."""
    domains, values, index = model.instance.domains, assignment.values, min(assignment.violations)
    variables = model.collect_variables([index])
    large_variables = set()
    for variable in sorted(variables.difference(model.definitions)):
        if len(domains[variable]) > MAX_ENUMERATED_DOMAIN:
            large_variables.add(variable)
        else:
            yield from ((variable, value) for value in domains[variable] if value != values[variable])
    if not large_variables:
        return
    indices = [
        index,
        *(model.definitions[variable] for variable in variables if variable in model.definitions),
    ]
    for node in (node for index in indices for node in walk_nodes(model.instance.constraints[index])):
        if isinstance(node, Compare):
            for variable, value in _list_boundary_moves(node, values):
                if variable in large_variables and value != values[variable] and value in domains[variable]:
                    yield variable, value


def _list_boundary_moves(comparison: Compare, values: list[int]) -> list[tuple[int, int]]:
    """Return, for each variable in a linear term of `comparison`, the two values around its root."""
    expression = comparison.expression
    linear = expression.linear if isinstance(expression, Sum) else expression
    if not isinstance(linear, Linear):
        return []
    try:
        residual = expression.compute_value(values)
    except Undefined:
        return []
    return [
        (variable, values[variable] - (residual - offset) // coefficient)
        for variable, coefficient in linear.terms
        for offset in (0, 1)
    ]
