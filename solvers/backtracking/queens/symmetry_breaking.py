"""Break the eight symmetries of an unrestricted board by fixing the queens on its four edges.

An *arrangement* gives the columns of the queens in the top and bottom rows, and the rows of the queens in the left
and right columns. A corner queen serves two edges. Symmetric arrangements have equal solution counts, so only the
*canonical* (lexicographically smallest) one of each orbit is searched, weighted by the orbit's size.
"""

from ...jit.decorators import Array, inline_kernel, kernel

SYMMETRY_COUNT = 8


@kernel
def list_canonical_boards(
    top: int, bottom: int, left_start: int, left_stop: int, boards: Array, weights: Array
) -> int:
    """Write each canonical arrangement with the given edge queens to `boards` and `weights`. Return their count."""
    n = boards.shape[1]
    last_index = n - 1
    board_count = 0
    for left in range(left_start, left_stop):
        for right in range(n):
            weight = _compute_orbit_weight(last_index, top, bottom, left, right)
            if weight:
                board = boards[board_count]
                for row in range(n):
                    board[row] = (1 << n) - 1
                # Conflicting queens in one row empty its mask, and the board counts 0.
                board[0] &= 1 << top
                board[last_index] &= 1 << bottom
                board[left] &= 1
                board[right] &= 1 << last_index
                weights[board_count] = weight
                board_count += 1
    return board_count


@inline_kernel
def _compute_orbit_weight(last_index: int, top: int, bottom: int, left: int, right: int) -> int:
    """Return the size of the arrangement's orbit if the arrangement is canonical, and otherwise 0."""
    original = (top, bottom, left, right)
    stabilizer_size = 0
    for _ in range(4):
        top, bottom, left, right = last_index - left, last_index - right, bottom, top  # rotate by 90 degrees
        for image in ((top, bottom, left, right), (left, right, top, bottom)):
            if image < original:
                return 0
            stabilizer_size += image == original
    return SYMMETRY_COUNT // stabilizer_size
