"""Plan the tables: their order, their clauses and their addresses."""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ..cnf import Cnf, compute_group_starts, compute_starts, concatenate_ranges
from ..decomposition.forest import Decomposition, list_preorder
from ..graph import MAX_CLIQUE_SIZE


class Schedule(NamedTuple):
    """The vertices are numbered in the order of their elimination, so each follows its children."""

    separator_starts: Array
    separators: Array
    """Each is ascending. Bit i of an index into a vertex's table is the value of its separator's vertex i."""
    child_starts: Array
    children: Array
    cnf: Cnf
    """Its clauses are sorted by their first vertex."""
    bucket_starts: Array
    """By vertex, the first of the clauses that it is the first vertex of."""
    is_negative: Array
    """By vertex, whether the assignments that make it true are subtracted."""
    table_starts: Array
    entry_count: int
    roots: Array


def build_schedule(cnf: Cnf, decomposition: Decomposition) -> Schedule:
    children = decomposition.list_children()
    preorder = list_preorder(children)
    order, vertex_count = np.array(preorder[::-1]), len(preorder)
    ranks, sizes = np.argsort(order), decomposition.separator_sizes[order]
    separators = ranks[
        decomposition.separators[concatenate_ranges(decomposition.separator_starts[order], sizes)]
    ]
    separators = separators[np.lexsort((separators, np.repeat(np.arange(vertex_count), sizes)))]
    parents = np.append(ranks, vertex_count)[decomposition.parents[order]]
    ranked_cnf = _expand_long_clauses(cnf).reorder_variables(order)
    buckets = np.minimum.reduceat(ranked_cnf.literals, ranked_cnf.starts[:-1]) >> 1
    table_starts, entry_count = _allocate_tables(parents.tolist(), sizes.tolist())
    return Schedule(
        separator_starts=compute_starts(sizes),
        separators=separators.astype(np.int32),
        child_starts=compute_starts(np.bincount(parents)),
        children=np.argsort(parents, kind="stable").astype(np.int32),
        cnf=ranked_cnf.reorder_clauses(np.argsort(buckets, kind="stable")),
        bucket_starts=compute_group_starts(buckets, vertex_count),
        is_negative=(order >= cnf.variable_count).astype(np.int8),
        table_starts=table_starts,
        entry_count=entry_count,
        roots=np.flatnonzero(parents == vertex_count),
    )


def _expand_long_clauses(cnf: Cnf) -> Cnf:
    """Give the vertex of each long clause a variable, which implies that all the clause's literals are false.

    The clause's solutions are all assignments, minus those in which that variable is true.
    """
    is_long = cnf.clause_sizes > MAX_CLIQUE_SIZE
    long_cnf, short_cnf = cnf.select_clauses(is_long), cnf.select_clauses(~is_long)
    pairs = np.column_stack((long_cnf.literals ^ 1, 2 * (cnf.variable_count + long_cnf.clause_indices) + 1))
    roles = np.zeros(cnf.variable_count + long_cnf.clause_count, np.int8)
    return short_cnf._replace(roles=roles).append_clauses(pairs.ravel(), np.full(len(pairs), 2))


def _allocate_tables(parents: list[int], separator_sizes: list[int]) -> tuple[Array, int]:
    """Return the first entry of each table, and the number of entries that they need together.

    A stack grows from each end of the memory. A table is pushed on one, and then its children are popped off the other.
    """
    vertex_count = len(parents)
    sides, child_lengths = [0] * (vertex_count + 1), [0] * (vertex_count + 1)
    for vertex in reversed(range(vertex_count)):
        sides[vertex] = 1 - sides[parents[vertex]]
    stack_lengths, starts, entry_count = [0, 0], [], 0
    for vertex, size in enumerate(separator_sizes):
        side, length = sides[vertex], 1 << size
        starts.append(-stack_lengths[side] - length if side else stack_lengths[side])
        stack_lengths[side] += length
        entry_count = max(entry_count, sum(stack_lengths))
        stack_lengths[1 - side] -= child_lengths[vertex]
        child_lengths[parents[vertex]] += length
    return np.array(starts, np.int64) % entry_count, entry_count
