"""Costas arrays. Variable r is the column of row r's dot."""

from collections.abc import Iterable
from itertools import combinations

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Square, Symmetry


class Costas(Problem):
    """One dot in each row and column, and no two pairs of dots the same step apart."""

    name = "costas"
    piece = "●"
    sizes = range(1, 8)
    max_n = 40
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * n

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        for gap in range(1, n - 1):
            yield AllDifferent(x[row + gap] - x[row] for row in range(n - gap))

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        yield Square(x)

    def is_solution(self, n: int, solution: Solution) -> bool:
        displacements = [
            (lower_row - upper_row, lower_column - upper_column)
            for (upper_row, upper_column), (lower_row, lower_column) in combinations(enumerate(solution), 2)
        ]
        return sorted(solution) == list(range(n)) and len(set(displacements)) == len(displacements)
