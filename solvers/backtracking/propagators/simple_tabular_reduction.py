"""Simple tabular reduction, for forbidden rows and for tables that are too large for Compact-Table.

The valid rows are a sparse set: those of an ancestor state remain a prefix of the list, in another order.
"""

from collections.abc import Sequence

from ...jit.decorators import Array, inline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import STATE_OFFSET, count_bits, intersect_word, mark_entailed
from ..engine.layout import Layout
from ..presolve.bitsets import WORD_BITS, WORD_SHIFT, count_words

# The arguments. The work buffer has the row list, then a mask of used values for each word of the domains.
WORK_BUFFER, IS_ALLOWED, ROWS, WIDTH, FIRST_COLUMN = range(5)
FIRST_WORD, WORD_COUNT, USED_VALUES, COLUMN_SIZE = range(4)
VALID_ROW_COUNT = 1  # in the state, after the wake counter


def post_tabular_reduction(layout: Layout, scope: Sequence[int], rows: Array, allowed: bool) -> None:
    fields, length = list[int](), len(rows)
    for variable in scope:
        fields += *layout.ensure_bitset_span(variable), length
        length += count_words(layout.domains[variable])
    layout.add_propagator(
        propagate_tabular_reduction,
        [allowed, layout.store_constants(rows), len(scope), *fields],
        scope,
        on_change=scope,
        initial_state=[len(rows)],
        work_buffer=[*range(0, rows.size, len(scope)), *[0] * (length - len(rows))],
        is_idempotent=True,
        is_exact=True,
    )


@CompiledFunction
def propagate_tabular_reduction(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    state_offset = constants[offset + STATE_OFFSET]
    rows = constants[offset + WORK_BUFFER]
    width = constants[offset + WIDTH]
    cost = 2 * width * (state[state_offset + VALID_ROW_COUNT] + 4)
    inversion_mask = 0 if constants[offset + IS_ALLOWED] else -1
    valid_row_count = state[state_offset + VALID_ROW_COUNT] = _remove_invalid_rows(
        constants, offset, state, workspace
    )
    unfixed_count = last_unfixed = 0
    for column in range(width):
        fields = offset + FIRST_COLUMN + COLUMN_SIZE * column
        if count_bits(state, constants[fields + FIRST_WORD], constants[fields + WORD_COUNT]) > 1:
            unfixed_count, last_unfixed = unfixed_count + 1, column
    for column in range(width):
        if constants[offset + IS_ALLOWED] or (unfixed_count <= 1 and column == last_unfixed):
            fields = offset + FIRST_COLUMN + COLUMN_SIZE * column
            used_values = rows + constants[fields + USED_VALUES]
            for index in range(rows, rows + valid_row_count):
                bit = constants[constants[offset + ROWS] + workspace[index] + column]
                workspace[used_values + (bit >> WORD_SHIFT)] |= 1 << (bit & WORD_BITS - 1)
            for word in range(constants[fields + WORD_COUNT]):
                intersect_word(
                    state,
                    workspace,
                    constants[fields + FIRST_WORD] + word,
                    workspace[used_values + word] ^ inversion_mask,
                )
                workspace[used_values + word] = 0
    if unfixed_count <= 1 or not valid_row_count:
        mark_entailed(constants, offset, state)
    return cost


@inline_kernel
def _remove_invalid_rows(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    first = valid_end = constants[offset + WORK_BUFFER]
    for index in range(first, first + state[constants[offset + STATE_OFFSET] + VALID_ROW_COUNT]):
        row, is_valid = workspace[index], 1
        for column in range(constants[offset + WIDTH]):
            bit = constants[constants[offset + ROWS] + row + column]
            is_valid &= state[
                constants[offset + FIRST_COLUMN + COLUMN_SIZE * column + FIRST_WORD] + (bit >> WORD_SHIFT)
            ] >> (bit & WORD_BITS - 1)
        workspace[index], workspace[valid_end] = workspace[valid_end], row
        valid_end += is_valid
    return valid_end - first
