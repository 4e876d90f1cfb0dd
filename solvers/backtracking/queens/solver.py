"""Count and partition queens boards."""

from collections.abc import Sequence

import numpy as np

from ....problems import Instance
from ....problems.queens_detection import is_plain_queens, is_queens
from ...solver import Part, restrict_to_part, split_domains
from .simd_search import count_boards
from .symmetry_breaking import list_canonical_boards

MAX_ROWS = 32  # a row is one 32-bit lane; larger boards use the general searches
MIN_ROWS_FOR_FINE_PARTS = 19


def is_supported_board(instance: Instance) -> bool:
    return is_queens(instance) and instance.n <= MAX_ROWS


def count_board(board: Instance) -> int:
    if _is_symmetric(board):
        return sum(count_board_part(board, part) for part in partition_board(board))
    row_masks = [sum(1 << column for column in domain) for domain in board.domains]
    return count_boards(np.array([row_masks], np.uint32), np.ones(1, np.int64))


def partition_board(board: Instance) -> Sequence[Part]:
    """Return domain slices or, for a symmetric `board`, edge queens as [top, bottom, left_start, left_stop]."""
    if not _is_symmetric(board):
        return split_domains(board)
    n = board.n
    width = 1 if n >= MIN_ROWS_FOR_FINE_PARTS else n
    # In a canonical arrangement, no edge queen is nearer to a corner than the top one.
    return [
        [top, bottom, left, min(left + width, n - top)]
        for top in range((n + 1) // 2)
        for bottom in range(top, n - top)
        for left in range(top, n - top, width)
    ]


def count_board_part(board: Instance, part: Part) -> int:
    if not _is_symmetric(board):
        return count_board(restrict_to_part(board, part))
    top, bottom, left_start, left_stop = part
    capacity = (left_stop - left_start) * board.n
    boards, weights = np.empty((capacity, board.n), np.uint32), np.empty(capacity, np.int64)
    board_count = list_canonical_boards(top, bottom, left_start, left_stop, boards, weights)
    return count_boards(boards[:board_count], weights[:board_count]) if board_count else 0


def _is_symmetric(board: Instance) -> bool:
    return board.n > 0 and is_plain_queens(board)
