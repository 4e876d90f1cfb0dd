"""Find the auxiliary variables that depend functionally on the counted ones, and so need no projection."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..instance import Instance
from ..nodes import Compare, Constraint, Define, Expression, Linear, Sum
from ..nodes.expression import to_expression


class Equation(NamedTuple):
    """`expression == 0`, where `variable` occurs only in a linear term with `coefficient`."""

    variable: int
    coefficient: int
    expression: Expression


def are_auxiliaries_determined(instance: Instance) -> bool:
    """Return whether equations determine every auxiliary variable. The test is sound but incomplete."""
    return find_complete_definitions(instance) is not None


def find_complete_definitions(instance: Instance) -> list[tuple[int, Constraint]] | None:
    """Return the result of `find_partial_definitions` if it covers every unfixed auxiliary variable, or else None."""
    definitions = find_partial_definitions(instance)
    return definitions if len(definitions) == len(_find_unfixed_auxiliaries(instance)) else None


def find_partial_definitions(instance: Instance) -> list[tuple[int, Constraint]]:
    """Return (auxiliary variable, equation) pairs. Each equation uses only counted and previously defined variables."""
    definitions = []
    for variable, equation in iterate_auxiliary_variables(instance):
        if equation is None:
            break
        definitions.append((variable, equation))
    return definitions


def iterate_auxiliary_variables(instance: Instance) -> Iterator[tuple[int, Constraint | None]]:
    """Yield each unfixed auxiliary variable with an equation that uses only counted and earlier variables.

    Where no variable has one, yield a free variable with None.
    """
    undefined = _find_unfixed_auxiliaries(instance)
    if not undefined:
        return
    equations = [
        (constraint, solvable, undefined.intersection(constraint.scope))
        for constraint in reversed(instance.constraints)
        if (solvable := _find_solvable_variables(constraint))
    ]
    by_variable = defaultdict(list)
    for equation in equations:
        for variable in equation[2]:
            by_variable[variable].append(equation)

    def rank_free_variable(variable: int) -> tuple[bool, bool, int, int]:
        """Rank last the result of a function, and before it a variable that a linear equation may define."""
        results = [solvable for _, solvable, _ in by_variable[variable] if variable in solvable]
        domain = instance.domains[variable]
        return {variable} in results, bool(results), domain[-1] - domain[0], variable

    free_candidates = None
    while undefined:
        if equations:
            constraint, solvable, unknown = equations.pop()
            if len(unknown) != 1 or not unknown <= solvable:
                continue
            variable = unknown.pop()
        else:
            free_candidates = free_candidates or iter(sorted(undefined, key=rank_free_variable))
            variable, constraint = next(filter(undefined.__contains__, free_candidates)), None
        yield variable, constraint
        undefined.remove(variable)
        for equation in by_variable[variable]:
            equation[2].discard(variable)
            equations.append(equation)


def build_equation(variable: int, constraint: Constraint) -> Equation:
    """Return the equation that `constraint` is for `variable`, a pair from `find_partial_definitions`."""
    if isinstance(constraint, Define):
        expression = to_expression(constraint.result - constraint.node)
    else:
        assert isinstance(constraint, Compare)
        expression = constraint.expression
    linear = expression.linear if isinstance(expression, Sum) else expression
    assert isinstance(linear, Linear)
    return Equation(variable, dict(linear.terms)[variable], expression)


def _find_unfixed_auxiliaries(instance: Instance) -> set[int]:
    return {v for v in range(instance.counted, len(instance.domains)) if len(instance.domains[v]) > 1}


def _find_solvable_variables(constraint: Constraint) -> set[int]:
    """Return the variables for which the equation `constraint` can be solved."""
    match constraint:
        case Compare(Linear() as linear, "=="):
            return set(linear.scope)
        case Compare(Sum(linear, _, parts), "=="):
            return set(linear.scope).difference(*(part.scope for part in parts))
        case Define(Linear() as result, node):
            return set(result.scope).difference(node.scope)
    return set()
