"""The graph of a formula, in which the variables of a clause are adjacent."""

from typing import NamedTuple

import numpy as np

from ..jit.decorators import Array
from .cnf import Cnf, compute_starts, concatenate_ranges

MAX_CLIQUE_SIZE = 11
"""A longer clause is a vertex of its own, next to its variables. It adds one bit to a cache key, and not many."""


class Graph(NamedTuple):
    vertex_count: int
    """The variables, and then the long clauses."""
    edges: Array
    """A row of two vertices for each edge."""
    pair_starts: Array
    pair_edges: Array
    """The edge between the literals p < q of a clique is pair_edges[pair_starts[clause] + q * (q - 1) // 2 + p]."""


def build_graph(cnf: Cnf) -> Graph:
    pair_codes, pair_counts = _encode_pairs(cnf)
    edge_codes, pair_edges = np.unique(pair_codes, return_inverse=True)
    pair_starts = compute_starts(pair_counts)[cnf.starts]
    return Graph(count_vertices(cnf), _decode_pairs(edge_codes), pair_starts, pair_edges.astype(np.int32))


def count_vertices(cnf: Cnf) -> int:
    return cnf.variable_count + int(np.count_nonzero(cnf.clause_sizes > MAX_CLIQUE_SIZE))


def list_edges(cnf: Cnf) -> Array:
    """Return only the `edges` of the graph of `cnf`."""
    # With the counts NumPy sorts, which is many times faster here than its hash table.
    edge_codes, _ = np.unique(_encode_pairs(cnf)[0], return_counts=True)
    return _decode_pairs(edge_codes)


def _encode_pairs(cnf: Cnf) -> tuple[Array, Array]:
    """Return an integer for each pair of vertices that a clause joins, and by literal how many pairs end there."""
    variables, clause_indices = (cnf.literals >> 1).astype(np.int64), cnf.clause_indices
    is_long = cnf.clause_sizes > MAX_CLIQUE_SIZE
    is_in_long, clause_starts = is_long[clause_indices], cnf.starts[clause_indices]
    pair_counts = np.where(is_in_long, 0, np.arange(len(variables)) - clause_starts)
    first = np.concatenate((np.repeat(variables, pair_counts), variables[is_in_long]))
    clause_vertices = cnf.variable_count - 1 + np.cumsum(is_long)[clause_indices[is_in_long]]
    second = np.concatenate((variables[concatenate_ranges(clause_starts, pair_counts)], clause_vertices))
    return np.minimum(first, second) << 32 | np.maximum(first, second), pair_counts


def _decode_pairs(codes: Array) -> Array:
    return np.column_stack(np.divmod(codes, 1 << 32))
