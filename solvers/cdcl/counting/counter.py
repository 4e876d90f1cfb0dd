"""Run the counting search from Python, in slices."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...jit.big_integers import to_int
from ..decomposition.ordering import OrderedCnf
from ..sat.interface import try_assume, undo_levels
from ..slicing import run_in_slices
from .search_kernel import continue_search
from .state import SearchLimits, create_search


class CubeCounter:
    """Counts the solutions that extend one cube after another. They share its cache and its learnt clauses."""

    def __init__(self, ordered: OrderedCnf, limits: SearchLimits) -> None:
        self.ordered, self.search = ordered, create_search(ordered, limits)
        self._is_refuted = False

    def begin_count(self, cube: Sequence[int]) -> None:
        """Begin to count the solutions in which the literals `cube` are true. The previous count must be complete."""
        solver = self.search.solver
        self._is_refuted = bool(solver.is_unsatisfiable) or not try_assume(solver, np.array(cube, np.int32))
        self.search.depth = -1
        if self._is_refuted:
            undo_levels(solver, 0)

    def continue_count(self, max_cost: float = math.inf) -> int | None:
        """Return the count, or None if it needs more than about `max_cost`."""
        if self._is_refuted:
            return 0
        if run_in_slices(self.search.solver, max_cost, partial(continue_search, self.search)):
            return to_int(self.search.numbers) << self.ordered.cnf.free_count
        return None
