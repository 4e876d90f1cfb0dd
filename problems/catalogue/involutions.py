"""Involutions. Variable i is the partner of i, which may be i itself."""

from collections.abc import Iterable
from itertools import combinations

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import LiteralGenerator, Subgroup, Symmetry


class Involutions(Problem):
    """Permutations of 0..N-1 that are their own inverse."""

    name = "involutions"
    piece = "●"
    sizes = range(1, 8)
    max_n = 100
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * n

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        for i, j in combinations(range(n), 2):
            yield (x[i] == j) == (x[j] == i)

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        """Yield every relabelling of 0..N-1."""

        def swap_labels(first: int, second: int) -> Symmetry:
            swap = {first: second, second: first}
            return LiteralGenerator(x, lambda i, partner: (swap.get(i, i), swap.get(partner, partner)))

        yield Subgroup(swap_labels(label, label + 1) for label in range(n - 1))

    def is_solution(self, n: int, solution: Solution) -> bool:
        return sorted(zip(solution, range(n), strict=True)) == list(enumerate(solution))
