"""Fill the tables. An entry is the number of solutions of a subtree, for one assignment of its separator.

An entry has one SIMD lane for each modulus, and its residues are below twice their modulus. Multiplication is
Montgomery's, so each one also divides the result by 2^32.
"""

import numpy as np

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.simd import LANES_64, Vector, load_widened, popcount, store_narrowed
from ...jit.structs import Int8s, Int32s, Int64s, Struct
from .schedule import Schedule

BLOCK_BITS = 6
"""The clauses are evaluated on 2^6 assignments at a time, as the bits of a word."""
BLOCK_LENGTH = 1 << BLOCK_BITS
RADIX_BITS = 32
RADIX_MASK = (1 << RADIX_BITS) - 1
MODULI, INVERSES, ONES = range(0, 3 * LANES_64, LANES_64)
"""The offsets in `constants` of the moduli, of their negated inverses modulo 2^32, and of the residues of 1."""
COST_PER_PRODUCT, COST_PER_VERTEX = 2, 200


class TableFilling(Struct):
    vertex_count: int
    separator_starts: Int32s
    separators: Int32s
    child_starts: Int32s
    children: Int32s
    bucket_starts: Int32s
    clause_starts: Int32s
    literals: Int32s
    is_negative: Int8s
    table_starts: Int64s
    bit_columns: Int64s
    """By bit index, the assignments of a block in which that bit is set."""

    vertex: int = 0
    assignment: int = 0
    """The first of the next block. Bit 0 is the value of `vertex`, and the others are those of its separator."""
    bit_indices: Int32s
    """By vertex of the bag, its bit in `assignment`."""
    clause_masks: Int64s
    """Three by clause: its bits above the block's, the values that make those false, and the block's false rows."""
    child_masks: Int64s
    child_offsets: Int64s
    """By row of a block and then by child, the offset of its entry from `child_bases`."""
    child_bases: Int64s
    cost: int = 0


def create_table_filling(schedule: Schedule) -> TableFilling:
    vertex_count, rows = len(schedule.table_starts), np.arange(BLOCK_LENGTH)
    max_child_count = np.diff(schedule.child_starts).max()
    return TableFilling(
        vertex_count=vertex_count,
        separator_starts=schedule.separator_starts,
        separators=schedule.separators,
        child_starts=schedule.child_starts,
        children=schedule.children,
        bucket_starts=schedule.bucket_starts,
        clause_starts=schedule.cnf.starts,
        literals=schedule.cnf.literals,
        is_negative=schedule.is_negative,
        table_starts=LANES_64 * schedule.table_starts,
        bit_columns=np.array([((rows >> bit & 1) << rows).sum() for bit in range(BLOCK_BITS)]),
        bit_indices=np.zeros(vertex_count, np.int32),
        clause_masks=np.zeros(3 * schedule.cnf.clause_count, np.int64),
        child_masks=np.zeros(max_child_count, np.int64),
        child_offsets=np.zeros(BLOCK_LENGTH * max_child_count, np.int64),
        child_bases=np.zeros(max_child_count, np.int64),
    )


@kernel
def continue_filling(filling: TableFilling, tables: Array, constants: Array, cost_limit: int) -> bool:
    """Return whether all `tables` are filled before `cost_limit`. To begin, set `vertex` to 0."""
    while filling.vertex < filling.vertex_count and filling.cost < cost_limit:
        starts = filling.separator_starts + filling.vertex
        assignment_count = 2 << starts[1] - starts[0]
        row_count = min(assignment_count, BLOCK_LENGTH)
        if filling.assignment == 0:
            _index_clauses(filling)
            _index_children(filling, row_count)
        _fill_block(filling, tables, constants, row_count)
        filling.assignment += row_count
        if filling.assignment == assignment_count:
            filling.vertex, filling.assignment = filling.vertex + 1, 0
    return filling.vertex == filling.vertex_count


@noinline_kernel
def _index_clauses(filling: TableFilling) -> None:
    vertex, starts = filling.vertex, filling.separator_starts
    filling.bit_indices[vertex] = 0
    for index in range(starts[vertex], starts[vertex + 1]):
        filling.bit_indices[filling.separators[index]] = 1 + index - starts[vertex]
    for clause in range(filling.bucket_starts[vertex], filling.bucket_starts[vertex + 1]):
        masks = filling.clause_masks + 3 * clause
        masks[0], masks[1], masks[2] = 0, 0, -1
        for index in range(filling.clause_starts[clause], filling.clause_starts[clause + 1]):
            bit, false_value = filling.bit_indices[filling.literals[index] >> 1], filling.literals[index] & 1
            if bit < BLOCK_BITS:
                masks[2] &= filling.bit_columns[bit] ^ false_value - 1
            else:
                masks[0] |= 1 << bit
                masks[1] |= false_value << bit
    filling.cost += COST_PER_VERTEX


@noinline_kernel
def _index_children(filling: TableFilling, row_count: int) -> None:
    first, starts = filling.child_starts[filling.vertex], filling.separator_starts
    child_count = filling.child_starts[filling.vertex + 1] - first
    for child_index in range(child_count):
        child, mask = filling.children[first + child_index], 0
        for index in range(starts[child], starts[child + 1]):
            mask |= 1 << filling.bit_indices[filling.separators[index]]
        filling.child_masks[child_index] = mask
        for row in range(row_count):
            filling.child_offsets[row * child_count + child_index] = LANES_64 * _extract_bits(row, mask)


@inline_kernel
def _extract_bits(word: int, mask: int) -> int:
    """Return the bits of `word` that `mask` selects, moved together."""
    result, remaining = 0, word & mask
    while remaining:
        result |= 1 << popcount(mask & (remaining ^ remaining - 1) >> 1)
        remaining &= remaining - 1
    return result


@inline_kernel
def _fill_block(filling: TableFilling, tables: Array, constants: Array, row_count: int) -> None:
    vertex, assignment, bases = filling.vertex, filling.assignment, filling.child_bases
    first, false_rows = filling.child_starts[vertex], 0
    child_count = filling.child_starts[vertex + 1] - first
    for clause in range(filling.bucket_starts[vertex], filling.bucket_starts[vertex + 1]):
        masks = filling.clause_masks + 3 * clause
        false_rows |= masks[2] if assignment & masks[0] == masks[1] else 0
    for index in range(child_count):
        entry = _extract_bits(assignment, filling.child_masks[index])
        bases[index] = filling.table_starts[filling.children[first + index]] + LANES_64 * entry
    moduli, inverses = load_widened(constants, MODULI), load_widened(constants, INVERSES)
    ones, bound, is_negative = load_widened(constants, ONES), moduli + moduli, filling.is_negative[vertex]
    target, offsets = filling.table_starts[vertex] + LANES_64 * (assignment >> 1), filling.child_offsets
    for row in range(0, row_count, 2):
        total = ones ^ ones
        if not false_rows >> row & 1:
            total = _multiply_entries(
                tables, bases, offsets + row * child_count, child_count, ones, moduli, inverses
            )
        if not false_rows >> row & 2:
            term = _multiply_entries(
                tables, bases, offsets + (row + 1) * child_count, child_count, ones, moduli, inverses
            )
            total = total - term if is_negative else total + term - bound
            total += total >> RADIX_BITS & bound
        store_narrowed(tables, target + LANES_64 * (row >> 1), total)
    filling.cost += COST_PER_PRODUCT * row_count * (1 + child_count)


@inline_kernel
def _multiply_entries(
    tables: Array, bases: Int64s, offsets: Int64s, count: int, ones: Vector, moduli: Vector, inverses: Vector
) -> Vector:
    if count == 0:
        return ones
    product = load_widened(tables, bases[0] + offsets[0])
    for index in range(1, count):
        product = (product & RADIX_MASK) * load_widened(tables, bases[index] + offsets[index])
        quotient = (product & RADIX_MASK) * (inverses & RADIX_MASK) & RADIX_MASK
        product = product + quotient * (moduli & RADIX_MASK) >> RADIX_BITS
    return product
