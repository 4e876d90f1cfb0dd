"""The calls of the SAT solver from Python."""

import math
from functools import partial

import numpy as np

from ...jit.decorators import Array, kernel
from ..cnf import DEFINED, Cnf, compute_starts
from ..slicing import run_in_slices
from .clauses import store_clause
from .propagation import assert_unit, assign_literal, backtrack, open_level, propagate_units
from .search import UNSATISFIABLE, solve
from .state import (
    DELETED,
    GLUE,
    HEADER,
    LEARNT_ARENA_LENGTH,
    NO_CLAUSE,
    SIZE,
    SatSolver,
    allocate_solver,
)


def create_solver(cnf: Cnf, learnt_length: int = LEARNT_ARENA_LENGTH) -> SatSolver:
    """Load `cnf`, whose clauses may repeat a variable, and propagate its units."""
    solver = allocate_solver(cnf, learnt_length)
    _load_clauses(solver, cnf.literals, cnf.starts)
    return solver


def export_cnf(solver: SatSolver, cnf: Cnf) -> Cnf:
    """Return `cnf` with the original clauses of `solver`, which is at level 0.

    An assigned variable is then in no clause, and not in the support.
    """
    if solver.is_unsatisfiable:
        return cnf._replace(literals=np.empty(0, np.int32), starts=np.zeros(2, np.int32))
    literals, sizes = np.empty(solver.original_size, np.int32), np.empty(cnf.clause_count, np.int32)
    starts = compute_starts(sizes[: _export_clauses(solver, literals, sizes)])
    roles = np.where(solver.values[::2] == 0, cnf.roles, np.int8(DEFINED))
    return Cnf(literals[: starts[-1]], starts, roles, cnf.free_count)


def normalise_cnf(cnf: Cnf) -> Cnf:
    """Remove the units, the tautologies, the repeated literals and the unused variables of `cnf`."""
    return export_cnf(create_solver(cnf, 0), cnf).remove_unused_variables()


def solve_within(solver: SatSolver, max_cost: float = math.inf) -> int:
    """Run `solve` until it has an answer, or has cost about `max_cost`."""
    if solver.is_unsatisfiable:
        return UNSATISFIABLE
    return run_in_slices(solver, max_cost, partial(_solve_slice, solver))


@kernel
def try_assume(solver: SatSolver, literals: Array) -> bool:
    """Make `literals` true at one new level. Return False after a conflict, when that level must be undone."""
    open_level(solver)
    for literal in literals:
        if solver.values[literal] < 0:
            return False
        if solver.values[literal] == 0:
            assign_literal(solver, literal, NO_CLAUSE)
    return propagate_units(solver) == NO_CLAUSE


@kernel
def add_unit(solver: SatSolver, literal: int) -> None:
    assert_unit(solver, literal)


@kernel
def undo_levels(solver: SatSolver, level: int) -> None:
    backtrack(solver, level)


@kernel
def _solve_slice(solver: SatSolver, cost_limit: int) -> int:
    status = solve(solver, cost_limit)
    if status == UNSATISFIABLE and solver.level == 0:
        solver.is_unsatisfiable = True
    return status


@kernel
def _load_clauses(solver: SatSolver, literals: Array, starts: Array) -> None:
    buffer, marks = solver.buffer, solver.marks
    for clause_index in range(len(starts) - 1):
        size, is_satisfied = 0, False
        for index in range(starts[clause_index], starts[clause_index + 1]):
            literal = literals[index]
            sign_mark = 1 + (literal & 1)
            is_satisfied |= solver.values[literal] > 0 or marks[literal >> 1] == 3 - sign_mark
            if solver.values[literal] == 0 and not marks[literal >> 1]:
                marks[literal >> 1], buffer[size] = sign_mark, literal
                size += 1
        for index in range(size):
            marks[buffer[index] >> 1] = False
        if is_satisfied:
            continue
        if size > 1:
            store_clause(solver, size, 0)
        elif size == 1:
            assert_unit(solver, buffer[0])
        else:
            solver.is_unsatisfiable = True
    solver.original_size = solver.arena_size


@kernel
def _export_clauses(solver: SatSolver, literals: Array, sizes: Array) -> int:
    """Write the unassigned literals and the size of each clause that is not satisfied. Return their number."""
    arena, clause, clause_count, start = solver.arena, 0, 0, 0
    while clause < solver.original_size:
        size, is_kept = 0, arena[clause + GLUE] != DELETED
        for index in range(clause + HEADER, clause + HEADER + arena[clause + SIZE]):
            is_kept &= solver.values[arena[index]] <= 0
            if solver.values[arena[index]] == 0:
                literals[start + size] = arena[index]
                size += 1
        if is_kept:
            sizes[clause_count] = size
            clause_count, start = clause_count + 1, start + size
        clause += HEADER + arena[clause + SIZE]
    return clause_count
