"""Add clauses to the solver, and delete the learnt ones that are not used."""

from ...jit.decorators import inline_kernel, noinline_kernel
from ..containers.list_pool import append_item, remove_item
from .state import DELETED, GLUE, HEADER, IS_BINARY, LIFETIME, NO_CLAUSE, SIZE, WATCH_CLAUSE_MASK, SatSolver

PERMANENT_GLUE, LONG_LIVED_GLUE = 2, 6
REDUCTION_GROWTH_DIVISOR, MAX_REDUCTION_INTERVAL = 20, 15_000


@noinline_kernel
def watch_clause(solver: SatSolver, clause: int) -> None:
    literals, watch = solver.arena + (clause + HEADER), clause << 1
    if solver.arena[clause + SIZE] == 2:
        watch |= IS_BINARY
    for index in range(2):
        append_item(solver.watches, literals[index], literals[1 - index] << 32 | watch)


@noinline_kernel
def unwatch_clause(solver: SatSolver, clause: int) -> None:
    for index in range(2):
        literal = solver.arena[clause + HEADER + index]
        solver.cost += remove_item(solver.watches, literal, clause << 1, WATCH_CLAUSE_MASK)


@noinline_kernel
def store_clause(solver: SatSolver, size: int, glue: int) -> int:
    """Store and watch the first `size` literals of the buffer, which are at least two. Return the clause."""
    arena, clause = solver.arena, solver.arena_size
    arena[clause + SIZE], arena[clause + GLUE], arena[clause + LIFETIME] = size, glue, 1
    for index in range(size):
        arena[clause + HEADER + index] = solver.buffer[index]
    solver.arena_size += HEADER + size
    watch_clause(solver, clause)
    return clause


@inline_kernel
def get_free_length(solver: SatSolver) -> int:
    """Return the length of the arena that stays free if the longest possible clause is learnt."""
    return solver.arena_capacity - solver.arena_size - HEADER - solver.variable_count - 2


@inline_kernel
def reduce_clauses_if_due(solver: SatSolver) -> None:
    """Ensure space for one more learnt clause. This moves the learnt clauses, so the caller must hold none."""
    if solver.conflict_count >= solver.next_reduction or get_free_length(solver) < 0:
        _reduce_clauses(solver)


@noinline_kernel
def _reduce_clauses(solver: SatSolver) -> None:
    """Delete the learnt clauses that no recent conflict has used. If the arena is full, keep only the reasons."""
    arena, is_full = solver.arena, get_free_length(solver) < 0
    solver.next_reduction = solver.conflict_count + solver.reduction_interval
    if solver.reduction_interval < MAX_REDUCTION_INTERVAL:
        solver.reduction_interval += solver.reduction_interval // REDUCTION_GROWTH_DIVISOR
    for literal in range(2 * solver.variable_count):
        solver.watches.sizes[literal] = solver.watches.capacities[literal] = 0
    solver.watches.used_length = clause = target = 0
    while clause < solver.arena_size:
        length, glue = HEADER + arena[clause + SIZE], arena[clause + GLUE]
        is_kept = (
            clause < solver.original_size
            or glue == 0
            or (not is_full and (glue <= PERMANENT_GLUE or arena[clause + LIFETIME] > 0))
        )
        for index in range(clause + HEADER, clause + length):
            variable = arena[index] >> 1
            if solver.values[arena[index]] > 0 and solver.reasons[variable] == clause:
                is_kept = is_kept or solver.levels[variable] > 0
                solver.reasons[variable] = target if is_kept else NO_CLAUSE
        if is_kept:
            for index in range(length):
                arena[target + index] = arena[clause + index]
            arena[target + LIFETIME] = max(arena[target + LIFETIME] - 1, 0)
            if glue != DELETED:
                watch_clause(solver, target)
            target += length
        clause += length
    solver.cost += 2 * solver.arena_size
    solver.arena_size = target
    if get_free_length(solver) < 0:
        raise MemoryError("the reasons of the assigned variables do not fit in cdcl's clause arena")


@inline_kernel
def mark_used(solver: SatSolver, clause: int) -> None:
    """Let `clause` survive the next reduction, or the next three if its glue is low."""
    solver.arena[clause + LIFETIME] = 3 if solver.arena[clause + GLUE] <= LONG_LIVED_GLUE else 1
