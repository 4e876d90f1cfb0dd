"""Run the stages of a count, and split it into cubes if none of them finishes it.

The stages depend only on the formula, so every process that counts a part arrives at the same last one.
"""

import threading
import zlib
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .cnf import DEFINED, Cnf
from .counting.counter import CubeCounter
from .counting.state import SearchLimits
from .sat.interface import create_solver, normalise_cnf, try_assume, undo_levels
from .stages import CLAUSE_STAGES, PreparedFormula, Stage


class Cube(NamedTuple):
    checksum: int
    """Of the last stage's formula, to whose variables the literals refer."""
    literals: Sequence[int]


class CountPlan:
    def __init__(self, cnf: Cnf, limits: SearchLimits, stages: Sequence[Stage] = CLAUSE_STAGES) -> None:
        """Plan to count `cnf`. `limits` are those of a search that runs alone, as those of the `stages` do."""
        self._limits, self._pending_stages = limits, deque(stages)
        self._formula = PreparedFormula(normalise_cnf(cnf), Stage(()))
        self._total: int | None = None
        self._idle_counters = deque[CubeCounter]()
        self._lock = threading.Lock()

    def count_all(self) -> int:
        total = self._search_while_planning()
        return self._count_literals((), self._limits) if total is None else total

    def build_cubes(self, target_count: int) -> list[Cube]:
        """Return about `target_count` cubes whose counts add up to the formula's, or none if that is known."""
        if self._search_while_planning() is not None:
            return []
        return [
            Cube(self._checksum, literals)
            for literals in _split_formula(self._formula.ordered.cnf, target_count)
        ]

    def count_cube(self, cube: Cube, limits: SearchLimits) -> int:
        """Count `cube`. Threads may call this concurrently, each with its own fraction of the memory in `limits`."""
        with self._lock:
            while self._pending_stages:
                self._run_stage()
            checksum = self._checksum
        if cube.checksum != checksum:
            raise RuntimeError(
                "the part belongs to another preprocessing of the formula: the workers' versions differ"
            )
        return self._count_literals(cube.literals, limits)

    @cached_property
    def _checksum(self) -> int:
        cnf = self._formula.ordered.cnf
        return zlib.crc32(np.concatenate((cnf.literals, cnf.starts, cnf.roles), dtype="<i4").tobytes())

    def _count_literals(self, literals: Sequence[int], limits: SearchLimits) -> int:
        try:
            counter = self._idle_counters.pop()
        except IndexError:
            counter = CubeCounter(self._formula.ordered, limits)
        counter.begin_count(literals)
        count = counter.continue_count()
        assert count is not None
        self._idle_counters.append(counter)
        return count

    def _search_while_planning(self) -> int | None:
        """Return the count if some stage finds it within its budgets."""
        with self._lock:
            while self._total is None and self._pending_stages:
                self._total = self._run_stage().try_count(self._limits)
            return self._total

    def _run_stage(self) -> PreparedFormula:
        """Prepare the formula as the next stage says. A cancelled stage stays pending."""
        self._formula = PreparedFormula(self._formula.cnf, self._pending_stages[0])
        self._pending_stages.popleft()
        return self._formula


def _split_formula(cnf: Cnf, target_count: int) -> list[list[int]]:
    """Extend the shortest cube by the first variable that it leaves open, until there are `target_count`."""
    solver, branching_count = create_solver(cnf, 0), np.count_nonzero(cnf.roles >= DEFINED)
    open_cubes, complete_cubes = deque[list[int]]([[]]), []
    while open_cubes and len(open_cubes) + len(complete_cubes) < target_count:
        cube = open_cubes.popleft()
        if try_assume(solver, np.array(cube, np.int32)):
            if open_variables := np.flatnonzero(solver.values[: 2 * branching_count : 2] == 0)[:1].tolist():
                open_cubes += ([*cube, 2 * open_variables[0] + sign] for sign in (0, 1))
            else:
                complete_cubes.append(cube)
        undo_levels(solver, 0)
    return [*complete_cubes, *open_cubes] or [[]]
