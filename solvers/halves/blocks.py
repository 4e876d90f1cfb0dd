"""Test one bottom half against a *block* of 512 top halves at once.

The block is transposed into one 512-bit row for each diagonal. The diagonals are taken in groups of six,
and for each group a table holds, for all 64 subsets, the top halves disjoint from that subset. A bottom half
then costs one lookup for each group and one popcount.
"""

import numpy as np

from ..jit.decorators import Array, inline_kernel, noinline_kernel
from ..jit.simd import LANES_64, broadcast_scalar, load_vector, popcount, store_vector, sum_lanes

WORD_BITS = 64
BLOCK_SIZE = WORD_BITS * LANES_64
GROUP_BITS = 6
SUBSET_COUNT = 1 << GROUP_BITS
MIN_GROUPS, MAX_GROUPS = 4, 8
TABLES_SIZE = MAX_GROUPS * SUBSET_COUNT * LANES_64
OCCUPIED_BIT = WORD_BITS - 1  # no diagonal has this bit, so its row marks the block's occupied entries


@inline_kernel
def _count_groups(diagonal_count: int) -> int:
    return max((diagonal_count + GROUP_BITS - 1) // GROUP_BITS, MIN_GROUPS)


@noinline_kernel
def fill_lookup_tables(tops: Array, diagonals: Array, rows: Array, tables: Array) -> None:
    """Fill `tables` for at most BLOCK_SIZE `tops`, with `rows` as workspace.

    Bit i of a bottom half represents diagonals[i].
    """
    for index in range(len(tops)):
        rows[index] = tops[index] | np.uint64(1 << OCCUPIED_BIT)
    rows[len(tops) : BLOCK_SIZE] = 0
    _transpose_bits(rows)
    occupied = load_vector(rows, OCCUPIED_BIT * LANES_64)
    for group in range(_count_groups(len(diagonals))):
        table_offset = group * SUBSET_COUNT * LANES_64
        store_vector(tables, table_offset, occupied)
        for bit in range(GROUP_BITS):
            position = group * GROUP_BITS + bit
            without_diagonal = (
                ~load_vector(rows, diagonals[position] * LANES_64) if position < len(diagonals) else occupied
            )
            bit_offset = LANES_64 << bit
            for subset in range(table_offset, table_offset + bit_offset, LANES_64):
                store_vector(tables, subset + bit_offset, load_vector(tables, subset) & without_diagonal)


@inline_kernel
def _transpose_bits(rows: Array) -> None:
    """Transpose the 64 x 64 bits of each lane, by swapping off-diagonal submatrices of decreasing size."""
    _swap_submatrices(rows, 32, 0x00000000FFFFFFFF)
    _swap_submatrices(rows, 16, 0x0000FFFF0000FFFF)
    _swap_submatrices(rows, 8, 0x00FF00FF00FF00FF)
    _swap_submatrices(rows, 4, 0x0F0F0F0F0F0F0F0F)
    _swap_submatrices(rows, 2, 0x3333333333333333)
    _swap_submatrices(rows, 1, 0x5555555555555555)


@inline_kernel
def _swap_submatrices(rows: Array, width: int, low_mask: int) -> None:
    for pair in range(WORD_BITS // 2):
        upper_offset = (pair + (pair & -width)) * LANES_64
        lower_offset = upper_offset + width * LANES_64
        upper_row, lower_row = load_vector(rows, upper_offset), load_vector(rows, lower_offset)
        store_vector(rows, upper_offset, upper_row & low_mask | lower_row << width & ~low_mask)
        store_vector(rows, lower_offset, upper_row >> width & low_mask | lower_row & ~low_mask)


@noinline_kernel
def count_disjoint_pairs(tables: Array, diagonal_count: int, bottoms: Array) -> int:
    """Count the disjoint pairs of a top half in `tables` and a bottom half in `bottoms`."""
    group_count = _count_groups(diagonal_count)
    # A constant in each branch lets the compiler unroll the lookups.
    if group_count == 4:
        return _count_disjoint_unrolled(tables, 4, bottoms)
    if group_count == 5:
        return _count_disjoint_unrolled(tables, 5, bottoms)
    if group_count == 6:
        return _count_disjoint_unrolled(tables, 6, bottoms)
    if group_count == 7:
        return _count_disjoint_unrolled(tables, 7, bottoms)
    return _count_disjoint_unrolled(tables, MAX_GROUPS, bottoms)


@inline_kernel
def _count_disjoint_unrolled(tables: Array, group_count: int, bottoms: Array) -> int:
    total = broadcast_scalar(0)
    for index in range(len(bottoms)):
        bottom = np.int64(bottoms[index])
        disjoint_tops = broadcast_scalar(-1)
        for group in range(group_count):
            subset = bottom >> group * GROUP_BITS & SUBSET_COUNT - 1
            disjoint_tops &= load_vector(tables, (group * SUBSET_COUNT + subset) * LANES_64)
        total += popcount(disjoint_tops)
    return sum_lanes(total)
