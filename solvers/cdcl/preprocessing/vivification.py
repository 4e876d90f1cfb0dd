"""Delete each clause that the others imply by unit propagation, and shorten those that they strengthen."""

from functools import partial

from ...jit.decorators import inline_kernel, kernel
from ...jit.structs import Struct
from ..cnf import Cnf
from ..sat.clauses import store_clause, unwatch_clause, watch_clause
from ..sat.interface import create_solver, export_cnf
from ..sat.propagation import assert_unit, backtrack, try_decide
from ..sat.state import DELETED, GLUE, HEADER, SIZE, SatSolver
from ..slicing import run_in_slices

IMPLIED = -1


class Vivification(Struct):
    solver: SatSolver
    next_clause: int = 0
    end: int


def vivify_clauses(cnf: Cnf, max_cost: int) -> Cnf:
    solver = create_solver(cnf, len(cnf.literals) + HEADER * cnf.clause_count)
    vivification = Vivification(solver=solver, end=solver.arena_size)
    run_in_slices(solver, max_cost, partial(_continue_vivification, vivification))
    solver.original_size = solver.arena_size
    return export_cnf(solver, cnf)


@kernel
def _continue_vivification(vivification: Vivification, cost_limit: int) -> bool:
    solver, arena = vivification.solver, vivification.solver.arena
    while vivification.next_clause < vivification.end and not solver.is_unsatisfiable:
        if solver.cost >= cost_limit:
            return False
        clause = vivification.next_clause
        vivification.next_clause += HEADER + arena[clause + SIZE]
        unwatch_clause(solver, clause)
        size = _select_needed_literals(solver, clause)
        backtrack(solver, 0)
        if size == arena[clause + SIZE]:
            watch_clause(solver, clause)
            continue
        arena[clause + GLUE] = DELETED
        if size > 1:
            store_clause(solver, size, 0)
        elif size == 1:
            assert_unit(solver, solver.buffer[0])
    return True


@inline_kernel
def _select_needed_literals(solver: SatSolver, clause: int) -> int:
    """Falsify the literals of `clause` in turn, and write those to the buffer. Return their number, or IMPLIED."""
    size = 0
    for index in range(clause + HEADER, clause + HEADER + solver.arena[clause + SIZE]):
        literal = solver.arena[index]
        if solver.values[literal] == 0:
            solver.buffer[size] = literal
            size += 1
            if not try_decide(solver, literal ^ 1):
                return IMPLIED
        elif solver.values[literal] > 0:
            return IMPLIED
    return size
