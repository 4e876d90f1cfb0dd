"""Count the solutions for every pair in a *tile*: a few left column sets by a few right ones.

Each quadrant's table is built once for the tile, so tiles share nothing and can run anywhere.

A solution with its highest rank on several sides is visited once for each of them, so a tie halves its weight:
one halving if the right side ties with the left, and one if the top or the bottom does. In each case the
weights of the class sum to eight: 4 + 4, or 4 + 2 + 2, or 2 + 2 + 2 + 2.
"""

import numpy as np

from ..jit.decorators import Array, allocating_kernel, kernel
from ..jit.simd import popcount
from .matching import MAX_LEVELS, allocate_workspace, count_pairs
from .plan import BOTTOM, RANK, TOP, Patterns
from .quadrants import QuadrantTable, bound_half_count, build_table, join_quadrants


@kernel
def count_tile(
    words: Array,
    crossing_count: int,
    shared_mask: int,
    weight: int,
    left_sets: Array,
    right_sets: Array,
    patterns: Patterns,
) -> int:
    workspace = allocate_workspace()
    tops = bottoms = np.empty(0, np.uint64)
    right_tables = [_build_tables(words, right_set, shared_mask, patterns) for right_set in right_sets]
    total = 0
    for left_set in left_sets:
        top_left, bottom_left = _build_tables(words, left_set, shared_mask, patterns)
        top_rows, top_tie_start = _select_row_patterns(popcount(left_set[TOP]), left_set[RANK], patterns)
        bottom_rows, bottom_tie_start = _select_row_patterns(
            popcount(left_set[BOTTOM]), left_set[RANK], patterns
        )
        for index in range(len(right_sets)):
            if right_sets[index, RANK] > left_set[RANK]:
                break
            top_right, bottom_right = right_tables[index]
            tops = _ensure_capacity(tops, 2 * bound_half_count(top_left, top_right, top_rows))
            bottoms = _ensure_capacity(
                bottoms, MAX_LEVELS * bound_half_count(bottom_left, bottom_right, bottom_rows)
            )

            untied_count = join_quadrants(
                bottom_left, bottom_right, bottom_rows[:bottom_tie_start], bottoms, 0
            )
            bottom_stop = join_quadrants(
                bottom_left, bottom_right, bottom_rows[bottom_tie_start:], bottoms, untied_count
            )
            top_end = join_quadrants(top_left, top_right, top_rows[:top_tie_start], tops, 0)
            doubled_count = count_pairs(
                tops, top_end, bottoms, untied_count, bottom_stop, crossing_count, workspace
            )
            top_end = join_quadrants(top_left, top_right, top_rows[top_tie_start:], tops, 0)
            doubled_count += count_pairs(tops, top_end, bottoms, 0, bottom_stop, crossing_count, workspace)
            total += doubled_count * weight // (4 if right_sets[index, RANK] == left_set[RANK] else 2)
    return total


@allocating_kernel
def _build_tables(
    words: Array, columns: Array, shared_mask: int, patterns: Patterns
) -> tuple[QuadrantTable, QuadrantTable]:
    return (
        build_table(words[TOP], columns[TOP], shared_mask, patterns),
        build_table(words[BOTTOM], columns[BOTTOM], shared_mask, patterns),
    )


@allocating_kernel
def _select_row_patterns(queen_count: int, max_rank: int, patterns: Patterns) -> tuple[Array, int]:
    """Return the patterns of `queen_count` rows up to `max_rank`, and the number of them below `max_rank`."""
    candidates = patterns.ordered[patterns.starts[queen_count] : patterns.starts[queen_count + 1]]
    untied_count = selected_count = 0
    for pattern in candidates:
        untied_count += patterns.ranks[pattern] < max_rank
        selected_count += patterns.ranks[pattern] <= max_rank
    return candidates[:selected_count], untied_count


@allocating_kernel
def _ensure_capacity(buffer: Array, capacity: int) -> Array:
    # `capacity` is an overestimate, but pages that are never written use no physical memory.
    return buffer if len(buffer) >= capacity else np.empty(capacity + capacity // 2, np.uint64)
