"""The trail, and unit propagation with two watched literals."""

from ...jit.decorators import inline_kernel, noinline_kernel
from ..containers.list_pool import append_item, get_items
from .state import HEADER, IS_BINARY, NO_CLAUSE, SIZE, WATCH_CLAUSE_MASK, SatSolver


@inline_kernel
def assign_literal(solver: SatSolver, literal: int, reason: int) -> None:
    """Make `literal` true at the current level, even if `reason` would imply it at a lower one."""
    solver.values[literal], solver.values[literal ^ 1] = 1, -1
    solver.levels[literal >> 1], solver.reasons[literal >> 1] = solver.level, reason
    solver.trail[solver.trail_size] = literal
    solver.trail_size += 1


@inline_kernel
def open_level(solver: SatSolver) -> None:
    solver.level += 1
    solver.level_starts[solver.level] = solver.trail_size


@noinline_kernel
def backtrack(solver: SatSolver, level: int) -> None:
    """Undo the levels above `level`, and save their phases."""
    if level >= solver.level:
        return
    values, phases, trail, start = solver.values, solver.phases, solver.trail, solver.level_starts[level + 1]
    for index in range(start, solver.trail_size):
        literal = trail[index]
        values[literal] = values[literal ^ 1] = 0
        phases[literal >> 1] = literal & 1
    solver.trail_size = solver.queue_head = start
    solver.level = level


@noinline_kernel
def propagate_units(solver: SatSolver) -> int:
    """Propagate the rest of the trail. Return a false clause, or NO_CLAUSE."""
    values, arena, watches = solver.values, solver.arena, solver.watches
    conflict, cost = NO_CLAUSE, 0
    while solver.queue_head < solver.trail_size and conflict == NO_CLAUSE:
        false_literal = solver.trail[solver.queue_head] ^ 1
        solver.queue_head += 1
        items, watch_count = get_items(watches, false_literal), watches.sizes[false_literal]
        kept_count = 0
        cost += 4 + watch_count
        for index in range(watch_count):
            watch = items[kept_count] = items[index]
            kept_count += 1
            implied = watch >> 32
            if values[implied] > 0 or conflict != NO_CLAUSE:
                continue
            clause = (watch & WATCH_CLAUSE_MASK) >> 1
            if not watch & IS_BINARY:
                literals = arena + (clause + HEADER)
                implied = literals[0] ^ literals[1] ^ false_literal
                watch = items[kept_count - 1] = implied << 32 | clause << 1
                cost += 4
                if values[implied] > 0:
                    continue
                position, size = 2, arena[clause + SIZE]
                while position < size and values[literals[position]] < 0:
                    position += 1
                cost += position >> 1
                if position < size:
                    replacement = literals[position]
                    literals[0], literals[1], literals[position] = implied, replacement, false_literal
                    append_item(watches, replacement, watch)
                    kept_count -= 1
                    continue
            if values[implied] < 0:
                conflict = clause
            else:
                assign_literal(solver, implied, clause)
        watches.sizes[false_literal] = kept_count
    solver.cost += cost
    return conflict


@noinline_kernel
def try_decide(solver: SatSolver, literal: int) -> bool:
    """Make the unassigned `literal` true at a new level. Return False if propagation ends in a conflict."""
    open_level(solver)
    assign_literal(solver, literal, NO_CLAUSE)
    return propagate_units(solver) == NO_CLAUSE


@noinline_kernel
def assert_unit(solver: SatSolver, literal: int) -> None:
    """Make `literal` true and propagate, at level 0. A conflict sets `is_unsatisfiable`."""
    if solver.values[literal] == 0:
        assign_literal(solver, literal, NO_CLAUSE)
    if solver.values[literal] < 0 or propagate_units(solver) != NO_CLAUSE:
        solver.is_unsatisfiable = True
