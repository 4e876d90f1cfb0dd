"""Problems that have one variable for each cell of a square, in row-major order."""

from collections.abc import Sequence

from ..instance import Solution


def split_rows[Item](side: int, cells: Sequence[Item]) -> list[Sequence[Item]]:
    return [cells[row * side : (row + 1) * side] for row in range(side)]


def draw_square(side: int, solution: Solution) -> list[list[str]]:
    return [list(map(str, row)) for row in split_rows(side, solution)]
