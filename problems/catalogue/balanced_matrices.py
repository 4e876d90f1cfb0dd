"""Balanced matrices. Variable r * 2n + c is the entry in row r and column c."""

from collections.abc import Iterable

from ..arrays import Array
from ..instance import Solution
from ..nodes import Constraint
from ..nodes.sums import sum_expressions
from ..problem import Problem
from ..reference_counts import get_reference_counts
from .squares import draw_square, split_rows
lazy from ..symmetries import Columns, Rows, Symmetry


class BalancedMatrices(Problem):
    """A 2N x 2N matrix with N zeros and N ones in every row and column."""

    name = "balanced-matrices"
    sizes = range(1, 3)
    max_n = 50
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(2)] * (2 * n) ** 2

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        side = 2 * n
        for line in range(side):
            yield sum_expressions(x[line * side : (line + 1) * side]) == n
            yield sum_expressions(x[line::side]) == n

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        matrix = split_rows(2 * n, x)
        return Rows(matrix), Columns(matrix)

    def is_solution(self, n: int, solution: Solution) -> bool:
        rows = self.draw(n, solution)
        return all(line.count("0") == line.count("1") == n for line in [*rows, *zip(*rows, strict=True)])

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        return draw_square(2 * n, solution)
