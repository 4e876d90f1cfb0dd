"""Count a factor graph with hidden variables, which may extend one assignment of the others in many ways.

A first pass records the successor of each state for each value. A second pass follows *sets* of those states: all
that some values of the hidden variables reach, for one partial assignment of the counted variables. Equal sets
merge.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import get_budget, yield_or_cancel
from ..constraints import UnsatisfiableError
from ..factor_graph import FactorGraph
from ..presolve.simplification import propagate_to_fixpoint
from .expansion import LayerTooLargeError, expand_layer
from .layer import count_states, create_initial_layer
from .mdd import FALSE_NODE, deduplicate_rows, reduce_mdd
from .transition_program import StepSequence

MAX_CELLS_PER_CALL = 1 << 22  # of one NumPy call, which cannot be cancelled
BYTES_PER_CELL = 64


def count_projected(graph: FactorGraph, order: Sequence[int]) -> int:
    """Return the projected count of `graph`.

    A subproblem that is too large is split on a counted variable. Once all those are fixed, one solution suffices.
    """
    solution_count, subproblems = 0, [graph]
    while subproblems:
        subproblem = subproblems.pop()
        try:
            solution_count += _count_state_sets(subproblem, order)
        except LayerTooLargeError:
            if (
                split_variable := _find_unfixed_variable(
                    subproblem,
                    [variable for variable in order if variable not in subproblem.hidden_variables],
                )
            ) is None:
                solution_count += _is_satisfiable(subproblem, order)
            else:
                subproblems += _split_domain(subproblem, split_variable)
    return solution_count


def _is_satisfiable(graph: FactorGraph, order: Sequence[int]) -> bool:
    subproblems = [graph]
    while subproblems:
        subproblem = subproblems.pop()
        try:
            if _count_state_sets(subproblem, order):
                return True
        except LayerTooLargeError:
            variable = _find_unfixed_variable(subproblem, order)
            assert variable is not None
            subproblems += _split_domain(subproblem, variable)
    return False


def _find_unfixed_variable(graph: FactorGraph, order: Sequence[int]) -> int | None:
    return next((variable for variable in order if graph.domain_sizes.get(variable, 1) > 1), None)


def _split_domain(graph: FactorGraph, variable: int) -> Iterator[FactorGraph]:
    values = range(graph.domain_sizes[variable])
    for half_values in (values[len(values) // 2 :], values[: len(values) // 2]):
        with suppress(UnsatisfiableError):
            half = graph.copy()
            half.restrict_domain(variable, half_values)
            propagate_to_fixpoint(half)
            yield half


def _count_state_sets(graph: FactorGraph, order: Sequence[int]) -> int:
    order = [variable for variable in order if graph.domain_sizes.get(variable, 1) > 1]
    state_sets, counts = np.zeros((1, 1), np.int32), np.ones(1, object)
    for variable, arcs in zip(order, _build_solution_mdd(graph, order), strict=False):
        _check_cell_limit(len(arcs) * state_sets.size)
        reached = np.pad(arcs.astype(np.int32), [(0, 0), (0, 1)], constant_values=FALSE_NODE)[:, state_sets]
        if variable in graph.hidden_variables:
            reached = np.concatenate(reached, axis=1)
        else:
            reached, counts = np.concatenate(reached), np.tile(counts, len(arcs))
        state_sets, counts = _merge_state_sets(reached, counts)
    return sum(counts)


def _build_solution_mdd(graph: FactorGraph, order: Sequence[int]) -> list[Array]:
    """Return the MDD of the solutions over all variables. It is truncated if there is no solution."""
    steps, layer, layers, cell_count = StepSequence(graph, order), create_initial_layer(), [], 0
    for position, variable in enumerate(order):
        shape = graph.domain_sizes[variable], count_states(layer)
        _check_cell_limit(shape[0] * shape[1])
        if 16 * (cell_count := cell_count + shape[0] * shape[1]) > get_budget().memory / 2:
            raise LayerTooLargeError
        layers.append(np.full(shape, FALSE_NODE, np.int32))
        if not (layer := expand_layer(layer, steps[position], get_budget().memory / 4, layers[-1])):
            return [np.full((1, 1), FALSE_NODE)]
    return reduce_mdd(layers, np.zeros(1, np.int64)) if layers else []


def _merge_state_sets(state_sets: Array, counts: Array) -> tuple[Array, Array]:
    """Sort each set, left-padded with FALSE_NODE. Drop the empty sets, and add the counts of equal ones."""
    state_sets.sort(axis=1)
    state_sets[:, :-1][state_sets[:, :-1] == state_sets[:, 1:]] = FALSE_NODE
    state_sets.sort(axis=1)
    is_nonempty = state_sets[:, -1] != FALSE_NODE
    width = max(np.count_nonzero((state_sets != FALSE_NODE).any(axis=0)), 1)
    state_sets, set_indices = deduplicate_rows(state_sets[is_nonempty, -width:])
    sums = np.zeros(len(state_sets), object)
    np.add.at(sums, set_indices, counts[is_nonempty])
    return state_sets, sums


def _check_cell_limit(cell_count: int) -> None:
    yield_or_cancel()
    if cell_count > min(MAX_CELLS_PER_CALL, max(get_budget().memory / BYTES_PER_CELL, 64)):
        raise LayerTooLargeError
