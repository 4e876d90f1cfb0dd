"""Select the pairs of half boards to count, so that each symmetry class of solutions is visited once.

Rows and columns are numbered by their distance from the middle. A *pattern* has one bit for each of them.
Every solution has four patterns, one for each side: which left columns have their queen in the top half,
the same for the right columns, and which top rows and which bottom rows have their queen on the left.
The symmetries permute the sides and complement their patterns, so a pattern and its complement share a
*rank*, and only solutions whose left pattern has the highest rank are counted.

An odd board also has a middle row. Each *opening* fixes that row's queen. In the centre, it leaves the
symmetry of an even board. Anywhere else the opening breaks all the symmetry: that queen is on the right,
and the middle column's queen is above the centre and further from it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

import numpy as np

from ..jit.decorators import Array

SYMMETRY_COUNT = 8
BLOCKED = 2**64 - 1
COLUMN_SET_FIELD_COUNT = 3
TOP, BOTTOM, RANK = range(
    COLUMN_SET_FIELD_COUNT
)  # the fields of a column set: its columns in each half, and its pattern's rank


class Patterns(NamedTuple):
    ranks: Array  # indexed by pattern
    ordered: Array  # all patterns, sorted by popcount and then by rank
    starts: Array  # starts[k] is the index in `ordered` of the first pattern with k bits


@dataclass(frozen=True)
class Opening:
    words: Array  # [half, column, row]: a bit for each diagonal of that square, or BLOCKED
    crossing_count: int  # the number of diagonals that both halves can use; they have the lowest bits
    shared_mask: int  # a mask of the diagonals that reach more than one quadrant
    weight: int
    left_sets: list[Array]  # column sets in order of rank, by their number of columns in the top half
    right_sets: list[Array]  # the same, by the number of top columns that they need on the left


@lru_cache(maxsize=4)
def build_patterns(side: int) -> Patterns:
    full_mask = (1 << side) - 1
    all_patterns = np.arange(full_mask + 1)
    ranks = np.minimum(all_patterns, full_mask ^ all_patterns)
    ordered = np.lexsort((ranks, np.bitwise_count(all_patterns)))
    starts = np.array([0, *accumulate(comb(side, bits) for bits in range(side + 1))])
    return Patterns(ranks, ordered, starts)


def list_opening_offsets(n: int) -> range:
    """Return, for each opening, the distance of the middle row's queen to the right of the centre."""
    return range(max(n // 2, 1) if n % 2 else 1)


@lru_cache(maxsize=16)
def build_opening(n: int, offset: int) -> Opening:
    side = n // 2
    full_mask = (1 << side) - 1
    ranks = build_patterns(side).ranks.tolist()
    left_sets: list[list[tuple[int, int, int]]] = [[] for _ in range(side + 2)]
    right_sets: list[list[tuple[int, int, int]]] = [[] for _ in range(side + 2)]
    middle_column, occupied_column = (1 << side, 1 << offset - 1) if offset else (0, 0)
    for pattern in sorted(range(full_mask + 1), key=ranks.__getitem__):
        complement = full_mask ^ pattern
        if offset or pattern <= complement:
            rank = len(ranks) if offset else ranks[pattern]
            top = _reverse_bits(pattern, side) | middle_column
            left_sets[top.bit_count()].append((top, _reverse_bits(complement, side), rank))
        if not pattern & occupied_column:
            columns = pattern << n - side, (complement ^ occupied_column) << n - side
            right_sets[side - pattern.bit_count()].append((*columns, ranks[pattern]))
    return Opening(
        *_assign_diagonal_bits(n, offset),
        # With no rows at all, a pattern is its own complement, and flipping the board changes nothing.
        weight=SYMMETRY_COUNT if side else SYMMETRY_COUNT // 2,
        left_sets=[
            np.array(column_sets, np.int64).reshape(-1, COLUMN_SET_FIELD_COUNT) for column_sets in left_sets
        ],
        right_sets=[
            np.array(column_sets, np.int64).reshape(-1, COLUMN_SET_FIELD_COUNT) for column_sets in right_sets
        ],
    )


def iterate_squares(n: int, size: int) -> Iterator[list[int]]:
    """Partition the pairs of column sets into squares of side `size`, and yield those with a pair to count.

    Each is [offset, top columns on the left, first left set, first right set].
    """
    for offset in list_opening_offsets(n):
        opening = build_opening(n, offset)
        for top_left_count, (left_sets, right_sets) in enumerate(
            zip(opening.left_sets, opening.right_sets, strict=True)
        ):
            right_ranks = right_sets[:, RANK].tolist()
            for left_start in range(0, len(left_sets), size):
                max_rank = int(left_sets[left_start : left_start + size, RANK].max())
                for right_start in range(0, len(right_sets), size):
                    if right_ranks[right_start] <= max_rank:
                        yield [offset, top_left_count, left_start, right_start]


def _reverse_bits(pattern: int, side: int) -> int:
    return int(f"{pattern:0{side}b}"[::-1], 2)


def _iterate_free_squares(n: int, offset: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield (half, column, distance from the middle, row) for each square that opening `offset` leaves free."""
    side = n // 2
    for distance in range(side):
        for half, row in enumerate((side - 1 - distance, n - side + distance)):
            for column in range(n):
                is_attacked = n % 2 and abs(column - side - offset) in (0, distance + 1)
                breaks_symmetry_order = n % 2 and column == side and (half == BOTTOM or distance < offset)
                if not is_attacked and not breaks_symmetry_order:
                    yield half, column, distance, row


def _assign_diagonal_bits(n: int, offset: int) -> tuple[Array, int, int]:
    """Assign a bit to each diagonal: those that cross the middle first, the longest of them lowest.

    Return the fields `words`, `crossing_count` and `shared_mask` of an Opening.
    """
    squares_by_diagonal = defaultdict(list)
    for half, column, distance, row in _iterate_free_squares(n, offset):
        for diagonal in (("rising", row + column), ("falling", row - column)):
            squares_by_diagonal[diagonal].append((half, column, distance))

    def get_quadrants(diagonal: list[tuple[int, int, int]]) -> set[tuple[int, bool]]:
        return {(half, column >= n - n // 2) for half, column, _ in diagonal}

    def count_crossing_pairs(diagonal: list[tuple[int, int, int]]) -> int:
        bottom_count = sum(half for half, _, _ in diagonal)
        return bottom_count * (len(diagonal) - bottom_count)

    shared_diagonals = sorted(
        (diagonal for diagonal in squares_by_diagonal.values() if len(get_quadrants(diagonal)) > 1),
        key=count_crossing_pairs,
        reverse=True,
    )
    bits = list(enumerate(shared_diagonals))
    # A diagonal inside one quadrant is masked out once that quadrant is built, so quadrants reuse its bit.
    next_private_bit: defaultdict[tuple[int, bool], int] = defaultdict(lambda: len(shared_diagonals))
    for diagonal in squares_by_diagonal.values():
        quadrant, *other_quadrants = get_quadrants(diagonal)
        if not other_quadrants:
            bits.append((next_private_bit[quadrant], diagonal))
            next_private_bit[quadrant] += 1
    words: defaultdict[tuple[int, int, int], int] = defaultdict(int)
    for bit, diagonal in bits:
        for square in diagonal:
            words[square] |= 1 << bit
    table = np.full((2, n, n // 2), BLOCKED, np.uint64)
    for square, word in words.items():
        table[square] = word
    return (
        table,
        sum(count_crossing_pairs(diagonal) > 0 for diagonal in shared_diagonals),
        (1 << len(shared_diagonals)) - 1,
    )
