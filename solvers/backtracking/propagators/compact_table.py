"""The Compact-Table algorithm of Demeulenaere and others, for allowed rows.

One bitset holds the rows that are still *valid*, and each value has a bitset of the rows that *support* it. The
propagator's state includes the domains at the end of its previous run.
"""

from collections.abc import Sequence

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array, inline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer, clear_lowest_bit
from ...jit.simd import find_lowest_bit, popcount
from ..engine.domains import (
    FAILED,
    STATE_OFFSET,
    count_bits,
    has_at_most_one_bit,
    intersect_word,
    mark_entailed,
)
from ..engine.layout import Layout
from ..presolve.bitsets import (
    WORD_BITS,
    WORD_SHIFT,
    count_words,
    get_domain_mask,
    get_value_range,
    pack_bits,
    split_into_words,
)

MAX_WORDS_PER_ENTRY = 8
# The arguments. The work buffer has the word indices of the valid rows, with the nonzero words first.
WORK_BUFFER, ROW_WORDS, COLUMN_COUNT, FIRST_COLUMN = range(4)
FIRST_WORD, WORD_COUNT, PREVIOUS_DOMAIN, SUPPORTS, RESIDUES, COLUMN_SIZE = range(6)
VALID_WORD_COUNT, VALID_ROWS = 1, 2  # in the state, after the wake counter


def is_compact(scope: Sequence[int], rows: Array, domains: Sequence[Domain]) -> bool:
    word_count = sum(len(get_value_range(domains[variable])) for variable in scope) * -(
        -len(rows) // WORD_BITS
    )
    return 0 < word_count <= max(MAX_WORDS_PER_ENTRY * rows.size, 1 << 12)


def post_compact_table(layout: Layout, scope: Sequence[int], rows: Array) -> None:
    word_count = -(-len(rows) // WORD_BITS)
    sizes = [len(get_value_range(layout.domains[variable])) for variable in scope]
    columns = layout.get_shared(
        (rows.tobytes(), *sizes),
        lambda: [_store_supports(layout, column, size) for column, size in zip(rows.T, sizes, strict=True)],
    )
    initial_state = [word_count, *split_into_words((1 << len(rows)) - 1, word_count)]
    fields = list[int]()
    residues = 2 * word_count
    for variable, size, (supports, values) in zip(scope, sizes, columns, strict=True):
        layout.remove_values(variable, get_domain_mask(layout.domains[variable]) & ~values)
        fields += *layout.ensure_bitset_span(variable), 1 + len(initial_state), supports, residues
        initial_state += split_into_words(values, count_words(layout.domains[variable]))
        residues += size
    fits_one_word = word_count == 1 and max(sizes) <= WORD_BITS
    layout.add_propagator(
        propagate_single_word_table if fits_one_word else propagate_compact_table,
        [word_count, len(scope), *fields],
        scope,
        on_change=scope,
        initial_state=initial_state,
        work_buffer=[0] if fits_one_word else [*range(word_count), *[0] * (residues - word_count)],
        is_idempotent=True,
        is_exact=True,
    )


def _store_supports(layout: Layout, column: Array, size: int) -> tuple[int, int]:
    """Store the supports of `column`. Return their offset, and the mask of the supported values."""
    supports, row_indices = np.zeros((size, -(-len(column) // WORD_BITS)), np.int64), np.arange(len(column))
    np.bitwise_or.at(supports, (column, row_indices >> WORD_SHIFT), 1 << (row_indices & WORD_BITS - 1))
    return layout.store_constants(supports), pack_bits(supports.any(axis=1))


@CompiledFunction
def propagate_single_word_table(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    state_offset, first = constants[offset + STATE_OFFSET], offset + FIRST_COLUMN
    valid_rows = state[state_offset + VALID_ROWS]
    end = first + COLUMN_SIZE * constants[offset + COLUMN_COUNT]
    cost = 5
    for column in range(first, end, COLUMN_SIZE):
        bits, supports = state[constants[column + FIRST_WORD]], constants[column + SUPPORTS]
        removed = state[state_offset + constants[column + PREVIOUS_DOMAIN]] ^ bits
        if removed:
            is_incremental = popcount(removed) < popcount(bits)
            values, rows = removed if is_incremental else bits, 0
            while values:
                rows |= constants[supports + find_lowest_bit(values)]
                values, cost = clear_lowest_bit(values), cost + 1
            valid_rows &= ~rows if is_incremental else rows
    if not valid_rows:
        return FAILED
    state[state_offset + VALID_ROWS], assignments = valid_rows, 1
    for column in range(first, end, COLUMN_SIZE):
        word, supports = constants[column + FIRST_WORD], constants[column + SUPPORTS]
        values = retained = state[word]
        if not has_at_most_one_bit(values):
            while values:
                bit = find_lowest_bit(values)
                retained ^= 0 if valid_rows & constants[supports + bit] else 1 << bit
                values, cost = clear_lowest_bit(values), cost + 1
            intersect_word(state, workspace, word, retained)
            assignments = min(assignments * popcount(retained), 2 * WORD_BITS)
        state[state_offset + constants[column + PREVIOUS_DOMAIN]] = retained
    if assignments == popcount(valid_rows):
        mark_entailed(constants, offset, state)
    return cost + 2 * (end - first)


@CompiledFunction
def propagate_compact_table(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    state_offset, first = constants[offset + STATE_OFFSET], offset + FIRST_COLUMN
    end, changed, last_changed, cost = first + COLUMN_SIZE * constants[offset + COLUMN_COUNT], 0, 0, 10
    for column in range(first, end, COLUMN_SIZE):
        remaining_count = count_bits(state, constants[column + FIRST_WORD], constants[column + WORD_COUNT])
        removed = (
            count_bits(
                state, state_offset + constants[column + PREVIOUS_DOMAIN], constants[column + WORD_COUNT]
            )
            - remaining_count
        )
        if removed:
            cost += (min(removed, remaining_count) + 2) * (state[state_offset + VALID_WORD_COUNT] + 2)
            _update_table(constants, offset, state, workspace, column, removed < remaining_count)
            if not state[state_offset + VALID_WORD_COUNT]:
                return FAILED
            changed, last_changed = changed + 1, column
    assignments = 1
    for column in range(first, end if changed else first, COLUMN_SIZE):
        size = count_bits(state, constants[column + FIRST_WORD], constants[column + WORD_COUNT])
        if size > 1 and (changed > 1 or column != last_changed):
            cost += _filter_domain(constants, offset, state, workspace, column)
            size = count_bits(state, constants[column + FIRST_WORD], constants[column + WORD_COUNT])
        assignments = min(assignments * size, 1 << 32)
    if changed and assignments <= WORD_BITS * state[state_offset + VALID_WORD_COUNT]:
        for index in range(
            constants[offset + WORK_BUFFER],
            constants[offset + WORK_BUFFER] + state[state_offset + VALID_WORD_COUNT],
        ):
            assignments -= popcount(state[state_offset + VALID_ROWS + workspace[index]])
        if not assignments:
            mark_entailed(constants, offset, state)
    return cost + 2 * (end - first)


@inline_kernel
def _update_table(
    constants: Pointer, offset: int, state: Pointer, workspace: Pointer, column: int, is_incremental: bool
) -> None:
    """Invalidate rows by the removed values of `column` if `is_incremental`, and otherwise by its remaining values."""
    state_offset = constants[offset + STATE_OFFSET]
    word_indices = constants[offset + WORK_BUFFER]
    row_words = constants[offset + ROW_WORDS]
    count = state[state_offset + VALID_WORD_COUNT]
    rows = word_indices + row_words
    inversion_mask = -1 if is_incremental else 0
    for word in range(constants[column + WORD_COUNT]):
        bits = state[constants[column + FIRST_WORD] + word]
        previous_slot = state_offset + constants[column + PREVIOUS_DOMAIN] + word
        values, state[previous_slot] = state[previous_slot] ^ bits if is_incremental else bits, bits
        while values:
            supports = constants[column + SUPPORTS] + (word * WORD_BITS + find_lowest_bit(values)) * row_words
            values = clear_lowest_bit(values)
            for index in range(count):
                workspace[rows + index] |= constants[supports + workspace[word_indices + index]]
    for index in range(count - 1, -1, -1):
        word_index = workspace[word_indices + index]
        state[state_offset + VALID_ROWS + word_index] &= workspace[rows + index] ^ inversion_mask
        workspace[rows + index] = 0
        if not state[state_offset + VALID_ROWS + word_index]:
            count -= 1
            workspace[word_indices + index], workspace[word_indices + count] = (
                workspace[word_indices + count],
                word_index,
            )
    state[state_offset + VALID_WORD_COUNT] = count


@inline_kernel
def _filter_domain(constants: Pointer, offset: int, state: Pointer, workspace: Pointer, column: int) -> int:
    """Remove the unsupported values of `column`. A *residue* is the word of a value's last known support."""
    state_offset, word_indices, cost = constants[offset + STATE_OFFSET], constants[offset + WORK_BUFFER], 0
    valid_rows = state_offset + VALID_ROWS
    end = word_indices + state[state_offset + VALID_WORD_COUNT]
    row_words = constants[offset + ROW_WORDS]
    for word in range(constants[column + WORD_COUNT]):
        values = retained = state[constants[column + FIRST_WORD] + word]
        while values:
            bit = find_lowest_bit(values)
            values, value, index = clear_lowest_bit(values), word * WORD_BITS + bit, word_indices
            supports = constants[column + SUPPORTS] + value * row_words
            residue = word_indices + constants[column + RESIDUES] + value
            if not state[valid_rows + workspace[residue]] & constants[supports + workspace[residue]]:
                while (
                    index < end
                    and not state[valid_rows + workspace[index]] & constants[supports + workspace[index]]
                ):
                    index += 1
                if index < end:
                    workspace[residue] = workspace[index]
                else:
                    retained ^= 1 << bit
            cost += 3 + index - word_indices
        intersect_word(state, workspace, constants[column + FIRST_WORD] + word, retained)
        state[state_offset + constants[column + PREVIOUS_DOMAIN] + word] = retained
    return cost
