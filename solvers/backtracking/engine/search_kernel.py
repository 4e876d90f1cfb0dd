"""Depth-first search with binary branching: a variable takes its minimum, or else one of its other values.

Invariant: states[depth] is the current node, and the states before it are its ancestors. frames[depth - 1] records
the values that the parent gave its child. Backtracking removes those from the parent, which may then select another
variable. The variables in order[: state[fixed_count_slot]] are fixed.

The search branches on an auxiliary variable only when every counted variable is fixed. Only the first solution below
that node counts, so the search then backtracks to the last counted variable.
"""

from typing import NamedTuple

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.function_pointers import Pointer, call_function, get_element_pointer
from ...jit.simd import LANES_64, find_lowest_bit, load_vector, store_vector, to_unsigned
from ..strategy.resumable_search import FINISHED, NOT_STARTED
from .domains import (
    BASE,
    BOUNDS,
    CHANGE_COUNT,
    COST,
    FIRST_RECORD,
    FIRST_WORD,
    INFINITY,
    NO_BOUNDS,
    RECENT_LENGTH,
    RECENT_VARIABLES,
    RECORD_SIZE,
    WORD_COUNT,
    build_mask_from,
    count_bits,
    intersect_word,
    raise_bound,
)
from .fixpoint import FIXPOINT, INTERRUPTED

VARIABLE, CHILD_MAX, FRAME_SIZE = range(3)
RESTRICTED_VARIABLE, RESTRICTED_MIN, RESTRICTED_MAX, RESTRICTION_SIZE = range(4)
MAX_UNSPLIT_VALUES = 200  # a larger domain is bisected
NO_VARIABLE = -1
COST_PER_NODE, SLOTS_PER_COST_UNIT = 40, 6


class SearchSettings(NamedTuple):
    fixpoint_address: int
    fixed_count_slot: int
    counted: int
    uses_input_order: bool  # otherwise maximise weight / domain size
    uses_failure_weights: bool  # the variables that changed last before a failure gain weight


@kernel
def resume_search(
    settings: SearchSettings,
    constants: Array,
    workspace: Array,
    states: Array,
    frames: Array,
    order: Array,
    weights: Array,
    restrictions: Array,
    depth: int,
    cost_limit: int,
    solution_buffer: Array,
    stops_at_decision: bool,
) -> tuple[int, int, bool]:
    """Search until the cost exceeds `cost_limit`, or `solution_buffer` or `states` is full.

    Return the new depth, the number of new solutions, and whether the search paused at a decision.
    """
    constants_pointer = get_element_pointer(constants, 0)
    workspace_pointer = get_element_pointer(workspace, 0)
    state_size, solution_count = states.shape[1], 0
    depth = 0 if depth == NOT_STARTED else depth
    for index in range(len(restrictions)):
        if not _restrict_domain(
            constants_pointer,
            get_element_pointer(states, 0),
            workspace_pointer,
            restrictions[index, RESTRICTED_VARIABLE],
            restrictions[index, RESTRICTED_MIN],
            restrictions[index, RESTRICTED_MAX],
        ):
            return FINISHED, 0, False
    while workspace_pointer[COST] <= cost_limit and depth + 1 < len(states):
        state = get_element_pointer(states, depth * state_size)
        previous_change_count = workspace_pointer[CHANGE_COUNT]
        outcome = call_function(
            settings.fixpoint_address, constants_pointer, cost_limit, state, workspace_pointer
        )
        if outcome == INTERRUPTED:
            break
        variable = (
            _select_variable(settings, constants_pointer, state, workspace_pointer, order, weights)
            if outcome == FIXPOINT
            else NO_VARIABLE
        )
        if outcome != FIXPOINT:
            _bump_weights(settings, workspace_pointer, weights, previous_change_count)
        elif variable != NO_VARIABLE:
            child_max = frames[depth, CHILD_MAX] = _compute_child_max(constants_pointer, state, variable)
            frames[depth, VARIABLE] = variable
            if stops_at_decision:
                return depth, solution_count, True
            copy_state(states, depth, state_size)
            depth, workspace_pointer[COST] = (
                depth + 1,
                workspace_pointer[COST] + COST_PER_NODE + state_size // SLOTS_PER_COST_UNIT,
            )
            _restrict_domain(
                constants_pointer,
                get_element_pointer(states, depth * state_size),
                workspace_pointer,
                variable,
                -INFINITY,
                child_max,
            )
            continue
        else:
            for column in range(solution_buffer.shape[1]):
                solution_buffer[solution_count, column] = _get_variable_min(constants_pointer, state, column)
            solution_count += 1
            while depth and frames[depth - 1, VARIABLE] >= settings.counted:
                depth -= 1
        depth -= 1
        if depth == FINISHED:
            break
        variable, child_max = frames[depth, VARIABLE], frames[depth, CHILD_MAX]
        _restrict_domain(
            constants_pointer,
            get_element_pointer(states, depth * state_size),
            workspace_pointer,
            variable,
            child_max + 1,
            INFINITY,
        )
        if 0 < len(solution_buffer) == solution_count:
            break
    return depth, solution_count, False


@inline_kernel
def copy_state(states: Array, depth: int, size: int) -> None:
    """Copy the state at `depth`, of `size` slots, to the next depth."""
    for index in range(depth * size, (depth + 1) * size, LANES_64):
        store_vector(states, index + size, load_vector(states, index))


@inline_kernel
def _get_record_offset(variable: int) -> int:
    return FIRST_RECORD + RECORD_SIZE * variable


@inline_kernel
def _get_domain_size(constants: Pointer, state: Pointer, variable: int) -> int:
    record = _get_record_offset(variable)
    if constants[record + WORD_COUNT]:
        return count_bits(state, constants[record + FIRST_WORD], constants[record + WORD_COUNT])
    return 1 - state[constants[record + BOUNDS]] - state[constants[record + BOUNDS] + 1]


@inline_kernel
def _get_variable_min(constants: Pointer, state: Pointer, variable: int) -> int:
    record = _get_record_offset(variable)
    if constants[record + BOUNDS] != NO_BOUNDS:
        return state[constants[record + BOUNDS]]
    return constants[record + BASE] + find_lowest_bit(state[constants[record + FIRST_WORD]])


@inline_kernel
def _compute_child_max(constants: Pointer, state: Pointer, variable: int) -> int:
    minimum = _get_variable_min(constants, state, variable)
    if _get_domain_size(constants, state, variable) <= MAX_UNSPLIT_VALUES:
        return minimum
    return (minimum - state[constants[_get_record_offset(variable) + BOUNDS] + 1]) >> 1


@noinline_kernel
def _restrict_domain(
    constants: Pointer, state: Pointer, workspace: Pointer, variable: int, lower: int, upper: int
) -> bool:
    record = _get_record_offset(variable)
    bounds = constants[record + BOUNDS]
    if bounds != NO_BOUNDS:
        return raise_bound(state, workspace, bounds, lower) and raise_bound(
            state, workspace, bounds + 1, -upper
        )
    mask = build_mask_from(lower - constants[record + BASE]) & ~build_mask_from(
        upper - constants[record + BASE] + 1
    )
    return intersect_word(state, workspace, constants[record + FIRST_WORD], mask)


@inline_kernel
def _select_variable(
    settings: SearchSettings,
    constants: Pointer,
    state: Pointer,
    workspace: Pointer,
    order: Array,
    weights: Array,
) -> int:
    """Return the variable to branch on, or NO_VARIABLE if all are fixed."""
    fixed_count_slot, variables, best = settings.fixed_count_slot, get_element_pointer(order, 0), NO_VARIABLE
    if settings.uses_input_order:
        while (
            state[fixed_count_slot] < settings.counted
            and _get_domain_size(constants, state, variables[state[fixed_count_slot]]) == 1
        ):
            state[fixed_count_slot] += 1
        if state[fixed_count_slot] < settings.counted:
            return variables[state[fixed_count_slot]]
    for stop in (settings.counted, len(order)):
        if best == NO_VARIABLE and state[fixed_count_slot] < stop:
            workspace[COST] += 2 * (stop - state[fixed_count_slot])
            best, state[fixed_count_slot] = _find_best_score(
                constants, state, variables, weights, state[fixed_count_slot], stop
            )
    return best


@inline_kernel
def _find_best_score(
    constants: Pointer, state: Pointer, order: Pointer, weights: Array, fixed_count: int, stop: int
) -> tuple[int, int]:
    """Move the fixed variables to the front of `order`. Return the best unfixed one and the new `fixed_count`."""
    best, best_score = NO_VARIABLE, -1.0
    for index in range(fixed_count, stop):
        variable = order[index]
        size = _get_domain_size(constants, state, variable)
        if size == 1:
            order[index], order[fixed_count] = order[fixed_count], variable
            fixed_count += 1
        elif weights[to_unsigned(variable)] / size > best_score:
            best, best_score = variable, weights[to_unsigned(variable)] / size
    return best, fixed_count


@inline_kernel
def _bump_weights(
    settings: SearchSettings, workspace: Pointer, weights: Array, previous_change_count: int
) -> None:
    if settings.uses_failure_weights:
        for index in range(
            max(previous_change_count, workspace[CHANGE_COUNT] - RECENT_LENGTH), workspace[CHANGE_COUNT]
        ):
            weights[workspace[RECENT_VARIABLES + (index & RECENT_LENGTH - 1)]] += 1
