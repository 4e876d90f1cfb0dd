"""A clause set with occurrence lists, and subsumption on it."""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.structs import Int8s, Int32s, Int64s, Struct
from ..cnf import Cnf
from ..containers.list_pool import ListPool, append_item, create_list_pool, get_items

MAX_SUBSUMPTION_CANDIDATES = 2000


class ClauseSet(Struct):
    """Clauses are appended, and a deleted one stays in the occurrence lists until `list_occurrences` drops it."""

    literals: Int32s
    starts: Int32s
    signatures: Int64s
    """By clause, a bit for each of its variables modulo 64."""
    is_live: Int8s
    clause_count: int = 0
    subsuming_count: int = 0
    """The clauses before this one have been tried as subsuming clauses."""
    capacity: int
    """Of `literals`, and of the arrays by clause."""
    occurrences: ListPool
    marks: Int8s
    """Flags by literal, which are 0 between calls."""
    cost: int = 0


def allocate_clause_set(cnf: Cnf, capacity: int) -> ClauseSet:
    """Create a set whose arrays hold the clauses of `cnf`, each of which `commit_clause` must still add."""
    literals, starts = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    literals[: len(cnf.literals)], starts[: len(cnf.starts)] = cnf.literals, cnf.starts
    return ClauseSet(
        literals=literals,
        starts=starts,
        signatures=np.empty(capacity, np.int64),
        is_live=np.empty(capacity, np.int8),
        capacity=capacity,
        occurrences=create_list_pool(2 * cnf.variable_count, capacity),
        marks=np.zeros(2 * cnf.variable_count, np.int8),
    )


def export_clause_set(clauses: ClauseSet, cnf: Cnf) -> Cnf:
    starts = clauses.starts[: clauses.clause_count + 1]
    all_clauses = cnf._replace(literals=clauses.literals[: starts[-1]], starts=starts)
    return all_clauses.select_clauses(clauses.is_live[: clauses.clause_count] > 0)


@inline_kernel
def has_space(clauses: ClauseSet, length: int) -> bool:
    """Return whether new clauses fit whose sizes, each increased by one, add up to `length`."""
    return clauses.starts[clauses.clause_count] + clauses.clause_count + length + 2 < clauses.capacity


@noinline_kernel
def commit_clause(clauses: ClauseSet, end: int) -> None:
    """Add the literals between the end of the last clause and `end` as a clause."""
    clause, signature = clauses.clause_count, 0
    for index in range(clauses.starts[clause], end):
        signature |= 1 << (clauses.literals[index] >> 1 & 63)
        append_item(clauses.occurrences, clauses.literals[index], clause)
    clauses.starts[clause + 1], clauses.signatures[clause], clauses.is_live[clause] = end, signature, True
    clauses.clause_count += 1
    clauses.cost += 4 * (end - clauses.starts[clause])


@noinline_kernel
def list_occurrences(clauses: ClauseSet, literal: int) -> int:
    """Drop the deleted clauses from the occurrence list of `literal`. Return its size."""
    items, size = get_items(clauses.occurrences, literal), 0
    for index in range(clauses.occurrences.sizes[literal]):
        items[size] = items[index]
        size += clauses.is_live[items[index]]
    clauses.cost += 4 + clauses.occurrences.sizes[literal]
    clauses.occurrences.sizes[literal] = size
    return size


@noinline_kernel
def mark_clause(clauses: ClauseSet, clause: int, mark: int) -> None:
    for index in range(clauses.starts[clause], clauses.starts[clause + 1]):
        clauses.marks[clauses.literals[index]] = mark


@noinline_kernel
def subsume_with_clause(clauses: ClauseSet, clause: int) -> None:
    """Delete the clauses that `clause` subsumes, and replace those that it strengthens by resolution."""
    literals, starts, sizes, marks = (
        clauses.literals,
        clauses.starts,
        clauses.occurrences.sizes,
        clauses.marks,
    )
    size, rarest, candidate_count = starts[clause + 1] - starts[clause], -1, MAX_SUBSUMPTION_CANDIDATES
    for index in range(starts[clause], starts[clause + 1]):
        if sizes[literals[index]] + sizes[literals[index] ^ 1] < candidate_count:
            rarest, candidate_count = literals[index], sizes[literals[index]] + sizes[literals[index] ^ 1]
    clauses.cost += 8 + size
    if rarest < 0 or not clauses.is_live[clause]:
        return
    mark_clause(clauses, clause, 1)
    for literal in range(rarest & ~1, (rarest | 1) + 1):
        for position in range(list_occurrences(clauses, literal)):
            other = get_items(clauses.occurrences, literal)[position]
            if clauses.signatures[clause] & ~clauses.signatures[other] or other == clause:
                continue
            shared_count, opposite_count, end = 0, 0, starts[clauses.clause_count]
            clauses.cost += starts[other + 1] - starts[other]
            for index in range(starts[other], starts[other + 1]):
                shared_count += marks[literals[index]]
                opposite_count += marks[literals[index] ^ 1]
            if shared_count == size:
                clauses.is_live[other] = False
            elif (
                shared_count == size - 1
                and opposite_count
                and has_space(clauses, starts[other + 1] - starts[other])
            ):
                for index in range(starts[other], starts[other + 1]):
                    literals[end] = literals[index]
                    end += 1 - marks[literals[index] ^ 1]
                clauses.is_live[other] = False
                commit_clause(clauses, end)
    mark_clause(clauses, clause, 0)
