"""Find a tree decomposition of a formula's graph."""

import numpy as np

from ..cnf import Cnf, compute_starts, concatenate_ranges
from ..graph import count_vertices, list_edges
from .annealing import anneal_decomposition
from .forest import Decomposition
from .min_fill import Elimination, eliminate_vertices

MAX_ANNEALED_WIDTH = 100
MAX_COST_PER_TABLE_ENTRY, MIN_COST_PER_VERTEX = 8, 1000
"""Annealing beyond the first costs more than it can save, and below the second it ends before it has cooled."""


def decompose_formula(cnf: Cnf, elimination_cost: int, annealing_cost: int) -> Decomposition:
    """Decompose the graph of `cnf` by min-fill elimination, and improve the result if it is narrow."""
    vertex_count, edges = count_vertices(cnf), list_edges(cnf)
    decomposition = _build_forest(eliminate_vertices(edges, vertex_count, elimination_cost))
    annealing_cost = min(annealing_cost, MAX_COST_PER_TABLE_ENTRY * decomposition.table_size)
    is_narrow = decomposition.is_complete and decomposition.width <= MAX_ANNEALED_WIDTH
    if is_narrow and annealing_cost > MIN_COST_PER_VERTEX * vertex_count:
        return anneal_decomposition(decomposition, edges, annealing_cost)
    return decomposition


def _build_forest(elimination: Elimination) -> Decomposition:
    """Give each eliminated vertex the first eliminated one of its separator as its parent. The rest form a chain."""
    graph, vertex_count = elimination.graph, elimination.vertex_count
    eliminated = elimination.order[: elimination.eliminated_count]
    remaining = np.setdiff1d(np.arange(vertex_count), eliminated, assume_unique=True)
    order = np.concatenate((eliminated, remaining))
    starts, separators = (
        compute_starts(graph.sizes),
        graph.items[concatenate_ranges(graph.starts, graph.sizes)],
    )
    parents, children = np.full(vertex_count, -1), np.flatnonzero(graph.sizes)
    parents[children] = order[np.minimum.reduceat(np.argsort(order)[separators], starts[children])]
    parents[remaining] = np.append(remaining, -1)[1:]
    return Decomposition(parents, starts, separators, is_complete=not len(remaining))
