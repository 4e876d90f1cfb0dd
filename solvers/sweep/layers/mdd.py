"""Build the reduced decision diagram (MDD) of a table: row prefixes with the same suffixes share a node."""

from collections.abc import Sequence

import numpy as np

from ...jit.decorators import Array
from ..constraints import DomainSizes, TableConstraint

FALSE_NODE = -1


def build_table_mdd(table: TableConstraint, order: Sequence[int], sizes: DomainSizes) -> list[Array]:
    """Return arcs[value, node] for each variable of `order`: a node of the next layer, or FALSE_NODE. The root is 0."""
    nodes, node_count, layers = np.zeros(len(table.rows), np.int64), 1, []
    for variable in order:
        values = table.rows[:, table.variables.index(variable)]
        used_arcs, nodes = np.unique(values * (node_count + 1) + nodes, return_inverse=True)
        # The extra node is for the prefixes that match no row.
        arcs = np.full((sizes[variable], node_count + 1), len(used_arcs))
        arcs.flat[used_arcs] = np.arange(node_count := len(used_arcs))
        layers.append(arcs)
    is_accepted = (
        np.arange(node_count + 1) < node_count
        if table.is_allowed
        else np.arange(node_count + 1) == node_count
    )
    return reduce_mdd(layers, np.where(is_accepted, 0, FALSE_NODE))


def reduce_mdd(layers: Sequence[Array], terminals: Array) -> list[Array]:
    """Return `layers` without dead nodes, and with equivalent nodes merged.

    `terminals` has 0 or FALSE_NODE for each node after the last layer. The first layer keeps only its root.
    """
    node_indices, reduced_layers = terminals, []
    for arcs in reversed([layers[0][:, :1], *layers[1:]]):
        arcs = np.append(node_indices, FALSE_NODE)[arcs]
        is_alive = (arcs != FALSE_NODE).any(axis=0)
        rows, row_indices = deduplicate_rows(arcs[:, is_alive].T)
        node_indices = np.full(len(is_alive), FALSE_NODE)
        node_indices[is_alive] = row_indices
        reduced_layers.append(np.ascontiguousarray(rows.T) if len(rows) else arcs[:, :1])
    return reduced_layers[::-1]


def deduplicate_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows, and the index among them of each of `rows`."""
    rows = np.ascontiguousarray(rows)
    as_bytes = rows.view(
        f"V{rows.shape[1] * rows.itemsize}"
    ).ravel()  # much faster than np.unique along an axis
    _, first_indices, inverse_indices = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first_indices], inverse_indices
