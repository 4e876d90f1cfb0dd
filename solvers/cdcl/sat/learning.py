"""Learn the first-UIP clause of a conflict."""

from ...jit.decorators import inline_kernel, noinline_kernel
from ..containers.heap import ABSENT, update_item
from .clauses import mark_used, store_clause
from .state import HEADER, NO_CLAUSE, SIZE, SatSolver

MAX_ACTIVITY = 1e100
IMPLIED, NOT_IMPLIED = 1, 2
"""The marks of minimisation. A variable of the clause counts as implied."""


@noinline_kernel
def learn_clause(solver: SatSolver, conflict: int) -> int:
    """Return a clause that explains `conflict`, whose level has at most one literal without a reason.

    buffer[0] is then its only literal of the current level, and buffer[1] the one of the next highest level.
    A unit is stored as a binary clause that repeats its literal, because the counter cannot return to level 0.
    """
    arena, buffer, levels, marks = solver.arena, solver.buffer, solver.levels, solver.marks
    size, open_count, resolved_count, trail_index = 1, 0, 0, solver.trail_size
    clause, pivot = conflict, -1
    while True:
        mark_used(solver, clause)
        solver.cost += 8 * arena[clause + SIZE]
        for index in range(clause + HEADER, clause + HEADER + arena[clause + SIZE]):
            variable = arena[index] >> 1
            if variable != pivot and not marks[variable] and levels[variable] > 0:
                marks[variable] = True
                _bump_activity(solver, variable)
                if levels[variable] == solver.level:
                    open_count += 1
                else:
                    buffer[size] = arena[index]
                    size += 1
        trail_index -= 1
        while not marks[solver.trail[trail_index] >> 1]:
            trail_index -= 1
        pivot = solver.trail[trail_index] >> 1
        marks[pivot] = False
        open_count -= 1
        if open_count == 0:
            break
        clause = solver.reasons[pivot]
        resolved_count += 1
    buffer[0] = solver.trail[trail_index] ^ 1
    solver.conflict_count += 1
    _decay_activities(solver)
    size = _minimise_clause(solver, size)
    if size == 1:
        buffer[1] = buffer[0]
    for index in range(2, size):
        if levels[buffer[index] >> 1] > levels[buffer[1] >> 1]:
            buffer[1], buffer[index] = buffer[index], buffer[1]
    if resolved_count == 0 and _is_same_clause(solver, conflict, size):
        return conflict  # a learnt clause whose implication was undone with a higher level
    return store_clause(solver, max(size, 2), _count_levels(solver, size))


@inline_kernel
def _is_same_clause(solver: SatSolver, conflict: int, size: int) -> bool:
    """Return whether the buffer's `size` literals, which are a subset of `conflict`, are all of it."""
    literals = solver.arena + (conflict + HEADER)
    return size == solver.arena[conflict + SIZE] or literals[0] == literals[1]


@noinline_kernel
def _minimise_clause(solver: SatSolver, size: int) -> int:
    """Remove the buffer's literals that the others imply, and clear their marks. Return the new size."""
    buffer, marked = solver.buffer, solver.marked_variables
    level_bits, new_size = 0, 1
    for index in range(1, size):
        marked[index - 1] = buffer[index] >> 1
        level_bits |= 1 << (solver.levels[buffer[index] >> 1] & 63)
    solver.marked_count = size - 1
    for index in range(1, size):
        variable = buffer[index] >> 1
        if solver.reasons[variable] == NO_CLAUSE or not _is_implied(solver, variable, level_bits):
            buffer[new_size] = buffer[index]
            new_size += 1
    for index in range(solver.marked_count):
        solver.marks[marked[index]] = False
    return new_size


@inline_kernel
def _is_implied(solver: SatSolver, variable: int, level_bits: int) -> bool:
    """Return whether every path through the reasons of `variable` ends in the clause, whose levels are `level_bits`.

    The search is depth-first, and marks each variable that it visits with its result.
    """
    arena, marks, reasons, stack = solver.arena, solver.marks, solver.reasons, solver.minimisation_stack
    stack_size, position, is_implied = 0, reasons[variable] + HEADER, True
    while True:
        clause = reasons[variable]
        if is_implied and position < clause + HEADER + arena[clause + SIZE]:
            other = arena[position] >> 1
            position += 1
            solver.cost += 2
            if other == variable or marks[other] == IMPLIED or solver.levels[other] == 0:
                continue
            if (
                marks[other]
                or reasons[other] == NO_CLAUSE
                or not level_bits & 1 << (solver.levels[other] & 63)
            ):
                is_implied = False
            else:
                stack[stack_size], stack[stack_size + 1] = variable, position
                stack_size, variable, position = stack_size + 2, other, reasons[other] + HEADER
        elif stack_size == 0:
            return is_implied
        else:
            marks[variable] = IMPLIED if is_implied else NOT_IMPLIED
            solver.marked_variables[solver.marked_count] = variable
            solver.marked_count += 1
            stack_size -= 2
            variable, position = stack[stack_size], stack[stack_size + 1]


@inline_kernel
def _count_levels(solver: SatSolver, size: int) -> int:
    """Return the glue of the buffer's `size` literals: how many levels they have."""
    # A level is marked at its first variable.
    marks, trail, level_starts, level_count = solver.marks, solver.trail, solver.level_starts, 0
    for index in range(size):
        variable = trail[level_starts[solver.levels[solver.buffer[index] >> 1]]] >> 1
        level_count += 1 - marks[variable]
        marks[variable] = True
    for index in range(size):
        marks[trail[level_starts[solver.levels[solver.buffer[index] >> 1]]] >> 1] = False
    return level_count


@inline_kernel
def _bump_activity(solver: SatSolver, variable: int) -> None:
    solver.activities.keys[variable] += solver.activity_increment
    if solver.activities.positions[variable] != ABSENT:
        update_item(solver.activities, variable)


@inline_kernel
def _decay_activities(solver: SatSolver) -> None:
    solver.activity_increment /= solver.activity_decay
    if solver.activity_increment > MAX_ACTIVITY:
        solver.activity_increment /= MAX_ACTIVITY
        for variable in range(solver.variable_count):
            solver.activities.keys[variable] /= MAX_ACTIVITY
