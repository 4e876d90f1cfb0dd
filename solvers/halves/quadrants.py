"""Build the half boards on a set of columns, by joining a left and a right quadrant.

A partial board is one 64-bit *word*, with a bit for each diagonal that its queens use. Two partial boards
on different rows and columns are compatible if their words are disjoint.

A quadrant's *table* holds every placement of one queen in each column of a set. It is a pair: the words, and
for each row pattern the span of the words that use exactly those rows. Every buffer is sized from the
lengths of the lists that are about to be joined, plus one vector of padding.
"""

import numpy as np

from ..jit.decorators import Array, allocating_kernel, inline_kernel, noinline_kernel
from ..jit.simd import (
    LANES_64,
    compress_store,
    count_lanes,
    find_lowest_bit,
    is_zero,
    load_vector,
    store_vector,
    truncate_mask,
)
from .plan import BLOCKED, Patterns

type QuadrantTable = tuple[Array, Array]

WORDS, SPANS = range(2)  # the fields of a QuadrantTable
START, STOP = range(2)  # the fields of a span


@allocating_kernel
def build_table(squares: Array, columns: int, shared_mask: int, patterns: Patterns) -> QuadrantTable:
    """Build the table of the bitmask `columns`, one column at a time. Keep only the bits of `shared_mask`."""
    side = squares.shape[1]
    spans = np.empty((1 << side, 2), np.int32)
    words = np.empty(1 + LANES_64, np.uint64)
    spans[0, START], spans[0, STOP], words[0] = 0, 1, 0  # with no columns, there is only the empty board
    size, queen_count = 1, 0
    while columns:
        extended_words = np.empty(size * (side - queen_count) + LANES_64, np.uint64)
        queen_count += 1
        row_patterns = patterns.ordered[patterns.starts[queen_count] : patterns.starts[queen_count + 1]]
        size = _add_column(words, squares[find_lowest_bit(columns)], row_patterns, spans, extended_words)
        words = extended_words
        columns &= columns - 1
    table = np.empty(size + LANES_64, np.uint64)
    for offset in range(0, size, LANES_64):
        store_vector(table, offset, load_vector(words, offset) & shared_mask)
    return table, spans


@noinline_kernel
def _add_column(words: Array, column: Array, row_patterns: Array, spans: Array, output: Array) -> int:
    size = 0
    for rows in row_patterns:
        spans[rows, START] = size
        remaining_rows = rows
        while remaining_rows:
            row = find_lowest_bit(remaining_rows)
            remaining_rows &= remaining_rows - 1
            if column[row] != np.uint64(BLOCKED):
                previous_rows = rows ^ 1 << row
                size = _join_spans(
                    column,
                    row,
                    row + 1,
                    words,
                    spans[previous_rows, START],
                    spans[previous_rows, STOP],
                    output,
                    size,
                )
        spans[rows, STOP] = size
    return size


@noinline_kernel
def bound_half_count(left: QuadrantTable, right: QuadrantTable, row_patterns: Array) -> int:
    """Return an upper bound on the number of words that `join_quadrants` writes."""
    left_spans, right_spans = left[SPANS], right[SPANS]
    upper_bound = LANES_64
    for rows in row_patterns:
        right_rows = len(right_spans) - 1 - rows
        upper_bound += (left_spans[rows, STOP] - left_spans[rows, START]) * (
            right_spans[right_rows, STOP] - right_spans[right_rows, START]
        )
    return upper_bound


@noinline_kernel
def join_quadrants(
    left: QuadrantTable, right: QuadrantTable, row_patterns: Array, output: Array, size: int
) -> int:
    """Append to `output` the halves whose left queens use one of `row_patterns`. Return the new `size`."""
    (left_words, left_spans), (right_words, right_spans) = left, right
    for rows in row_patterns:
        right_rows = len(right_spans) - 1 - rows
        left_start, left_stop = left_spans[rows, START], left_spans[rows, STOP]
        right_start, right_stop = right_spans[right_rows, START], right_spans[right_rows, STOP]
        if left_stop - left_start <= right_stop - right_start:
            size = _join_spans(
                left_words, left_start, left_stop, right_words, right_start, right_stop, output, size
            )
        else:
            size = _join_spans(
                right_words, right_start, right_stop, left_words, left_start, left_stop, output, size
            )
    return size


@inline_kernel
def _join_spans(
    short_words: Array,
    short_start: int,
    short_stop: int,
    long_words: Array,
    long_start: int,
    long_stop: int,
    output: Array,
    size: int,
) -> int:
    """Append to `output` the union of each disjoint pair of a short and a long span. Return the new `size`."""
    for offset in range(long_start, long_stop, LANES_64):
        words = load_vector(long_words, offset)
        for index in range(np.uint32(short_start), np.uint32(short_stop)):
            disjoint_mask = truncate_mask(is_zero(words & short_words[index]), long_stop - offset)
            compress_store(output, size, words | short_words[index], disjoint_mask)
            size += count_lanes(disjoint_mask)
    return size
