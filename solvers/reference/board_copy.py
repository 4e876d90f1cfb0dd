"""Keep a 2-D board of attacked squares, and copy it for each queen placed."""

from collections.abc import Iterator

from ...problems import Instance
from .base import TreeSearch


class BoardCopy(TreeSearch):
    name = "board-copy"

    def iterate_nodes(self, instance: Instance) -> Iterator[list[int]]:
        n = instance.n

        def visit_node(placement: list[int], attacked: list[list[bool]]) -> Iterator[list[int]]:
            yield placement
            row = len(placement)
            if row < n:
                for column in instance.domains[row]:
                    if not attacked[row][column]:
                        yield from visit_node([*placement, column], copy_with_queen(attacked, row, column))

        return visit_node([], [[False] * n for _ in range(n)])


def copy_with_queen(attacked: list[list[bool]], row: int, column: int) -> list[list[bool]]:
    board = [line.copy() for line in attacked]
    for distance in range(1, len(board) - row):
        for square in (column - distance, column, column + distance):
            if 0 <= square < len(board):
                board[row + distance][square] = True
    return board
