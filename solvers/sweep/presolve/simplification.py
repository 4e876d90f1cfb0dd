"""Simplify a factor graph without changing its count.

The lowering gives every nested node an auxiliary variable. Most are eliminated here, so that constraints refer to
the model's variables and equivalent states have equal keys.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from operator import and_

import numpy as np

from ...runtime.context import yield_or_cancel
from ..constraints import (
    BinaryTable,
    Constraint,
    DisjointMasks,
    LinearConstraint,
    TableConstraint,
    build_table_constraint,
)
from ..factor_graph import FactorGraph
from .factors import multiply_factors

MAX_BINARY_TABLE_CELLS = 1 << 20
MAX_COMPARISON_CELLS = 1 << 12  # above this, one integer is a smaller state than a bit for each value
MAX_JOINED_CELLS = 1 << 17
MAX_COPIED_ROWS = 1 << 20


def simplify_graph(graph: FactorGraph, first_auxiliary: int) -> None:
    """Propagate, and eliminate variables from `first_auxiliary` on where possible. May raise UnsatisfiableError."""
    propagate_to_fixpoint(graph)
    for auxiliary_variable in [
        variable for variable in reversed(graph.domain_sizes) if variable >= first_auxiliary
    ]:
        yield_or_cancel()
        _eliminate_auxiliary(graph, auxiliary_variable)
    propagate_to_fixpoint(graph)


def propagate_to_fixpoint(graph: FactorGraph) -> None:
    """Propagate until no constraint changes. May raise UnsatisfiableError.

    Afterwards each constraint has at least two variables, and no two binary tables have the same scope.
    """
    while graph.dirty_constraints:
        _revise_dirty_constraints(graph)
        _merge_linear_constraints(graph)


def _revise_dirty_constraints(graph: FactorGraph) -> None:
    """Revise the dirty constraints. Long ones are deferred, as each change to a short one would dirty them again."""
    deferred: dict[Constraint, None] = {}
    while graph.dirty_constraints or deferred:
        is_deferred_pass = not graph.dirty_constraints
        stack = list(reversed(graph.dirty_constraints or deferred))
        while stack:
            constraint = stack.pop()  # popped, so that a replaced constraint is freed at once
            yield_or_cancel()
            graph.dirty_constraints.pop(constraint, None)
            deferred.pop(constraint, None)
            if len(constraint.scope) > 3 and not is_deferred_pass:
                deferred[constraint] = None
            elif constraint in graph.constraints:
                _revise_constraint(graph, constraint)


def _revise_constraint(graph: FactorGraph, constraint: Constraint) -> None:
    previous_scope = list(constraint.scope)
    for variable, values in constraint.propagate(graph.domain_sizes):
        graph.restrict_domain(variable, values)
    if len(constraint.scope) < len(previous_scope):
        for variable in set(previous_scope).difference(constraint.scope):
            del graph.incident_constraints[variable][constraint]
    if constraint in graph.dirty_constraints:
        return
    scope = list(constraint.scope)
    if len(scope) < 2:
        graph.remove_constraint(constraint)
        for variable in scope:
            graph.restrict_domain(variable, np.flatnonzero(constraint.to_dense(graph.domain_sizes)).tolist())
    elif isinstance(constraint, BinaryTable):
        if not _try_merge_binary_table(graph, constraint):
            _substitute_dependent_variable(graph, constraint)
    elif len(scope) == 2 and (table := _to_binary_table(graph, constraint)) is not None:
        graph.remove_constraint(constraint)
        graph.add_constraint(table)


def _to_binary_table(graph: FactorGraph, constraint: Constraint) -> Constraint | None:
    first, second = scope = list(constraint.scope)
    cell_count = graph.count_assignments(scope)
    if isinstance(constraint, LinearConstraint) and cell_count <= MAX_COMPARISON_CELLS:
        rows = _build_comparison_rows(
            *constraint.contributions.values(),
            constraint.lower_bound,
            constraint.upper_bound,
            constraint.is_disequality,
        )
        return BinaryTable(first, second, rows, graph.domain_sizes[second])
    is_inequality = isinstance(constraint, LinearConstraint) and (
        constraint.is_disequality or constraint.lower_bound < constraint.upper_bound
    )
    if is_inequality or cell_count > (
        MAX_COMPARISON_CELLS if isinstance(constraint, DisjointMasks) else MAX_BINARY_TABLE_CELLS
    ):
        return None
    return build_table_constraint(scope, constraint.to_dense(graph.domain_sizes))


@lru_cache(maxsize=1024)
def _build_comparison_rows(
    first_terms: tuple[int, ...], second_terms: tuple[int, ...], low: int, high: int, is_disequality: bool
) -> tuple[int, ...]:
    return tuple(
        sum(((low <= a + b <= high) != is_disequality) << index for index, b in enumerate(second_terms))
        for a in first_terms
    )


def _try_merge_binary_table(graph: FactorGraph, table: BinaryTable) -> bool:
    """Merge `table` into another binary table on the same variables. Return whether there is one."""
    first, second = table.variables
    for other in graph.incident_constraints[first].keys() & graph.incident_constraints[second].keys():
        if other is not table and isinstance(other, BinaryTable):
            graph.remove_constraint(table)
            other.rows = tuple(map(and_, other.rows, table.get_rows(other.variables[0])))
            graph.dirty_constraints[other] = None
            return True
    return False


def _substitute_dependent_variable(graph: FactorGraph, table: BinaryTable) -> None:
    """Eliminate one variable of `table` if it is a function of the other."""
    if sum(map(int.bit_count, table.rows)) > max(len(table.rows), table.width):
        return
    for new_variable in sorted(
        table.variables, key=lambda variable: -len(graph.incident_constraints[variable])
    ):
        old_variable, rows = table.get_other_variable(new_variable), table.get_rows(new_variable)
        is_function = all(row.bit_count() == 1 for row in rows)
        row_count = sum(
            len(constraint.rows)
            for constraint in graph.incident_constraints[old_variable]
            if isinstance(constraint, TableConstraint)
        )
        is_small = (
            row_count * (graph.domain_sizes[new_variable] - graph.domain_sizes[old_variable])
            <= MAX_COPIED_ROWS
        )
        if (
            is_function
            and is_small
            and (old_variable in graph.hidden_variables or new_variable not in graph.hidden_variables)
        ):
            graph.remove_constraint(table)
            graph.substitute_variable(old_variable, new_variable, [row.bit_length() - 1 for row in rows])
            return


def _eliminate_auxiliary(graph: FactorGraph, auxiliary_variable: int) -> None:
    """Replace the constraints of `auxiliary_variable` by one table, if that is small and preserves the count."""
    constraints = list(graph.incident_constraints[auxiliary_variable])
    neighbours = _find_neighbours(graph, auxiliary_variable, MAX_JOINED_CELLS)
    is_hidden = auxiliary_variable in graph.hidden_variables
    if not neighbours or not (
        is_hidden or len(neighbours) <= max(len(constraint.scope) for constraint in constraints)
    ):
        return
    factors = [
        (list(constraint.scope), constraint.to_dense(graph.domain_sizes)) for constraint in constraints
    ]
    extension_counts = multiply_factors(factors, [auxiliary_variable, *neighbours]).sum(axis=0)
    if not is_hidden and (extension_counts.max() > 1 or graph.hidden_variables.intersection(neighbours)):
        return
    for constraint in constraints:
        graph.remove_constraint(constraint)
    graph.remove_variable(auxiliary_variable)
    graph.add_constraint(build_table_constraint(neighbours, extension_counts > 0))


def _find_neighbours(graph: FactorGraph, variable: int, max_cells: int) -> list[int] | None:
    """Return the neighbours of `variable`, or None if a table on it and them would exceed `max_cells`."""
    scope, cell_count = {variable: None}, graph.domain_sizes[variable]
    for constraint in graph.incident_constraints[variable]:
        for other in constraint.scope:
            if other not in scope:
                scope[other], cell_count = None, cell_count * graph.domain_sizes[other]
                if cell_count > max_cells or len(scope) > max_cells.bit_length():
                    return None
    return list(scope)[1:]


def _merge_linear_constraints(graph: FactorGraph) -> None:
    """Merge the bounds on one sum, so that they share a register. A single lower bound becomes an upper bound."""
    constraints_by_scope = defaultdict(list)
    for constraint in graph.constraints:
        if isinstance(constraint, LinearConstraint) and not constraint.is_disequality:
            if constraint.upper_bound == constraint.max_sum:
                constraint.reflect_terms()
            constraints_by_scope[frozenset(constraint.scope)].append(constraint)
    for constraints in constraints_by_scope.values():
        for first, second in pairwise(constraints):
            if second.try_align_terms(first):
                second.lower_bound = max(first.lower_bound, second.lower_bound)
                second.upper_bound = min(first.upper_bound, second.upper_bound)
                graph.remove_constraint(first)
                graph.dirty_constraints[second] = None
