"""Find models with the SAT solver alone: one, all of them in constant memory, or the few that a puzzle has."""

from collections.abc import Iterator

import numpy as np

from ..jit.decorators import Array, kernel
from .cnf import SUPPORT, Cnf
from .sat.clauses import reduce_clauses_if_due, store_clause
from .sat.interface import create_solver, solve_within, try_assume, undo_levels
from .sat.propagation import assert_unit, backtrack, try_decide
from .sat.search import SATISFIABLE, UNSATISFIABLE
from .sat.state import HEADER, LEARNT_ARENA_LENGTH, SatSolver

MAX_BLOCKING_LENGTH = LEARNT_ARENA_LENGTH // 2  # of all blocking clauses together


def enumerate_models(cnf: Cnf) -> Iterator[Array]:
    """Yield one model for each assignment of the support that has any, as the sign bit of each variable.

    The search is depth-first over the support, with a SAT call for each new branch. The array is valid until the
    next model is requested.
    """
    solver, support = create_solver(cnf), np.flatnonzero(cnf.roles == SUPPORT)
    unflipped_levels: list[int] = []
    is_consistent = True
    while True:
        if is_consistent and solve_within(solver) == SATISFIABLE:
            first_level = solver.level + 1
            _follow_model(solver, support)
            yield solver.phases
            unflipped_levels += range(first_level, solver.level + 1)
        if not unflipped_levels:
            return
        level = unflipped_levels.pop()
        start = solver.level_starts[level]
        flipped_decision = solver.trail[start : start + 1] ^ 1
        undo_levels(solver, level - 1)
        is_consistent = try_assume(solver, flipped_decision)


def try_count_by_blocking(cnf: Cnf, max_count: int, max_cost: float, activity_decay: float) -> int | None:
    """Count `cnf` by excluding each solution with a clause. Return None beyond `max_count` or about `max_cost`."""
    solver, support = create_solver(cnf), np.flatnonzero(cnf.roles == SUPPORT)
    solver.activity_decay = activity_decay
    for count in range(min(max_count, MAX_BLOCKING_LENGTH // (len(support) + HEADER)) + 1):
        status = solve_within(solver, max_cost - solver.cost)
        if status != SATISFIABLE:
            return count << cnf.free_count if status == UNSATISFIABLE else None
        _follow_model(solver, support)
        _block_decisions(solver)
    return None


def find_model(solver: SatSolver, assumptions: Array) -> Array | None:
    """Return the sign bits of a model in which the literals `assumptions` are true, or None if there is none."""
    is_satisfiable = try_assume(solver, assumptions) and solve_within(solver) == SATISFIABLE
    if is_satisfiable:
        _follow_model(solver, np.empty(0, np.int64))
    undo_levels(solver, 0)
    return solver.phases if is_satisfiable else None


@kernel
def _follow_model(solver: SatSolver, support: Array) -> None:
    """Complete the model that `solve` left in `phases`, and decide the variables of `support` as it has them."""
    for index in range(solver.trail_size):
        solver.phases[solver.trail[index] >> 1] = solver.trail[index] & 1
    for variable in support:
        if solver.values[2 * variable] == 0:
            try_decide(solver, 2 * variable + solver.phases[variable])


@kernel
def _block_decisions(solver: SatSolver) -> None:
    """Return to level 0, and add the clause that excludes the current decisions."""
    size = solver.level
    for level in range(1, size + 1):
        solver.buffer[size - level] = solver.trail[solver.level_starts[level]] ^ 1
    backtrack(solver, 0)
    if size == 0:
        solver.is_unsatisfiable = True
    elif size == 1:
        assert_unit(solver, solver.buffer[0])
    else:
        store_clause(solver, size, 0)
        reduce_clauses_if_due(solver)
