"""Count queens row by row, one vector of partial boards at a time.

A scalar search loses most of its time to mispredicted branches. Here each depth has a small stack of states. One pass
pops a batch from a stack and places a queen on each state's lowest untried square. States with remaining squares are
pushed back, and children with a free square in the next row are pushed onto the next stack.

A *board* is one mask of allowed columns for each row. A *state* is four masks, relative to its next row: the used
columns, the squares attacked along each diagonal, and the untried squares.

Invariant: a pass runs only when the next stack holds fewer than DESCENT_THRESHOLD states, and adds at most
BATCH_SIZE, so no stack exceeds STACK_CAPACITY. A propagated board has no unfixed row or at least two, because a
single one would have one column left.
"""

import numpy as np

from ...jit.decorators import Array, inline_kernel, kernel
from ...jit.simd import (
    LANES_32,
    Vector,
    broadcast_scalar,
    compress_store,
    count_lanes,
    find_lowest_bit,
    is_nonzero,
    load_vector,
    popcount,
    store_vector,
)
from ...runtime.context import yield_or_cancel

LOOK_AHEAD = 2  # a child also needs a free square this many unfixed rows ahead; more checks are slower
BATCH_SIZE = 512
DESCENT_THRESHOLD = 256
STACK_CAPACITY = DESCENT_THRESHOLD + BATCH_SIZE + LANES_32
COLUMNS, RISING, FALLING, UNTRIED = (field * STACK_CAPACITY for field in range(4))
STACK_SIZE = 4 * STACK_CAPACITY
PASSES_PER_CALL = 100_000  # tens of milliseconds, since compiled code does not handle Ctrl-C

# The fields of `cursor`, which makes the search resumable.
BOARD, DEPTH, DEPTH_COUNT = range(3)
BETWEEN_BOARDS = -1


def count_boards(boards: Array, weights: Array) -> int:
    """Return the sum of the solution counts of `boards` (at most 32 rows), times `weights`. Modifies `boards`."""
    n = boards.shape[1]
    stacks = np.zeros((n + 1) * STACK_SIZE, np.uint32)
    sizes = np.zeros(n + 1, np.int64)
    unfixed_rows = np.zeros((2, n + 1), np.uint32)
    cursor = np.array([0, BETWEEN_BOARDS, 0], np.int64)
    weighted_count = 0
    while cursor[BOARD] < len(boards):
        yield_or_cancel()
        weighted_count += _resume_search(
            boards, weights, unfixed_rows[0], unfixed_rows[1], stacks, sizes, cursor
        )
    return weighted_count


@kernel
def _resume_search(
    boards: Array, weights: Array, rows: Array, allowed: Array, stacks: Array, sizes: Array, cursor: Array
) -> int:
    """Run up to PASSES_PER_CALL passes from `cursor`, and return their weighted solution count."""
    board, depth, depth_count = cursor[BOARD], cursor[DEPTH], cursor[DEPTH_COUNT]
    weighted_count = 0
    for _ in range(PASSES_PER_CALL):
        if depth != BETWEEN_BOARDS:
            weighted_count += weights[board] * _expand_batch(stacks, sizes, depth, depth_count, rows, allowed)
            depth = _select_next_depth(sizes, depth, depth_count)
        elif _propagate_fixed_rows(boards[board]):
            depth_count = _list_unfixed_rows(boards[board], rows, allowed)
            if depth_count == 0:
                weighted_count += weights[board]
            else:
                stacks[COLUMNS] = stacks[RISING] = stacks[FALLING] = 0
                stacks[UNTRIED] = allowed[0]
                sizes[0], depth = 1, 0
        if depth == BETWEEN_BOARDS:
            board += 1
            if board == len(boards):
                break
    cursor[BOARD], cursor[DEPTH], cursor[DEPTH_COUNT] = board, depth, depth_count
    return weighted_count


@inline_kernel
def _propagate_fixed_rows(board: Array) -> bool:
    """Remove the squares that each single-square row attacks, to a fixpoint. Return False if a row is empty."""
    propagated_rows = 0
    row = 0
    while row < len(board):
        if board[row] == 0:
            return False
        if popcount(board[row]) == 1 and not propagated_rows >> row & 1:
            propagated_rows |= 1 << row
            queen = 1 << find_lowest_bit(board[row])
            for other_row in range(len(board)):
                distance = abs(other_row - row)
                if distance:
                    board[other_row] &= ~(queen | queen << distance | queen >> distance)
            row = 0
        else:
            row += 1
    return True


@inline_kernel
def _list_unfixed_rows(board: Array, rows: Array, allowed: Array) -> int:
    """Write the unfixed rows to `rows` and `allowed`, from the more constrained end. Return their count."""
    n = len(board)
    size_skew = 0
    for row in range(n):
        if popcount(board[row]) > 1:
            size_skew += popcount(board[row]) * (2 * row - n + 1)
    depth_count = 0
    for position in range(n):
        squares = board[position if size_skew >= 0 else n - 1 - position]
        if popcount(squares) > 1:
            rows[depth_count], allowed[depth_count] = position, squares
            depth_count += 1
    return depth_count


@inline_kernel
def _expand_batch(
    stacks: Array, sizes: Array, depth: int, depth_count: int, rows: Array, allowed: Array
) -> int:
    """Run one pass over the top batch of the stack at `depth`. Return the number of completed solutions."""
    stack_offset, child_stack_offset = depth * STACK_SIZE, (depth + 1) * STACK_SIZE
    size = sizes[depth]
    retained_count = max(size - BATCH_SIZE, 0)
    child_count = sizes[depth + 1]
    gap, next_allowed = rows[depth + 1] - rows[depth], allowed[depth + 1]
    far_depth = min(depth + 1 + LOOK_AHEAD, depth_count - 1)
    far_gap, far_allowed = rows[far_depth] - rows[depth + 1], allowed[far_depth]
    # Pad the lanes after the last state with no untried square and no free column, so they produce no output.
    store_vector(stacks, stack_offset + UNTRIED + size, broadcast_scalar(np.uint32(0)))
    store_vector(stacks, stack_offset + COLUMNS + size, ~broadcast_scalar(np.uint32(0)))
    solution_count = 0
    for offset in range(retained_count, size, LANES_32):
        columns = load_vector(stacks, stack_offset + COLUMNS + offset)
        untried = load_vector(stacks, stack_offset + UNTRIED + offset)
        rising = load_vector(stacks, stack_offset + RISING + offset)
        falling = load_vector(stacks, stack_offset + FALLING + offset)
        remaining = untried & (untried - 1)
        queen = untried ^ remaining

        has_remaining = is_nonzero(remaining)
        _push_states(
            stacks, stack_offset + retained_count, has_remaining, columns, rising, falling, remaining
        )
        retained_count += count_lanes(has_remaining)

        columns, rising, falling = columns | queen, (rising | queen) << gap, (falling | queen) >> gap
        free = ~(columns | rising | falling) & next_allowed
        far_free = ~(columns | rising << far_gap | falling >> far_gap) & far_allowed
        is_feasible = is_nonzero(free) & is_nonzero(far_free)
        if depth + 2 == depth_count:
            solution_count += count_lanes(is_feasible)  # one column is left, so a free square is one solution
        else:
            _push_states(
                stacks, child_stack_offset + child_count, is_feasible, columns, rising, falling, free
            )
            child_count += count_lanes(is_feasible)
    sizes[depth], sizes[depth + 1] = retained_count, child_count
    return solution_count


@inline_kernel
def _push_states(
    stacks: Array,
    offset: int,
    mask: Vector,
    columns: Vector,
    rising: Vector,
    falling: Vector,
    untried: Vector,
) -> None:
    compress_store(stacks, offset + COLUMNS, columns, mask)
    compress_store(stacks, offset + RISING, rising, mask)
    compress_store(stacks, offset + FALLING, falling, mask)
    compress_store(stacks, offset + UNTRIED, untried, mask)


@inline_kernel
def _select_next_depth(sizes: Array, depth: int, depth_count: int) -> int:
    """Select the stack to expand next, so that batches are large and no stack overflows."""
    if sizes[depth + 1] >= DESCENT_THRESHOLD:
        return depth + 1
    for ancestor_depth in range(depth, -1, -1):
        if sizes[ancestor_depth] >= DESCENT_THRESHOLD:
            return ancestor_depth
    for shallowest in range(depth_count):
        if sizes[shallowest]:
            return shallowest
    return BETWEEN_BOARDS
