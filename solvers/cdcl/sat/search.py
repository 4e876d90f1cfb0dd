"""The CDCL search for one model."""

from ...jit.decorators import inline_kernel, noinline_kernel
from ..containers.heap import ABSENT, pop_maximum, update_item
from .clauses import reduce_clauses_if_due
from .learning import learn_clause
from .propagation import assign_literal, backtrack, open_level, propagate_units
from .state import NO_CLAUSE, SatSolver

UNKNOWN, SATISFIABLE, UNSATISFIABLE = range(3)
RESTART_CONFLICTS = 64  # the unit of the Luby sequence
NO_VARIABLE = -1


@noinline_kernel
def solve(solver: SatSolver, cost_limit: int) -> int:
    """Extend the current level to all the variables of `scope`. Return UNKNOWN once `cost` exceeds `cost_limit`.

    The solver ends at the level where it began, which may have gained implied literals. A model is left in `phases`.
    After UNSATISFIABLE, the caller must undo that level.
    """
    base_level, heap, status = solver.level, solver.activities, UNKNOWN
    # Most calls meet no conflict, so the variables are taken in the order of `scope` until one does.
    scope_index, uses_heap, has_conflicts = 0, False, False
    restart_countdown = RESTART_CONFLICTS * _compute_luby(solver.restart_count)
    if solver.restart_count:
        uses_heap = True
        _fill_heap(solver)
    while True:
        conflict = propagate_units(solver)
        if conflict == NO_CLAUSE:
            if has_conflicts and solver.cost > cost_limit:
                break
            variable = NO_VARIABLE
            while variable == NO_VARIABLE and (heap.size if uses_heap else solver.scope_size - scope_index):
                candidate = pop_maximum(heap) if uses_heap else solver.scope[scope_index]
                scope_index += 1
                solver.cost += 16 if uses_heap else 2
                if solver.values[2 * candidate] == 0:
                    variable = candidate
            if variable == NO_VARIABLE:
                status = SATISFIABLE
                break
            open_level(solver)
            assign_literal(solver, 2 * variable + solver.phases[variable], NO_CLAUSE)
            continue
        if solver.level == base_level:
            solver.conflict, status = conflict, UNSATISFIABLE
            break
        clause = learn_clause(solver, conflict)
        if not uses_heap:
            _fill_heap(solver)
        uses_heap = has_conflicts = True
        literal, other = solver.buffer[0], solver.buffer[1]
        _backjump(solver, base_level if other == literal else max(solver.levels[other >> 1], base_level))
        assign_literal(solver, literal, clause)
        reduce_clauses_if_due(solver)
        restart_countdown -= 1
        if restart_countdown == 0:
            _backjump(solver, base_level)
            solver.restart_count += 1
            restart_countdown = RESTART_CONFLICTS * _compute_luby(solver.restart_count)
    solver.restart_count = solver.restart_count + 1 if status == UNKNOWN else 0
    if uses_heap:
        heap.size = 0
        solver.cost += 8 * solver.scope_size
        for index in range(solver.scope_size):
            solver.is_in_scope[solver.scope[index]], heap.positions[solver.scope[index]] = False, ABSENT
    backtrack(solver, base_level)
    return status


@inline_kernel
def _compute_luby(index: int) -> int:
    """Return the term at `index`, from 0, of the sequence 1, 1, 2, 1, 1, 2, 4, ..."""
    length = 1  # of a prefix that is two copies of the previous one, and then a power of two
    while length <= index:
        length = 2 * length + 1
    while index != length - 1:
        length //= 2
        index %= length
    return (length + 1) // 2


@noinline_kernel
def _fill_heap(solver: SatSolver) -> None:
    for index in range(solver.scope_size):
        solver.is_in_scope[solver.scope[index]] = True
        update_item(solver.activities, solver.scope[index])


@inline_kernel
def _backjump(solver: SatSolver, level: int) -> None:
    if level < solver.level:
        for index in range(solver.level_starts[level + 1], solver.trail_size):
            variable = solver.trail[index] >> 1
            if solver.is_in_scope[variable] and solver.activities.positions[variable] == ABSENT:
                update_item(solver.activities, variable)
        backtrack(solver, level)
