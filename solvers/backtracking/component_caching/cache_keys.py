"""Classify residual constraints, and encode them in the cache key of a component.

A constraint is *entailed* if every completion satisfies it. It then stays entailed, and connects no variables.

Invariant: components with equal keys have the same solutions. A key lists the component's variables and their reduced
domains, which determine all conflict masks and all constraints with no assigned variable. It then lists every other
constraint that is not entailed, with the effect of its assigned variables:

- an inequality: its slack;
- any other propagator: their values;
- a group: their sum in each partially assigned expression, and the used values unless the domains imply them.

Keys are sequences of varints, with seven bits in each byte.
"""

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from ...jit.function_pointers import get_element_pointer
from ..engine.domains import INFINITY, STATE_OFFSET
from ..forward_checking.domains import find_first_literal, find_next_literal, get_domain_size, get_value_index
from ..forward_checking.encoding import UNASSIGNED_TERM, EncodedModel
from ..presolve.bitsets import WORD_BITS
from ..propagators.linear_le import can_fail, get_slack
from .constraint_graph import ARGUMENTS, IS_EXACT, IS_INEQUALITY, ConstraintGraph

ENTAILED, UNTOUCHED, TOUCHED = range(3)
RUN, GAP, DOMAIN, END = range(4)  # the tag in the lowest bits of each varint that describes variables
TAG_WIDTH = 2
HALF_WORD = 32
MAX_VARINT_BYTES = 10


def compute_max_key_bytes(model: EncodedModel, graph: ConstraintGraph) -> int:
    """Return an upper bound for the keys of all components of one state together."""
    variable_fields = 4 * len(model.first_word) + 2 * model.sums
    propagator_fields = 2 * len(graph.propagators) + len(graph.scopes.items)
    return MAX_VARINT_BYTES * (
        variable_fields + propagator_fields + len(model.first_member) + len(model.expression_group)
    )


@inline_kernel
def has_conflict(model: EncodedModel, state: Array, variable: int, other: int) -> bool:
    """Test whether a remaining value of `variable` conflicts with a remaining value of `other`."""
    literal = find_first_literal(model, state, variable)
    while literal >= 0:
        value_index = get_value_index(model, variable, literal)
        for word in range(model.first_word[other], model.first_word[other + 1]):
            if state[word] & model.conflict_masks[value_index, word]:
                return True
        literal = find_next_literal(model, state, variable, literal + 1)
    return False


@inline_kernel
def get_propagator_status(model: EncodedModel, graph: ConstraintGraph, state: Array, propagator: int) -> int:
    constants = get_element_pointer(model.constants, 0)
    offset = graph.propagators[propagator, ARGUMENTS]
    state_pointer = get_element_pointer(state, 0)
    if state_pointer[constants[offset + STATE_OFFSET]] > INFINITY // 2:
        return ENTAILED
    if graph.propagators[propagator, IS_INEQUALITY] and not can_fail(constants, offset, state_pointer):
        return ENTAILED
    start, stop, unfixed_count = graph.scopes.starts[propagator], graph.scopes.starts[propagator + 1], 0
    for index in range(start, stop):
        unfixed_count += get_domain_size(model, state, graph.scopes.items[index]) > 1
    if unfixed_count <= graph.propagators[propagator, IS_EXACT]:
        return ENTAILED
    return TOUCHED if unfixed_count < stop - start else UNTOUCHED


@inline_kernel
def get_group_status(model: EncodedModel, graph: ConstraintGraph, state: Array, group: int) -> int:
    first, stop = model.first_member[group], model.first_member[group + 1]
    unassigned_count = 0
    for expression in range(first, stop):
        unassigned_count += _count_unassigned_terms(model, state, expression)
    if unassigned_count <= 1:
        return ENTAILED
    return TOUCHED if unassigned_count < graph.first_term[stop] - graph.first_term[first] else UNTOUCHED


@inline_kernel
def write_variables(
    model: EncodedModel,
    graph: ConstraintGraph,
    state: Array,
    stack: Array,
    start: int,
    stop: int,
    key: Array,
    end: int,
) -> int:
    """Encode the variables in stack[start:stop] at key[end:], and return the new `end`."""
    expected_index = run = 0
    for index in range(start, stop):
        variable = stack[index]
        first = model.first_word[variable]
        gap = graph.order_index[variable] - expected_index
        has_shrunk = False
        for word in range(first, model.first_word[variable + 1]):
            has_shrunk |= state[word] != graph.initial_domains[word]
        if run and (gap or has_shrunk):
            end, run = _write_varint(key, end, run << TAG_WIDTH | RUN), 0
        if gap:
            end = _write_varint(key, end, gap << TAG_WIDTH | GAP)
        if has_shrunk:
            value_count = model.first_value[variable + 1] - model.first_value[variable]
            for half in range((value_count + HALF_WORD - 1) // HALF_WORD):
                bits = state[first + (half >> 1)] >> (half & 1) * HALF_WORD & (1 << HALF_WORD) - 1
                end = _write_varint(key, end, bits << TAG_WIDTH | DOMAIN)
        run += not has_shrunk
        expected_index += gap + 1
    return _write_varint(key, end, run << TAG_WIDTH | END)


@inline_kernel
def write_propagator(
    model: EncodedModel, graph: ConstraintGraph, state: Array, propagator: int, key: Array, end: int
) -> int:
    end = _write_varint(key, end, propagator + 1)
    if graph.propagators[propagator, IS_INEQUALITY]:
        slack = get_slack(
            get_element_pointer(model.constants, 0),
            graph.propagators[propagator, ARGUMENTS],
            get_element_pointer(state, 0),
        )
        return _write_varint(key, end, slack)
    for index in range(graph.scopes.starts[propagator], graph.scopes.starts[propagator + 1]):
        variable = graph.scopes.items[index]
        if get_domain_size(model, state, variable) == 1:
            end = _write_varint(
                key, end, find_first_literal(model, state, variable) - model.first_word[variable] * WORD_BITS
            )
    return end


@noinline_kernel
def write_group(
    model: EncodedModel,
    graph: ConstraintGraph,
    state: Array,
    group: int,
    sort_buffer: Array,
    key: Array,
    end: int,
) -> int:
    first, domains_imply_used_values = model.first_member[group], True
    end = _write_varint(key, end, len(graph.propagators) + group + 1)
    for expression in range(first, model.first_member[group + 1]):
        unassigned_count = _count_unassigned_terms(model, state, expression)
        domains_imply_used_values &= unassigned_count <= 1
        if 0 < unassigned_count < graph.first_term[expression + 1] - graph.first_term[expression]:
            end = _write_signed_varint(key, end, state[model.sums + expression])
    used_count = 0 if domains_imply_used_values else state[model.used_value_counts + group]
    for offset in range(used_count):
        value, index = model.used_values[first + offset], offset
        while index and sort_buffer[index - 1] > value:
            sort_buffer[index] = sort_buffer[index - 1]
            index -= 1
        sort_buffer[index] = value
    for offset in range(used_count):
        end = _write_signed_varint(key, end, sort_buffer[offset])
    return end


@inline_kernel
def _count_unassigned_terms(model: EncodedModel, state: Array, expression: int) -> int:
    return state[model.unassigned_terms + expression] // UNASSIGNED_TERM


@inline_kernel
def _write_signed_varint(key: Array, end: int, number: int) -> int:
    return _write_varint(key, end, number << 1 ^ number >> 63)


@inline_kernel
def _write_varint(key: Array, end: int, number: int) -> int:
    while number >= 128:
        key[end] = number & 127 | 128
        end, number = end + 1, number >> 7
    key[end] = number
    return end + 1
