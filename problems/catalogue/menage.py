"""Ménage seatings. Variable i is the chair of the partner of the guest who sits between chairs i and i + 1."""

from collections.abc import Iterable

from ..arrays import Array
from ..instance import Solution
from ..nodes import AllDifferent, Constraint
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Generator, Symmetry


class Menage(Problem):
    """One of each of N couples has every other chair at a round table. Seat the rest, with no couple together."""

    name = "menage"
    sizes = range(1, 8)
    max_n = 100
    known_counts, source = get_reference_counts(name)
    counts_up_to_symmetry, _ = get_reference_counts(f"{name}-unique")

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(n)] * n

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        yield AllDifferent(x)
        for couple in range(n):
            yield x[couple] != couple
            yield x[couple] != (couple + 1) % n

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        """Yield the rotation of the table by one couple."""
        yield Generator(x, [(x[couple - 1] + 1) % n for couple in range(n)])

    def is_solution(self, n: int, solution: Solution) -> bool:
        table = self.draw(n, solution)[0]
        return "" not in table and all(table[position - 1] != table[position] for position in range(2 * n))

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        """Draw the couple index of each guest, in order around the table."""
        couple_by_chair = {chair: str(couple) for couple, chair in enumerate(solution)}
        return [[guest for chair in range(n) for guest in (couple_by_chair.get(chair, ""), str(chair))]]
