"""Remove the values that conflict with an assignment. `encoding.py` defines groups.

Each step returns False if it detects a failure. It may instead leave a domain empty, which the search detects when it
selects the next variable.
"""

from typing import NamedTuple

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.function_pointers import call_function, get_element_pointer
from ..engine.domains import COST, INFINITY, record_change
from ..engine.fixpoint import FIXPOINT
from ..presolve.bitsets import WORD_BITS
from .domains import get_value_index, has_literal, remove_literal, remove_value
from .encoding import TERM_COEFFICIENT, TERM_EXPRESSION, TERM_VARIABLE, UNASSIGNED_TERM, EncodedModel


class SearchBuffers(NamedTuple):
    """The mutable arrays of one search, apart from its states."""

    assigned: Array  # by variable: its value
    workspace: Array


@kernel
def prune_unsupported_values(model: EncodedModel, state: Array) -> bool:
    """Remove each value that has no support in some other variable. Return whether any was removed.

    Forward checking looks only one assignment ahead, so this runs before it, to propagate bounds along chains.
    """
    removed = False
    for variable in range(len(model.first_word) - 1 if len(model.conflict_masks) else 0):
        for index in range(model.first_value[variable + 1] - model.first_value[variable]):
            literal = model.first_word[variable] * WORD_BITS + index
            if has_literal(state, literal) and not _is_supported(model, state, variable, literal):
                remove_literal(state, literal)
                removed = True
    return removed


@inline_kernel
def _is_supported(model: EncodedModel, state: Array, variable: int, literal: int) -> bool:
    value_index = get_value_index(model, variable, literal)
    for other in range(len(model.first_word) - 1):
        supports = 0
        for word in range(model.first_word[other], model.first_word[other + 1]):
            supports |= state[word] & ~model.conflict_masks[value_index, word]
        if supports == 0 and other != variable:
            return False
    return True


@noinline_kernel
def update_groups(model: EncodedModel, state: Array, variable: int, value: int) -> bool:
    """Add `variable` = `value` to its expressions.

    Invariant: an expression with one unassigned term cannot equal a used value of its group.
    """
    starts, terms = model.terms_of_variable
    for index in range(starts[variable], starts[variable + 1]):
        term = terms[index]
        expression = model.terms[term, TERM_EXPRESSION]
        group = model.expression_group[expression]
        first, used_count = model.first_member[group], state[model.used_value_counts + group]
        state[model.sums + expression] += model.terms[term, TERM_COEFFICIENT] * value
        state[model.unassigned_terms + expression] -= UNASSIGNED_TERM + term
        unassigned_count = state[model.unassigned_terms + expression] // UNASSIGNED_TERM
        if unassigned_count == 1:
            _exclude_used_values(model, state, expression, first, first + used_count)
        elif unassigned_count == 0:
            result = state[model.sums + expression]
            has_conflict = False
            for other in range(first, first + used_count):
                has_conflict |= model.used_values[other] == result
            if has_conflict:
                return False
            model.used_values[first + used_count] = result
            state[model.used_value_counts + group] += 1
            for member in range(first, model.first_member[group + 1]):
                if state[model.unassigned_terms + member] // UNASSIGNED_TERM == 1:
                    _exclude_used_values(model, state, member, first + used_count, first + used_count + 1)
    return True


@inline_kernel
def _exclude_used_values(model: EncodedModel, state: Array, expression: int, start: int, stop: int) -> None:
    """Prune the one unassigned term of `expression`, so that it differs from used_values[start:stop]."""
    term = state[model.unassigned_terms + expression] - UNASSIGNED_TERM
    variable, coefficient = model.terms[term, TERM_VARIABLE], model.terms[term, TERM_COEFFICIENT]
    for index in range(start, stop):
        difference = model.used_values[index] - state[model.sums + expression]
        if abs(coefficient) == 1:
            remove_value(model, state, variable, difference * coefficient)
        elif difference % coefficient == 0:
            remove_value(model, state, variable, difference // coefficient)


@noinline_kernel
def run_propagators(model: EncodedModel, state: Array, buffers: SearchBuffers) -> bool:
    """Record the removals since the last fixpoint of `state`, and propagate them. Return False on failure."""
    if not model.fixpoint_address:
        return True
    state_pointer, workspace = get_element_pointer(state, 0), get_element_pointer(buffers.workspace, 0)
    for word in range(model.sums):
        removed = state_pointer[model.propagated_domains + word] & ~state_pointer[word]
        if removed:
            record_change(workspace, word, removed)
    outcome = call_function(
        model.fixpoint_address, get_element_pointer(model.constants, 0), INFINITY, state_pointer, workspace
    )
    for word in range(model.sums):
        state_pointer[model.propagated_domains + word] = state_pointer[word]
    workspace[COST] += 10 + 2 * model.sums
    return outcome == FIXPOINT
