"""Read and shrink the bitset domains at the start of a state."""

from ...jit.decorators import Array, inline_kernel
from ...jit.simd import find_lowest_bit, popcount, to_unsigned
from ..presolve.bitsets import WORD_BITS, WORD_SHIFT
from .encoding import EncodedModel


@inline_kernel
def has_literal(state: Array, literal: int) -> bool:
    return state[to_unsigned(literal >> WORD_SHIFT)] >> (literal & WORD_BITS - 1) & 1 != 0


@inline_kernel
def add_literal(state: Array, literal: int) -> None:
    state[to_unsigned(literal >> WORD_SHIFT)] |= 1 << (literal & WORD_BITS - 1)


@inline_kernel
def remove_literal(state: Array, literal: int) -> None:
    state[to_unsigned(literal >> WORD_SHIFT)] &= ~(1 << (literal & WORD_BITS - 1))


@inline_kernel
def fix_variable(model: EncodedModel, state: Array, variable: int, literal: int) -> None:
    for word in range(model.first_word[to_unsigned(variable)], model.first_word[to_unsigned(variable + 1)]):
        state[to_unsigned(word)] = 0
    add_literal(state, literal)


@inline_kernel
def get_domain_size(model: EncodedModel, state: Array, variable: int) -> int:
    word = model.first_word[to_unsigned(variable)]
    bit_count = popcount(state[to_unsigned(word)])
    while word + 1 < model.first_word[to_unsigned(variable + 1)]:
        word += 1
        bit_count += popcount(state[to_unsigned(word)])
    return bit_count


@inline_kernel
def find_first_literal(model: EncodedModel, state: Array, variable: int) -> int:
    """Return the lowest literal of `variable`, or -1 if its domain is empty."""
    for word in range(model.first_word[to_unsigned(variable)], model.first_word[to_unsigned(variable + 1)]):
        if state[to_unsigned(word)]:
            return word * WORD_BITS + find_lowest_bit(state[to_unsigned(word)])
    return -1


@inline_kernel
def find_next_literal(model: EncodedModel, state: Array, variable: int, literal: int) -> int:
    """Return the lowest literal of `variable` that is at least `literal`, or -1."""
    mask = -1 << (literal & WORD_BITS - 1)
    for word in range(literal >> WORD_SHIFT, model.first_word[to_unsigned(variable + 1)]):
        if state[to_unsigned(word)] & mask:
            return word * WORD_BITS + find_lowest_bit(state[to_unsigned(word)] & mask)
        mask = -1
    return -1


@inline_kernel
def get_value_index(model: EncodedModel, variable: int, literal: int) -> int:
    """Return the index of `literal` in `model.values` and `model.conflict_masks`."""
    return (
        model.first_value[to_unsigned(variable)]
        + literal
        - model.first_word[to_unsigned(variable)] * WORD_BITS
    )


@inline_kernel
def remove_value(model: EncodedModel, state: Array, variable: int, value: int) -> None:
    """Remove `value`, which may be any integer, from the domain of `variable`."""
    first, stop = model.first_value[to_unsigned(variable)], model.first_value[to_unsigned(variable + 1)]
    index = value - model.values[first]
    if model.values[stop - 1] - model.values[first] != stop - 1 - first:  # the domain has holes
        value_index = _bisect_left(model.values, first, stop - 1, value)
        index = value_index - first if model.values[value_index] == value else -1
    # Branchless, since the range test is unpredictable.
    is_in_range = (index >= 0) & (index < stop - first)
    index *= is_in_range
    state[model.first_word[to_unsigned(variable)] + (index >> WORD_SHIFT)] &= ~(
        is_in_range << (index & WORD_BITS - 1)
    )


@inline_kernel
def _bisect_left(values: Array, lower: int, upper: int, value: int) -> int:
    """Return the index of the first element >= `value` in the sorted values[lower:upper], or `upper`."""
    while lower < upper:
        middle = (lower + upper) >> 1
        lower, upper = (middle + 1, upper) if values[middle] < value else (lower, middle)
    return lower
