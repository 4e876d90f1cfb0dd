"""All-interval series. Variable i is the series' i-th number."""

from collections.abc import Iterable
from itertools import pairwise

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Generator, Reversal, Symmetry


class AllInterval(Problem):
    """An order of 0..N-1 in which the distances between neighbours are all different."""

    name = "all-interval"
    sizes = range(1, 9)
    max_n = 40
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * n

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        # Two distances are equal when one difference equals the other or its negation.
        yield AllDifferent(
            difference for left, right in pairwise(x) for difference in (left - right, right - left)
        )

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        yield Reversal(x)
        yield Generator(x, [n - 1 - number for number in x])

    def is_solution(self, n: int, solution: Solution) -> bool:
        distances = [abs(left - right) for left, right in pairwise(solution)]
        return sorted(solution) == list(range(n)) and sorted(distances) == list(range(1, n))

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        """Draw the series, with each distance below the gap that it measures."""
        numbers = [cell for value in solution for cell in (str(value), " ")]
        distances = [cell for left, right in pairwise(solution) for cell in (" ", str(abs(left - right)))]
        return [numbers[:-1], [*distances, " "]]
