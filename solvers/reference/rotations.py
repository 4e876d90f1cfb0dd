"""Count the solutions of N-Queens that a symmetry of the board fixes.

For N > 1 no reflection fixes a solution, so only the rotations need a search. It is small, because each
queen determines its whole orbit.
"""

from functools import cache
from itertools import product
from typing import Any

lazy import numpy as np

from ...problems import Instance
from ...problems.queens_detection import is_plain_queens
from ...problems.symmetries.permutations import Permutation, map_literal
from ..runtime.context import yield_or_cancel
lazy from ..jit.decorators import kernel

HALF_TURN, QUARTER_TURN = 2, 4  # the orbit size of a queen
MAX_N = 31  # the diagonals fit in a 64-bit integer
MIN_N_FOR_COMPILATION = 16
FRAME_SIZE = 5
ROWS, COLUMNS, RISING, FALLING, UNTRIED = range(FRAME_SIZE)  # the fields of a stack frame


def try_count_symmetric_queens(instance: Instance, element: Permutation) -> int | None:
    """Count the solutions that `element` fixes. Return None unless it rotates or reflects a plain queens board."""
    n, last = instance.n, instance.n - 1
    if not (is_plain_queens(instance) and 2 <= n <= MAX_N):
        return None
    squares = list(product(range(n), range(n)))
    images = [map_literal(element, square) for square in squares]
    for quarter_turns in range(4):
        if images == [(column, row) for row, column in squares]:
            return 0
        if quarter_turns and images == squares:
            return count_symmetric(n, HALF_TURN if quarter_turns == 2 else QUARTER_TURN)
        squares = [(column, last - row) for row, column in squares]
    return None


def count_symmetric(n: int, orbit_size: int) -> int:
    """Count the solutions that a rotation fixes, for `n` of at least 2. `orbit_size` is HALF_TURN or QUARTER_TURN."""
    search, stack = _search_symmetric, [0] * FRAME_SIZE * (n + 1)
    if n >= MIN_N_FOR_COMPILATION:
        search, stack = _compile_search(), np.array(stack, np.int64)
    total = 0
    for first_column in range(n // 2):
        yield_or_cancel()
        total += 2 * search(n, orbit_size, 1 << first_column, stack)  # the mirror image is symmetric too
    return total


@cache
def _compile_search() -> Any:
    return kernel(_search_symmetric)


def _search_symmetric(n: int, orbit_size: int, first_columns: int, stack: Any) -> int:
    """Search the empty rows depth-first, with the first queen in `first_columns`. Runs compiled or interpreted."""
    last, full_mask = n - 1, (1 << n) - 1
    # On an odd board the middle row is its own image, so its queen is in the centre.
    rows = columns = (n & 1) << n // 2
    rising = falling = (n & 1) << last
    total = frame = 0
    untried = full_mask & first_columns
    while untried or frame:
        if not untried:
            frame -= FRAME_SIZE
            rows, columns = stack[frame + ROWS], stack[frame + COLUMNS]
            rising, falling = stack[frame + RISING], stack[frame + FALLING]
            untried = stack[frame + UNTRIED]
            continue
        row = column = 0
        while rows >> row & 1:
            row += 1
        while not untried >> column & 1:
            column += 1
        untried &= untried - 1
        new_rows, new_columns, new_rising, new_falling, conflict = rows, columns, rising, falling, 0
        for _ in range(orbit_size):
            rising_index, falling_index = row + column, last - row + column
            conflict |= (
                new_rows >> row
                | new_columns >> column
                | new_rising >> rising_index
                | new_falling >> falling_index
            ) & 1
            new_rows, new_columns = new_rows | 1 << row, new_columns | 1 << column
            new_rising, new_falling = new_rising | 1 << rising_index, new_falling | 1 << falling_index
            row, column = (last - row, last - column) if orbit_size == HALF_TURN else (column, last - row)
        if conflict:
            continue
        if new_rows == full_mask:
            total += 1
            continue
        stack[frame + ROWS], stack[frame + COLUMNS] = rows, columns
        stack[frame + RISING], stack[frame + FALLING] = rising, falling
        stack[frame + UNTRIED] = untried
        frame += FRAME_SIZE
        rows, columns, rising, falling = new_rows, new_columns, new_rising, new_falling
        while rows >> row & 1:
            row += 1
        untried = full_mask & ~(columns | rising >> row | falling >> last - row)
    return total
