"""Count the disjoint pairs of top and bottom halves, pruning most pairs without a test.

If every top half of a block uses some diagonal, no bottom half that uses it needs testing. So the search
descends: it selects a frequently used diagonal, moves the top halves that use it to the end of the list, and
keeps the bottom halves that do not. When too few top halves would remain, it tests a block from the end of the
list. Top halves that are too few to fill a block return to the parent level.

Invariants at each level:

- tops[TOP_START:top_end] all use the diagonals selected so far;
- bottoms[BOTTOM_START:BOTTOM_STOP] use none of them, and follow those of the parent level, with the tied ones last;
- bit i of those bottom halves represents diagonals[level, i]. A selected diagonal's bit is unused, so the
  highest bit moves into it, and deep levels need fewer lookups.
"""

from typing import NamedTuple

import numpy as np

from ..jit.decorators import Array, allocating_kernel, inline_kernel, noinline_kernel
from ..jit.simd import (
    LANES_64,
    accumulate_bit_counts,
    compress_store,
    count_lanes,
    is_nonzero,
    is_zero,
    load_vector,
    store_vector,
    truncate_mask,
)
from .blocks import BLOCK_SIZE, TABLES_SIZE, WORD_BITS, count_disjoint_pairs, fill_lookup_tables

MAX_LEVELS = 16
SAMPLE_SIZE = 128  # halves sampled to select a diagonal; a bit counter holds up to 255
MIN_TOP_COUNT = 400  # with this many top halves, one more shared diagonal outweighs a partly filled block
MIN_BOTTOM_COUNT = 200  # below this, tabulating costs more than testing, and full blocks matter most
LEVEL_FIELD_COUNT = 4
TOP_START, BOTTOM_START, TIED_START, BOTTOM_STOP = range(LEVEL_FIELD_COUNT)
CACHE_LINE_BYTES, WORD_BYTES = 64, 8


class Workspace(NamedTuple):
    rows: Array
    tables: Array
    levels: Array
    diagonals: Array
    top_bit_counts: Array
    bottom_bit_counts: Array


@allocating_kernel
def allocate_workspace() -> Workspace:
    buffer = np.empty(BLOCK_SIZE + TABLES_SIZE + CACHE_LINE_BYTES // WORD_BYTES, np.uint64)
    aligned = buffer[-np.int64(buffer.ctypes.data) % CACHE_LINE_BYTES // WORD_BYTES :]
    return Workspace(
        aligned[:BLOCK_SIZE],
        aligned[BLOCK_SIZE : BLOCK_SIZE + TABLES_SIZE],
        np.empty((MAX_LEVELS, LEVEL_FIELD_COUNT), np.int64),
        np.empty((MAX_LEVELS, WORD_BITS), np.int64),
        np.empty(WORD_BITS, np.uint8),
        np.empty((MAX_LEVELS, WORD_BITS), np.uint8),
    )


@noinline_kernel
def count_pairs(
    tops: Array,
    top_end: int,
    bottoms: Array,
    untied_count: int,
    bottom_stop: int,
    crossing_count: int,
    workspace: Workspace,
) -> int:
    """Count the disjoint pairs of tops[:top_end] and bottoms[:bottom_stop]. bottoms[:untied_count] count twice.

    The rest of each array is workspace. The capacity of `tops` must be 2 times, and that of `bottoms` MAX_LEVELS
    times, its halves plus one vector.
    """
    levels = workspace.levels
    levels[0, TOP_START], levels[0, BOTTOM_START] = 0, 0
    levels[0, TIED_START], levels[0, BOTTOM_STOP] = untied_count, bottom_stop
    for bit in range(crossing_count):
        workspace.diagonals[0, bit] = bit
    if top_end > BLOCK_SIZE:
        _sample_bit_counts(bottoms[:bottom_stop], workspace.bottom_bit_counts[0])
    level = total = 0
    while top_end > 0:
        current = levels[level]
        if level > 0 and top_end - current[TOP_START] < MIN_TOP_COUNT:
            level -= 1
        elif _try_push_level(tops, top_end, bottoms, level, crossing_count - level, workspace):
            level += 1
        else:
            block = tops[max(current[TOP_START], top_end - BLOCK_SIZE) : top_end]
            fill_lookup_tables(
                block, workspace.diagonals[level, : crossing_count - level], workspace.rows, workspace.tables
            )
            total += 2 * count_disjoint_pairs(
                workspace.tables, crossing_count - level, bottoms[current[BOTTOM_START] : current[TIED_START]]
            )
            total += count_disjoint_pairs(
                workspace.tables, crossing_count - level, bottoms[current[TIED_START] : current[BOTTOM_STOP]]
            )
            top_end -= len(block)
    return total


@inline_kernel
def _try_push_level(
    tops: Array, top_end: int, bottoms: Array, level: int, bit_count: int, workspace: Workspace
) -> bool:
    """Initialise `level` + 1 if a diagonal prunes enough pairs. Return whether it did."""
    current, diagonals = workspace.levels[level], workspace.diagonals[level, :bit_count]
    top_count = top_end - current[TOP_START]
    if (
        top_count <= BLOCK_SIZE
        or current[BOTTOM_STOP] - current[BOTTOM_START] < MIN_BOTTOM_COUNT
        or level + 1 == MAX_LEVELS
    ):
        return False
    _sample_bit_counts(tops[current[TOP_START] : top_end], workspace.top_bit_counts)
    bit = _select_split_bit(
        diagonals, workspace.top_bit_counts, workspace.bottom_bit_counts[level], top_count
    )
    if bit < 0:
        return False
    split_index = _partition_tops(tops, current[TOP_START], top_end, diagonals[bit])
    if top_end - split_index < MIN_TOP_COUNT:
        return False
    child, last_bit = workspace.levels[level + 1], bit_count - 1
    child[TOP_START], child[BOTTOM_START] = split_index, current[BOTTOM_STOP]
    child[TIED_START] = _append_without_bit(
        bottoms, current[BOTTOM_START], current[TIED_START], bit, last_bit, child[BOTTOM_START]
    )
    child[BOTTOM_STOP] = _append_without_bit(
        bottoms, current[TIED_START], current[BOTTOM_STOP], bit, last_bit, child[TIED_START]
    )
    for position in range(last_bit):
        workspace.diagonals[level + 1, position] = diagonals[last_bit if position == bit else position]
    if top_end - split_index > BLOCK_SIZE:
        _sample_bit_counts(
            bottoms[child[BOTTOM_START] : child[BOTTOM_STOP]], workspace.bottom_bit_counts[level + 1]
        )
    return True


@noinline_kernel
def _sample_bit_counts(halves: Array, bit_counts: Array) -> None:
    """Set bit_counts[i] to the number of evenly spaced samples of `halves` that have bit i."""
    bit_counts[:] = 0
    if len(halves):
        for sample in range(SAMPLE_SIZE):
            accumulate_bit_counts(
                bit_counts, halves[np.uint64(sample * len(halves)) // np.uint64(SAMPLE_SIZE)]
            )


@inline_kernel
def _select_split_bit(
    diagonals: Array, top_bit_counts: Array, bottom_bit_counts: Array, top_count: int
) -> int:
    """Return the bit with the most sampled conflicts, among those that enough top halves use, or -1."""
    best_key = 0
    for bit in range(len(diagonals)):
        sampled_count = np.int64(top_bit_counts[diagonals[bit]])
        conflict_count = (
            sampled_count * bottom_bit_counts[bit]
            if sampled_count * top_count >= MIN_TOP_COUNT * SAMPLE_SIZE
            else 0
        )
        best_key = max(best_key, conflict_count * WORD_BITS + bit)
    return best_key % WORD_BITS if best_key >= WORD_BITS else -1


@noinline_kernel
def _partition_tops(tops: Array, top_start: int, top_end: int, diagonal: int) -> int:
    """Move the halves of tops[top_start:top_end] that use `diagonal` to the end. Return their start index."""
    buffer_start = top_end + LANES_64
    without_end, with_end = top_start, buffer_start
    for index in range(top_start, top_end, LANES_64):
        halves = load_vector(tops, index)
        with_mask = is_nonzero(halves & 1 << diagonal)
        without_mask = truncate_mask(~with_mask, top_end - index)
        with_mask = truncate_mask(with_mask, top_end - index)
        compress_store(tops, without_end, halves, without_mask)
        compress_store(tops, with_end, halves, with_mask)
        without_end += count_lanes(without_mask)
        with_end += count_lanes(with_mask)
    for offset in range(0, with_end - buffer_start, LANES_64):
        store_vector(tops, without_end + offset, load_vector(tops, buffer_start + offset))
    return without_end


@noinline_kernel
def _append_without_bit(bottoms: Array, start: int, stop: int, bit: int, last_bit: int, size: int) -> int:
    """Append each of bottoms[start:stop] that lacks `bit`, with `last_bit` moved to `bit`. Return the new `size`."""
    for index in range(start, stop, LANES_64):
        halves = load_vector(bottoms, index)
        without_mask = truncate_mask(is_zero(halves & 1 << bit), stop - index)
        compress_store(
            bottoms, size, halves & (1 << last_bit) - 1 | halves >> last_bit - bit & 1 << bit, without_mask
        )
        size += count_lanes(without_mask)
    return size
