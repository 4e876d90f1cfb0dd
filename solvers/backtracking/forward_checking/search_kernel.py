"""Depth-first search with d-way branching on the smallest domain.

Invariants: order[: assigned_counts[depth]] are the assigned variables, and states[depth] is the state after their
assignment. The next variable in `order` is the branching variable, and its domain in that state holds only its
untried values.

The search branches on an auxiliary variable only when every counted variable is assigned. Only the first solution
below that node counts, so the search then backtracks to the last counted variable.
"""

from typing import NamedTuple

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.simd import popcount, to_signed, to_unsigned
from ..engine.domains import COST
from ..strategy.resumable_search import FINISHED, NOT_STARTED
from .assignment import INFEASIBLE, assign_fixed_variables, assign_literal
from .domains import find_first_literal, get_domain_size, remove_literal
from .encoding import EncodedModel
from .propagation import SearchBuffers, run_propagators

VARIABLE_BITS = 16
AUXILIARY_PENALTY = 1 << 60  # more than any priority
BATCH_ASSIGNMENT_THRESHOLD = (
    32  # with more unassigned variables, the fixed ones share one depth and one state
)


class SearchStack(NamedTuple):
    states: Array
    order: Array
    assigned_counts: Array
    counted: int
    tie_break: int  # permutes the variables with equal domain sizes


@kernel
def resume_search(
    model: EncodedModel,
    buffers: SearchBuffers,
    search_stack: SearchStack,
    depth: int,
    cost_limit: int,
    solution_buffer: Array,
    stops_at_decision: bool,
) -> tuple[int, int, bool]:
    return _run_search(model, buffers, search_stack, depth, cost_limit, solution_buffer, stops_at_decision)


@noinline_kernel
def _run_search(
    model: EncodedModel,
    buffers: SearchBuffers,
    search_stack: SearchStack,
    depth: int,
    cost_limit: int,
    solution_buffer: Array,
    stops_at_decision: bool,
) -> tuple[int, int, bool]:
    """Search until the cost exceeds `cost_limit`, or `solution_buffer` is full.

    Return the new depth, the number of new solutions, and whether the search paused at a decision.
    """
    states, order, assigned_counts = search_stack.states, search_stack.order, search_stack.assigned_counts
    if depth == NOT_STARTED:
        depth = 0
        is_feasible = run_propagators(model, states[0], buffers)
        domain_size = (
            _select_variable(model, search_stack, states[0], assigned_counts[0]) if is_feasible else 0
        )
        if domain_size == 0:
            return FINISHED, 0, False
        if domain_size > 1 and stops_at_decision:
            return depth, 0, True
    solution_count = 0
    while buffers.workspace[COST] <= cost_limit:
        assigned_count = assigned_counts[to_unsigned(depth)]
        parent = states[to_unsigned(depth)]
        state = states[to_unsigned(depth + 1)]
        variable = order[to_unsigned(assigned_count)]
        literal = find_first_literal(model, parent, variable)
        if literal < 0:
            depth -= 1
            if depth == FINISHED:
                break
            continue
        remove_literal(parent, literal)
        buffers.workspace[COST] += model.node_cost
        if not assign_literal(model, buffers, parent, state, variable, literal):
            continue
        assigned_count += 1
        if len(order) - assigned_count > BATCH_ASSIGNMENT_THRESHOLD:
            fixed_count = assign_fixed_variables(model, buffers, state, order[assigned_count:])
            if fixed_count == INFEASIBLE:
                continue
            assigned_count += fixed_count
        if assigned_count == len(order):
            solution_count += 1
            if len(solution_buffer):
                for column in range(solution_buffer.shape[1]):
                    solution_buffer[solution_count - 1, column] = buffers.assigned[column]
            while depth != FINISHED and order[assigned_counts[depth]] >= search_stack.counted:
                depth -= 1
            if depth == FINISHED or solution_count == len(solution_buffer):
                break
            continue
        domain_size = _select_variable(model, search_stack, state, assigned_count)
        if (
            assigned_count + 1 == len(order)
            and len(solution_buffer) == 0
            and model.needs_enumeration[order[assigned_count]] == 0
        ):
            solution_count += domain_size  # every value left for the last variable is a solution
        elif domain_size > 0:
            depth += 1
            assigned_counts[to_unsigned(depth)] = assigned_count
            if stops_at_decision and domain_size > 1:
                return depth, solution_count, True
    return depth, solution_count, False


@inline_kernel
def _select_variable(
    model: EncodedModel, search_stack: SearchStack, state: Array, assigned_count: int
) -> int:
    """Move the unassigned variable with the smallest domain to order[assigned_count]. Return its domain size."""
    order, best = search_stack.order, 1 << 62
    if search_stack.counted < len(order):
        best = _find_best_with_auxiliaries(model, search_stack, state, assigned_count)
    elif model.first_word[len(order)] == len(order):  # each domain is one word
        # Unsigned indices need no sign test.
        for index in range(to_unsigned(assigned_count), to_unsigned(len(order))):
            best = min(
                best,
                _compute_priority(
                    search_stack, popcount(state[to_unsigned(order[index])]), order[index], to_signed(index)
                ),
            )
    else:
        for index in range(assigned_count, len(order)):
            best = min(
                best,
                _compute_priority(
                    search_stack, get_domain_size(model, state, order[index]), order[index], index
                ),
            )
    index = best & (1 << VARIABLE_BITS) - 1
    order[to_unsigned(assigned_count)], order[index] = order[index], order[to_unsigned(assigned_count)]
    return best >> 2 * VARIABLE_BITS


@noinline_kernel
def _find_best_with_auxiliaries(
    model: EncodedModel, search_stack: SearchStack, state: Array, assigned_count: int
) -> int:
    order, best = search_stack.order, 1 << 62
    for index in range(assigned_count, len(order)):
        size = get_domain_size(model, state, order[index])
        best = min(
            best,
            _compute_priority(search_stack, size, order[index], index)
            + AUXILIARY_PENALTY * ((size > 1) & (order[index] >= search_stack.counted)),
        )
    return best & AUXILIARY_PENALTY - 1


@inline_kernel
def _compute_priority(search_stack: SearchStack, size: int, variable: int, index: int) -> int:
    return (size << VARIABLE_BITS | variable ^ search_stack.tie_break) << VARIABLE_BITS | index
