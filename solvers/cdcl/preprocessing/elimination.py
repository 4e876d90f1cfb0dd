"""Eliminate variables by resolution where that does not grow the formula, and remove subsumed clauses.

Resolution quantifies a variable existentially. That keeps the count unless the variable is in the support, and there
too if a gate defines it from other variables of the support.
"""

from functools import partial

from ...jit.decorators import inline_kernel, kernel, noinline_kernel
from ...jit.structs import Struct
from ..cnf import DEFINED, EXISTENTIAL, MAX_ARRAY_LENGTH, SUPPORT, Cnf
from ..containers.heap import Heap, create_heap, pop_maximum, update_item
from ..containers.list_pool import get_items
from ..slicing import run_in_slices
from .gates import GateFinder, create_gate_finder, find_gate
from .occurrences import (
    allocate_clause_set,
    commit_clause,
    export_clause_set,
    has_space,
    list_occurrences,
    mark_clause,
    subsume_with_clause,
)

MAX_CLAUSE_PAIRS = 3000
MAX_GROWN_SIZE = 5
"""A longer resolvent must be no longer than one of its two clauses. Larger cliques widen the tree decomposition."""
CAPACITY_FACTOR, MIN_CAPACITY = 8, 1 << 16


class Eliminator(Struct):
    gates: GateFinder
    input_count: int
    """The clauses of the input, which the first call indexes."""
    variable_count: int
    candidates: Heap
    is_promoting: int = 0
    """The candidates are tested for the role DEFINED, before eliminations destroy their gates."""


def eliminate_variables(cnf: Cnf, max_cost: int) -> Cnf:
    """Simplify `cnf`, which is normalised."""
    capacity = min(CAPACITY_FACTOR * (len(cnf.literals) + cnf.clause_count) + MIN_CAPACITY, MAX_ARRAY_LENGTH)
    clauses, roles = allocate_clause_set(cnf, capacity), cnf.roles.copy()
    eliminator = Eliminator(
        gates=create_gate_finder(clauses, roles),
        input_count=cnf.clause_count,
        variable_count=cnf.variable_count,
        candidates=create_heap(cnf.variable_count),
    )
    run_in_slices(clauses, max_cost, partial(_continue_elimination, eliminator))
    return export_clause_set(clauses, cnf._replace(roles=roles))


@kernel
def _continue_elimination(eliminator: Eliminator, cost_limit: int) -> bool:
    clauses, roles, candidates = eliminator.gates.clauses, eliminator.gates.roles, eliminator.candidates
    if clauses.clause_count < eliminator.input_count:
        for clause in range(eliminator.input_count):
            commit_clause(clauses, clauses.starts[clause + 1])
        eliminator.is_promoting = True
        _schedule_all(eliminator)
    while clauses.cost < cost_limit:
        if not eliminator.is_promoting and clauses.subsuming_count < clauses.clause_count:
            subsume_with_clause(clauses, clauses.subsuming_count)
            clauses.subsuming_count += 1
        elif not candidates.size:
            if not eliminator.is_promoting:
                return True
            eliminator.is_promoting = False
            _schedule_all(eliminator)
        elif eliminator.is_promoting:
            variable = pop_maximum(candidates)
            if find_gate(eliminator.gates, variable, DEFINED):
                roles[variable] = DEFINED
                _schedule_neighbours(eliminator, variable)
        else:
            _try_eliminate(eliminator, pop_maximum(candidates))
    return False


@noinline_kernel
def _schedule_variable(eliminator: Eliminator, variable: int) -> None:
    if not eliminator.is_promoting or eliminator.gates.roles[variable] == EXISTENTIAL:
        sizes = eliminator.gates.clauses.occurrences.sizes
        eliminator.candidates.keys[variable] = -sizes[2 * variable] * sizes[2 * variable + 1]
        update_item(eliminator.candidates, variable)
    eliminator.gates.clauses.cost += 8


@noinline_kernel
def _schedule_all(eliminator: Eliminator) -> None:
    for variable in range(eliminator.variable_count):
        _schedule_variable(eliminator, variable)


@noinline_kernel
def _schedule_neighbours(eliminator: Eliminator, variable: int) -> None:
    clauses = eliminator.gates.clauses
    for literal in range(2 * variable, 2 * variable + 2):
        for position in range(clauses.occurrences.sizes[literal]):
            clause = get_items(clauses.occurrences, literal)[position]
            for index in range(clauses.starts[clause], clauses.starts[clause + 1]):
                if clauses.literals[index] >> 1 != variable:
                    _schedule_variable(eliminator, clauses.literals[index] >> 1)


@inline_kernel
def _try_eliminate(eliminator: Eliminator, variable: int) -> None:
    clauses, roles = eliminator.gates.clauses, eliminator.gates.roles
    positive_count = list_occurrences(clauses, 2 * variable)
    negative_count = list_occurrences(clauses, 2 * variable + 1)
    max_count = positive_count + negative_count
    if positive_count * negative_count > MAX_CLAUSE_PAIRS:
        return
    is_in_support = roles[variable] == SUPPORT
    has_gate = find_gate(eliminator.gates, variable, SUPPORT if is_in_support else EXISTENTIAL)
    if is_in_support and not has_gate:
        return
    if _resolve_clauses(eliminator, variable, has_gate, max_count, False):
        _resolve_clauses(eliminator, variable, has_gate, max_count, True)
        _schedule_neighbours(eliminator, variable)
        roles[variable] = EXISTENTIAL
        for literal in range(2 * variable, 2 * variable + 2):
            for position in range(clauses.occurrences.sizes[literal]):
                clauses.is_live[get_items(clauses.occurrences, literal)[position]] = False


@noinline_kernel
def _resolve_clauses(
    eliminator: Eliminator, variable: int, has_gate: bool, max_count: int, commits: bool
) -> bool:
    """Return whether the resolvents on `variable` are within the limits. Add them if `commits`.

    With a gate, the resolvents of two clauses outside it follow from the others.
    """
    clauses, is_in_gate, resolvent_count, length = eliminator.gates.clauses, eliminator.gates.is_in_gate, 0, 0
    literals, starts, marks, occurrences = (
        clauses.literals,
        clauses.starts,
        clauses.marks,
        clauses.occurrences,
    )
    for first_position in range(occurrences.sizes[2 * variable]):
        first = get_items(occurrences, 2 * variable)[first_position]
        mark_clause(clauses, first, 1)
        for second_position in range(occurrences.sizes[2 * variable + 1]):
            second = get_items(occurrences, 2 * variable + 1)[second_position]
            if has_gate and not (is_in_gate[first] or is_in_gate[second]):
                continue
            size, opposite_count = starts[first + 1] - starts[first] - 2, 0
            clauses.cost += 4 + starts[second + 1] - starts[second]
            for index in range(starts[second], starts[second + 1]):
                size += 1 - marks[literals[index]]
                opposite_count += marks[literals[index] ^ 1]
            if opposite_count > 1:
                continue
            max_size = max(
                MAX_GROWN_SIZE, starts[first + 1] - starts[first], starts[second + 1] - starts[second]
            )
            resolvent_count += 1 if size <= max_size else max_count + 1
            length += size + 1
            if commits:
                end = starts[clauses.clause_count]
                for index in range(starts[first], starts[first + 1]):
                    literals[end] = literals[index]
                    end += literals[index] >> 1 != variable
                for index in range(starts[second], starts[second + 1]):
                    literals[end] = literals[index]
                    end += literals[index] >> 1 != variable and not marks[literals[index]]
                commit_clause(clauses, end)
        mark_clause(clauses, first, 0)
        if resolvent_count > max_count:
            return False
    return has_space(clauses, length)
