"""Sum out the subgraphs that are attached by at most one variable, like the branches of a tree.

A linear order of a tree is wide, because the state must hold the whole path to the root. Here each variable is
summed out of the product of its constraints, which leaves a table on its neighbours. A completely eliminated branch
leaves weights on one variable.
"""

import heapq
from collections import defaultdict
from math import fsum, inf, log2, prod

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import yield_or_cancel
from ..factor_graph import FactorGraph
from ..layers.dynamic_program import COST_PER_STEP
from .factors import Factor, multiply_factors
from .simplification import propagate_to_fixpoint

MAX_TABLE_CELLS = 1 << 21
COST_PER_CELL = 4


def try_eliminate_branches(graph: FactorGraph, max_cost: float) -> bool:
    """Eliminate the branches of `graph` if it has any and the cost is at most `max_cost`. Return whether it did.

    `graph` must have no hidden variable. May raise UnsatisfiableError.
    """
    plan = _plan_elimination(graph, min(MAX_TABLE_CELLS, int(max_cost) // COST_PER_CELL))
    cost = sum(
        COST_PER_STEP + COST_PER_CELL * graph.count_assignments([variable, *neighbours])
        for variable, neighbours in plan.items()
    )
    if not plan or cost > max_cost:
        return False
    tables: defaultdict[int, list[Factor]] = defaultdict(list)
    positions = {variable: position for position, variable in enumerate(plan)}
    for variable, neighbours in plan.items():
        yield_or_cancel()
        factors = tables.pop(variable, []) + _extract_factors(graph, variable)
        sums = _sum_out_variable(factors, variable, neighbours)
        graph.remove_variable(variable)
        if neighbours:
            tables[_select_bucket(neighbours, positions)].append((neighbours, sums))
        else:
            graph.factor *= int(sums)
    for variable, factors in tables.items():
        for _, sums in factors:
            graph.multiply_weights(variable, sums.tolist())
        graph.restrict_domain(
            variable, [value for value, weight in enumerate(graph.weights[variable]) if weight]
        )
    propagate_to_fixpoint(graph)
    return True


def _plan_elimination(graph: FactorGraph, max_cells: int) -> dict[int, list[int]]:
    """Return the variables to sum out, smallest table first, each with its neighbours at that time."""
    adjacency = defaultdict(set)
    domain_bits = {variable: log2(size) for variable, size in graph.domain_sizes.items()}
    blocked_variables, max_bits = set(), log2(max(max_cells, 1))
    for constraint in graph.constraints:
        if sum(map(domain_bits.__getitem__, constraint.scope)) > max_bits:
            blocked_variables.update(constraint.scope)
        else:
            for variable in constraint.scope:
                adjacency[variable].update(constraint.scope)

    def get_queue_entry(variable: int) -> tuple[float, int]:
        is_intractable = variable in blocked_variables or len(adjacency[variable]) > max_bits
        return inf if is_intractable else fsum(map(domain_bits.__getitem__, adjacency[variable])), variable

    plan, queue = {}, sorted(map(get_queue_entry, adjacency))
    while queue and (entry := heapq.heappop(queue))[0] <= max_bits:
        if (variable := entry[1]) not in plan and entry == get_queue_entry(variable):
            neighbours = plan[variable] = sorted(adjacency[variable] - {variable})
            for other in neighbours:
                adjacency[other].update(neighbours)
                adjacency[other].remove(variable)
                heapq.heappush(queue, get_queue_entry(other))
    return _select_complete_branches(plan)


def _select_complete_branches(plan: dict[int, list[int]]) -> dict[int, list[int]]:
    """Return the part of `plan` whose tables all end up in a table on at most one variable."""
    positions, selected = {variable: position for position, variable in enumerate(plan)}, set()
    for variable, neighbours in reversed(plan.items()):
        if len(neighbours) < 2 or _select_bucket(neighbours, positions) in selected:
            selected.add(variable)
    return {variable: neighbours for variable, neighbours in plan.items() if variable in selected}


def _select_bucket(neighbours: list[int], positions: dict[int, int]) -> int:
    """Return the first of `neighbours` to be summed out, which receives the table on them."""
    return min(neighbours, key=lambda other: positions.get(other, len(positions)))


def _extract_factors(graph: FactorGraph, variable: int) -> list[Factor]:
    """Return the weights and the constraints of `variable` as factors. Remove those constraints from `graph`."""
    factors: list[Factor] = [([variable], np.array(graph.get_weights(variable), object))]
    for constraint in list(graph.incident_constraints[variable]):
        factors.append((list(constraint.scope), constraint.to_dense(graph.domain_sizes)))
        graph.remove_constraint(constraint)
    return factors


def _sum_out_variable(factors: list[Factor], variable: int, neighbours: list[int]) -> Array:
    """Sum `variable` out of the product of `factors`, in machine integers where they cannot overflow.

    The weights on `variable` alone are applied last, and once.
    """
    weights = multiply_factors(
        [(scope, values.astype(object)) for scope, values in factors if len(scope) == 1], [variable]
    )
    remaining_factors = [
        ([variable], np.ones(len(weights), bool)),
        *(factor for factor in factors if len(factor[0]) > 1),
    ]
    bound = prod(max(int(values.max()), 1) for _, values in remaining_factors)
    product = multiply_factors(
        [(scope, values.astype(_select_dtype(bound))) for scope, values in remaining_factors],
        [*neighbours, variable],
    )
    dtype = _select_dtype(bound * max(sum(weights), 1))
    return np.asarray(product.astype(dtype) @ weights.astype(dtype), dtype)


def _select_dtype(bound: int) -> type:
    return np.int64 if bound < 2**63 else object
