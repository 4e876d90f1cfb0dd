"""Colourings of a grid. Variable r * n + c is the colour in row r and column c."""

from collections.abc import Iterable
from itertools import pairwise

from ..arrays import Array
from ..instance import Solution
from ..nodes import Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
from .squares import draw_square, split_rows
lazy from ..symmetries import Square, Symmetry, Values


class GridColourings(Problem):
    """An N x N grid in three colours, where cells that share a side differ."""

    name = "grid-colourings"
    sizes = range(1, 4)
    max_n = 100
    known_counts, source = get_reference_counts(name)

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(3)] * (n * n)

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        for cell in range(n * n):
            if cell % n:
                yield x[cell] != x[cell - 1]
            if cell >= n:
                yield x[cell] != x[cell - n]

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        return Square(split_rows(n, x)), Values(x)

    def is_solution(self, n: int, solution: Solution) -> bool:
        rows = self.draw(n, solution)
        lines = [*rows, *zip(*rows, strict=True)]
        return set(solution) <= {0, 1, 2} and all(
            first != second for line in lines for first, second in pairwise(line)
        )

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        return draw_square(n, solution)
