"""Number the variables along a tree decomposition, from its centre outwards."""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ..cnf import DEFINED, Cnf
from .forest import Decomposition, list_preorder


class OrderedCnf(NamedTuple):
    cnf: Cnf
    """Its variables are in depth-first order, so those of a component are close together."""
    candidate_ends: Array
    """By variable, the end of its bag's variables. The search chooses within the bag of a component's first one."""


def order_variables(cnf: Cnf, decomposition: Decomposition) -> OrderedCnf:
    order, depths = _traverse_from_centre(decomposition)
    order = order[order < cnf.variable_count]
    order = order[np.argsort(cnf.roles[order] < DEFINED, kind="stable")]
    cnf, depths = cnf.reorder_variables(order), depths[order]
    branching_count = np.count_nonzero(cnf.roles >= DEFINED)
    group_starts = np.flatnonzero(np.diff(depths)) + 1
    group_ends = np.minimum(np.append(group_starts, len(order)), branching_count).astype(np.int32)
    return OrderedCnf(
        _sort_clauses(cnf), group_ends[np.searchsorted(group_starts, np.arange(len(order)), "right")]
    )


def _traverse_from_centre(decomposition: Decomposition) -> tuple[Array, Array]:
    """Return the vertices in depth-first order of the bags, from the centroid of each tree, and each one's depth.

    A bag that only extends its parent's has the same depth, so the search may choose among their vertices.
    """
    parents, children = decomposition.parents.tolist(), decomposition.list_children()
    sizes, subtree_sizes = decomposition.separator_sizes.tolist(), [1] * len(children)
    for vertex in reversed(list_preorder(children)):
        subtree_sizes[parents[vertex]] += subtree_sizes[vertex]
    order, depths = [], [-1] * len(parents)
    for root in children[-1]:
        centre = root
        while heavy := [
            child for child in children[centre] if 2 * subtree_sizes[child] > subtree_sizes[root]
        ]:
            centre = heavy[0]
        stack = [(centre, -1, 0)]
        while stack:
            vertex, previous, depth = stack.pop()
            is_towards_root = previous < 0 or parents[vertex] != previous
            for member in (*decomposition.get_separator(vertex), vertex) if is_towards_root else (vertex,):
                if depths[member] < 0:
                    depths[member] = depth
                    order.append(member)
            if is_towards_root and parents[vertex] >= 0:
                stack.append((parents[vertex], vertex, depth + 1))
            for child in children[vertex]:
                if child != previous:
                    is_extension = len(children[vertex]) == 1 and sizes[child] > sizes[vertex]
                    stack.append((child, vertex, depth + (not is_extension)))
    return np.array(order, np.int64), np.array(depths, np.int64)


def _sort_clauses(cnf: Cnf) -> Cnf:
    """Sort the clauses by their last variable, so that those of a component are close together too."""
    if not len(cnf.literals):
        return cnf
    return cnf.reorder_clauses(np.argsort(np.maximum.reduceat(cnf.literals, cnf.starts[:-1]), kind="stable"))
