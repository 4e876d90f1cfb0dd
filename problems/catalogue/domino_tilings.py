"""Domino tilings. There is a variable for each domino position, which is 1 if a domino occupies it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, product, starmap

from ..arrays import Array
from ..instance import Solution
from ..nodes import Constraint
from ..nodes.sums import sum_expressions
from ..problem import Problem
from ..reference_counts import get_reference_counts
lazy from ..symmetries import Generator, Symmetry

type Cell = tuple[int, int]


class DominoTilings(Problem):
    """Dominoes that cover a 2N x 2N board, with no overlap."""

    name = "domino-tilings"
    sizes = range(1, 3)
    max_n = 50
    known_counts, source = get_reference_counts(name)

    def domains(self, n: int) -> Iterable[Iterable[int]]:
        return [range(2)] * len(_list_positions(n))

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        dominoes_by_cell = defaultdict(list)
        for is_occupied, cells in zip(x, _list_positions(n), strict=True):
            for cell in cells:
                dominoes_by_cell[cell].append(is_occupied)
        return [sum_expressions(dominoes) == 1 for dominoes in dominoes_by_cell.values()]

    def symmetries(self, n: int, x: Array) -> Iterable[Symmetry]:
        """Yield two reflections, which generate the symmetries of the board."""
        domino_by_cells = dict(zip(map(frozenset, _list_positions(n)), x, strict=True))
        for reflect in (lambda row, column: (2 * n - 1 - row, column), lambda row, column: (column, row)):
            yield Generator(
                x, [domino_by_cells[frozenset(starmap(reflect, cells))] for cells in domino_by_cells]
            )

    def is_solution(self, n: int, solution: Solution) -> bool:
        # 2 * n * n dominoes can cover the board only if none overlap.
        is_covered = all(map(all, self.draw(n, solution)))
        return is_covered and set(solution) <= {0, 1} and sum(solution) == 2 * n * n

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        symbols = {}
        for first, second in compress(_list_positions(n), solution):
            symbols[first], symbols[second] = ("◀", "▶") if first[0] == second[0] else ("▲", "▼")
        return [[symbols.get((row, column), "") for column in range(2 * n)] for row in range(2 * n)]


def _list_positions(n: int) -> list[tuple[Cell, Cell]]:
    """Return each cell paired with its right and then its lower neighbour, in row-major order."""
    return [
        ((row, column), neighbour)
        for row, column in product(range(2 * n), repeat=2)
        for neighbour in ((row, column + 1), (row + 1, column))
        if max(neighbour) < 2 * n
    ]
