"""N-Queens and two variants. Variable r is the column of row r's piece."""

from collections.abc import Iterable
from itertools import combinations

from ..arrays import Array
from ..instance import Solution
from ..limits import MAX_BOARD_N
from ..nodes import AllDifferent, Constraint, Table
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Square, Symmetry


class Queens(Problem):
    """N queens on an N x N board, none attacking another."""

    name = "queens"
    piece = "Q"
    sizes = range(1, 11)
    max_n = 128
    max_board_n = MAX_BOARD_N
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts("queens-unique")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.max_board_n = 0  # a variant's pieces may attack differently

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * n

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        yield AllDifferent(x[row] + row for row in range(n))
        yield AllDifferent(x[row] - row for row in range(n))

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        yield Square(x)

    def is_solution(self, n: int, solution: Solution) -> bool:
        return not any(
            self.is_attack(n, lower - upper, solution[lower] - solution[upper])
            for upper, lower in combinations(range(n), 2)
        )

    def is_attack(self, n: int, row_offset: int, column_offset: int) -> bool:
        return abs(column_offset) in (0, row_offset)


class ToroidalQueens(Queens):
    """Queens on a board whose diagonals wrap around."""

    name = "toroidal-queens"
    sizes = range(1, 12)
    max_n = 40
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry = Problem.counts_up_to_symmetry

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        for upper, lower in combinations(range(n), 2):
            gap = lower - upper
            diagonal = [(column, (column + shift) % n) for column in range(n) for shift in (gap, -gap)]
            yield Table([x[upper], x[lower]], diagonal, allowed=False)

    def is_attack(self, n: int, row_offset: int, column_offset: int) -> bool:
        return (
            column_offset == 0
            or (row_offset + column_offset) % n == 0
            or (row_offset - column_offset) % n == 0
        )


class Superqueens(Queens):
    """Queens that also move as knights."""

    name = "superqueens"
    sizes = range(1, 12)
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts("superqueens-unique")

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield from super().constraints(n, x)
        for row_offset, column_offset in ((1, 2), (1, -2), (2, 1), (2, -1)):
            for row in range(n - row_offset):
                yield x[row + row_offset] != x[row] + column_offset

    def is_attack(self, n: int, row_offset: int, column_offset: int) -> bool:
        return super().is_attack(n, row_offset, column_offset) or row_offset * abs(column_offset) == 2
