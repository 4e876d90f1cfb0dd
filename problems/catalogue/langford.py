"""Langford pairings. Variable k - 1 is the position of the first k."""

from collections.abc import Iterable

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Symmetry


class Langford(Problem):
    """Two each of 1..N in a row, with k numbers between the two k's. A reversal counts once."""

    name = "langford"
    sizes = range(1, 9)
    max_n = 40
    known_counts, source = get_reference_counts(name)

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(2 * n - k - 1) for k in range(1, n + 1)]

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent([*x, *(x[k - 1] + k + 1 for k in range(1, n + 1))])
        if n:
            yield (
                x[0] <= n - 2
            )  # of a sequence and its reversal, keep the one whose first 1 has the lower index

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        """Return none: the constraints already keep one of a sequence and its reversal."""
        return ()

    def is_solution(self, n: int, solution: Solution) -> bool:
        row = self.draw(n, solution)[0]
        return "" not in row and (not row or row.index("1") < row[::-1].index("1"))

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        cells = {
            position: str(k) for k, first in enumerate(solution, 1) for position in (first, first + k + 1)
        }
        return [[cells.get(position, "") for position in range(2 * n)]]
