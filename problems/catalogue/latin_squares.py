"""Latin squares. Variable r * n + c is the symbol in row r and column c."""

from collections.abc import Iterable

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
from .squares import draw_square, split_rows
lazy from ..symmetries import Columns, Rows, Symmetry, Values


class LatinSquares(Problem):
    """An N x N grid with each of 0..N-1 once in every row and column."""

    name = "latin-squares"
    sizes = range(1, 5)
    max_n = 40
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * (n * n)

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        for line in range(n):
            yield AllDifferent(x[line * n : (line + 1) * n])
            yield AllDifferent(x[line::n])

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        square = split_rows(n, x)
        return Rows(square), Columns(square), Values(square)

    def is_solution(self, n: int, solution: Solution) -> bool:
        rows = self.draw(n, solution)
        symbols = {str(symbol) for symbol in range(n)}
        return all(set(line) == symbols for line in [*rows, *zip(*rows, strict=True)])

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        return draw_square(n, solution)
