"""Introduce a variable for a sum that is part of a longer sum, such as a prefix sum.

The state would otherwise hold both sums, and in reverse order they would record every value. With a variable for
the inner sum, the outer sum is short and equally narrow in both directions.
"""

from ..constraints import LinearConstraint
from ..factor_graph import FactorGraph
from .simplification import propagate_to_fixpoint

MAX_PARTIAL_SUM_VALUES = 1024


def extract_partial_sums(graph: FactorGraph) -> None:
    """Give each nested sum of `graph` a variable. May raise UnsatisfiableError."""
    linear_constraints = sorted(
        (constraint for constraint in graph.constraints if isinstance(constraint, LinearConstraint)),
        key=lambda constraint: -len(constraint.scope),
    )
    # Longest first, so that the enclosing sum of each is still unmodified.
    nested = [(inner, outer) for inner in linear_constraints if (outer := _find_enclosing_sum(graph, inner))]
    last_variable = max(graph.domain_sizes, default=0)
    for inner, outer in nested:
        if outer.try_align_terms(inner):
            last_variable += 1
            _define_partial_sum(graph, inner, outer, last_variable)
    propagate_to_fixpoint(graph)


def _find_enclosing_sum(graph: FactorGraph, inner: LinearConstraint) -> LinearConstraint | None:
    """Return the shortest linear constraint of whose variables `inner` has more than half, but not all."""
    if inner.is_disequality or inner.upper_bound - inner.lower_bound >= MAX_PARTIAL_SUM_VALUES:
        return None
    size = len(inner.scope)
    constraints = min(map(graph.incident_constraints.__getitem__, inner.scope), key=len)
    candidates = [
        constraint
        for constraint in constraints
        if isinstance(constraint, LinearConstraint) and size < len(constraint.scope) < 2 * size
    ]
    candidates.sort(key=lambda constraint: len(constraint.scope))
    return next(
        (outer for outer in candidates if inner.contributions.keys() <= outer.contributions.keys()), None
    )


def _define_partial_sum(
    graph: FactorGraph, inner: LinearConstraint, outer: LinearConstraint, sum_variable: int
) -> None:
    sums = tuple(range(inner.lower_bound, inner.upper_bound + 1))
    graph.declare_variable(sum_variable, sums)
    if not graph.hidden_variables.isdisjoint(inner.scope):
        graph.hidden_variables.add(sum_variable)
    graph.remove_constraint(inner)
    graph.remove_constraint(outer)
    outer.contributions = {
        variable: contributions
        for variable, contributions in outer.contributions.items()
        if variable not in inner.contributions
    } | {sum_variable: sums}
    inner.contributions[sum_variable] = tuple([inner.upper_bound - value for value in sums])
    inner.lower_bound = inner.upper_bound
    graph.add_constraint(inner)
    graph.add_constraint(outer)
