"""Assign variables and propagate. Forward checking and the caching search share these steps."""

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from ...jit.simd import LANES_64, load_vector, store_vector, to_unsigned
from ..engine.domains import COST
from .domains import add_literal, find_first_literal, fix_variable, get_domain_size, get_value_index
from .encoding import EncodedModel
from .propagation import SearchBuffers, run_propagators, update_groups

INFEASIBLE = -1


@inline_kernel
def assign_literal(
    model: EncodedModel, buffers: SearchBuffers, parent: Array, state: Array, variable: int, literal: int
) -> bool:
    """Derive `state` from `parent` by assigning `literal` to `variable`. Return False on failure.

    Only propagators read the domain of an assigned variable, so without any it is not updated.
    """
    value_index = get_value_index(model, variable, literal)
    offset = _apply_conflict_mask(model, parent, state, value_index)
    while offset < len(state):
        store_vector(state, offset, load_vector(parent, offset))
        offset += LANES_64
    if not _record_assignment(model, buffers, state, variable, value_index):
        return False
    if not model.fixpoint_address:
        return True
    fix_variable(model, state, variable, literal)
    return run_propagators(model, state, buffers)


@noinline_kernel
def assign_fixed_variables(
    model: EncodedModel, buffers: SearchBuffers, state: Array, variables: Array
) -> int:
    """Assign in `state` each of `variables` that is or becomes fixed. Return their count, or INFEASIBLE.

    They move to the front of `variables`, and the others keep their order. The propagators must be at a fixpoint.
    """
    start, stop = 0, len(variables)
    while True:
        first_unfixed = stop
        for index in range(stop - 1, start - 1, -1):
            variable = variables[index]
            size = get_domain_size(model, state, variable)
            if size > 1:
                first_unfixed -= 1
                variables[index], variables[first_unfixed] = variables[first_unfixed], variable
            elif size == 0 or not _assign_only_value(model, buffers, state, variable):
                return INFEASIBLE
        buffers.workspace[COST] += 2 * (stop - start)
        if first_unfixed == start:
            return start
        if not run_propagators(model, state, buffers):
            return INFEASIBLE
        start = first_unfixed


@inline_kernel
def _assign_only_value(model: EncodedModel, buffers: SearchBuffers, state: Array, variable: int) -> bool:
    literal = find_first_literal(model, state, variable)
    value_index = get_value_index(model, variable, literal)
    buffers.workspace[COST] += 24 + _apply_conflict_mask(model, state, state, value_index) // 3
    is_feasible = _record_assignment(model, buffers, state, variable, value_index)
    add_literal(state, literal)  # an all-different's mask removes the literal itself
    return is_feasible


@inline_kernel
def _apply_conflict_mask(model: EncodedModel, parent: Array, state: Array, value_index: int) -> int:
    """Remove the literals that conflict with `value_index`. Return the number of words written."""
    word_count, offset = model.sums if len(model.conflict_masks) else 0, 0
    while offset < word_count:
        store_vector(
            state,
            offset,
            load_vector(parent, offset)
            & ~load_vector(model.conflict_masks, value_index * word_count + offset),
        )
        offset += LANES_64
    return word_count


@inline_kernel
def _record_assignment(
    model: EncodedModel, buffers: SearchBuffers, state: Array, variable: int, value_index: int
) -> bool:
    value = buffers.assigned[to_unsigned(variable)] = model.values[to_unsigned(value_index)]
    return not len(model.terms) or update_groups(model, state, variable, value)
