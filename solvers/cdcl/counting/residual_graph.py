"""The graph of the clauses that are not satisfied yet, updated by each branch and restored on backtracking.

A *node* is a vertex of the graph, or a clause that is a clique of three or more variables. A component is a set
of nodes: its vertices, and its cliques that have a false literal and no true one. These determine its other clauses.
"""

import numpy as np

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from ...jit.function_pointers import clear_lowest_bit
from ...jit.simd import find_lowest_bit, popcount, to_signed
from ...jit.structs import Int32s, Int64s, Struct
from ..cnf import Cnf, compute_group_starts
from ..graph import MAX_CLIQUE_SIZE, build_graph
from ..sat.state import SatSolver
from .bitset import Bitset, add_word, create_bitset, has_member, remove_member


class BitMatrix(Struct):
    """A row has an entry for each word of a bitset in which it has members."""

    starts: Int32s
    word_indices: Int32s
    masks: Int64s


class ResidualGraph(Struct):
    vertex_count: int
    node_count: int
    neighbours: BitMatrix
    edge_bits: Int64s
    """Twice by edge, its bit in the masks of `neighbours`."""
    clause_counts: Int32s
    """By edge, the number of its active clauses."""
    removed_edges: Int32s
    """The edges whose clause counts were decremented."""
    removed_edge_count: int = 0

    occurrences: BitMatrix
    """By literal, its clause nodes."""
    active_words: Int64s
    """The clause nodes that are neither satisfied nor removed with a blocked variable."""
    removed_clauses: Int64s
    """Pairs of an index into `active_words` and the mask that was cleared there."""
    removed_clauses_length: int = 0
    clause_starts: Int32s
    """By node, and then for the binary clauses. A variable's range is empty."""
    clause_literals: Int32s
    pair_starts: Int32s
    pair_edges: Int32s
    pair_masks: Int64s
    """By a mask of a clique's literals, the mask of the pairs among them."""

    members: Bitset
    """The component that is being branched on."""
    seeds: Int64s
    """Pairs of a word's index and a mask, with the vertices that have lost a neighbour."""
    seeds_length: int = 0
    cost: int = 0


def sort_clauses_into_nodes(cnf: Cnf) -> Cnf:
    """Put the long clauses of `cnf` first and the binary ones last, so that clause i is the node variable_count + i."""
    sizes = cnf.clause_sizes
    return cnf.reorder_clauses(np.lexsort((sizes == 2, sizes <= MAX_CLIQUE_SIZE)))


def create_residual_graph(cnf: Cnf) -> ResidualGraph:
    """Index `cnf`, which is normalised and comes from `sort_clauses_into_nodes`."""
    graph, node_cnf = build_graph(cnf), cnf.select_clauses(cnf.clause_sizes > 2)
    node_count, variable_padding = (
        cnf.variable_count + node_cnf.clause_count,
        np.zeros(cnf.variable_count, np.int32),
    )
    neighbours, edge_bits = _build_matrix(
        graph.edges.ravel(), graph.edges[:, ::-1].ravel(), graph.vertex_count
    )
    occurrences, _ = _build_matrix(
        node_cnf.literals, cnf.variable_count + node_cnf.clause_indices, 2 * cnf.variable_count
    )
    return ResidualGraph(
        vertex_count=graph.vertex_count,
        node_count=node_count,
        neighbours=neighbours,
        edge_bits=edge_bits,
        clause_counts=np.bincount(graph.pair_edges).astype(np.int32),
        removed_edges=np.empty(len(graph.pair_edges), np.int32),
        occurrences=occurrences,
        active_words=np.full(node_count // 64 + 1, -1, np.int64),
        removed_clauses=np.empty(2 * node_count + 2, np.int64),
        clause_starts=np.concatenate((variable_padding, cnf.starts)),
        clause_literals=cnf.literals,
        pair_starts=np.concatenate((variable_padding, graph.pair_starts)),
        pair_edges=graph.pair_edges,
        pair_masks=_compute_pair_masks(),
        members=create_bitset(node_count),
        seeds=np.empty(2 * (len(neighbours.masks) + graph.vertex_count + 1), np.int64),
    )


def _build_matrix(rows: Array, columns: Array, row_count: int) -> tuple[BitMatrix, Array]:
    """Return the matrix with the bits at `rows` and `columns`, and the index of each among the bits of its masks."""
    columns = columns.astype(np.int64)
    entries, entry_indices = np.unique(rows.astype(np.int64) << 32 | columns >> 6, return_inverse=True)
    masks = np.zeros(len(entries), np.int64)
    np.bitwise_or.at(masks, entry_indices, 1 << (columns & 63))
    starts = compute_group_starts(entries >> 32, row_count)
    return BitMatrix(
        starts=starts, word_indices=entries.astype(np.int32), masks=masks
    ), entry_indices << 6 | columns & 63


def _compute_pair_masks() -> Array:
    masks = np.zeros(1, np.int64)
    for size in range(MAX_CLIQUE_SIZE):
        masks = np.concatenate((masks, masks | np.arange(len(masks)) << size * (size - 1) // 2))
    return masks


@inline_kernel
def add_seeds(graph: ResidualGraph, word_index: int, mask: int) -> None:
    graph.seeds[graph.seeds_length], graph.seeds[graph.seeds_length + 1] = word_index, mask
    graph.seeds_length += 2


@noinline_kernel
def apply_level(graph: ResidualGraph, solver: SatSolver) -> None:
    """Apply the solver's current level to `members` and the active clauses. Each new component gets a seed."""
    members, occurrences = graph.members, graph.occurrences
    for trail_index in range(solver.level_starts[solver.level], solver.trail_size):
        literal = solver.trail[trail_index]
        if has_member(members, literal >> 1):  # otherwise it is blocked, or in another component
            remove_vertex(graph, literal >> 1)
            remove_clauses(graph, literal)
            for entry in range(occurrences.starts[literal ^ 1], occurrences.starts[(literal ^ 1) + 1]):
                word_index = occurrences.word_indices[entry]
                add_word(members, word_index, occurrences.masks[entry] & graph.active_words[word_index])


@noinline_kernel
def remove_vertex(graph: ResidualGraph, vertex: int) -> None:
    neighbours, seeds, words, length = graph.neighbours, graph.seeds, graph.members.words, graph.seeds_length
    remove_member(graph.members, vertex)
    for entry in range(neighbours.starts[vertex], neighbours.starts[vertex + 1]):
        word_index = seeds[length] = neighbours.word_indices[entry]
        mask = seeds[length + 1] = neighbours.masks[entry] & words[word_index]
        length += 2 * (mask != 0)
    graph.seeds_length = length
    graph.cost += 20 + 2 * (neighbours.starts[vertex + 1] - neighbours.starts[vertex])


@noinline_kernel
def remove_clauses(graph: ResidualGraph, literal: int) -> None:
    """Remove the clause nodes that have `literal`. A binary clause is removed with either of its vertices."""
    occurrences, removed, length = graph.occurrences, graph.removed_clauses, graph.removed_clauses_length
    for entry in range(occurrences.starts[literal], occurrences.starts[literal + 1]):
        word_index = occurrences.word_indices[entry]
        mask = occurrences.masks[entry] & graph.active_words[word_index]
        graph.active_words[word_index] ^= mask
        graph.members.words[word_index] &= ~mask
        removed[length], removed[length + 1] = word_index, mask
        length += 2 * (mask != 0)
        # The long clauses are the first clause nodes, and vertices too.
        while 64 * word_index < graph.vertex_count and mask:
            node, mask = 64 * word_index + find_lowest_bit(mask), clear_lowest_bit(mask)
            if node < graph.vertex_count:
                remove_vertex(graph, node)
    graph.removed_clauses_length = length
    graph.cost += 4 * (occurrences.starts[literal + 1] - occurrences.starts[literal])


@noinline_kernel
def remove_edges(graph: ResidualGraph, removed_clauses_start: int) -> None:
    """Delete the edges among `members` that only the clauses removed from `removed_clauses_start` on have made."""
    start, counts, edge_bits, masks = (
        graph.removed_edge_count,
        graph.clause_counts,
        graph.edge_bits,
        graph.neighbours.masks,
    )
    for index in range(removed_clauses_start, graph.removed_clauses_length, 2):
        first_node, mask = 64 * graph.removed_clauses[index], graph.removed_clauses[index + 1]
        while mask:
            node, mask = first_node + find_lowest_bit(mask), clear_lowest_bit(mask)
            if node >= graph.vertex_count:
                _list_open_edges(graph, node)
    for index in range(start, graph.removed_edge_count):
        edge = graph.removed_edges[index]
        counts[edge] -= 1
        is_deleted, first_bit, second_bit = (
            to_signed(counts[edge] == 0),
            edge_bits[2 * edge],
            edge_bits[2 * edge + 1],
        )
        masks[first_bit >> 6] ^= is_deleted << (first_bit & 63)
        masks[second_bit >> 6] ^= is_deleted << (second_bit & 63)
    graph.cost += 5 * (graph.removed_edge_count - start)


@inline_kernel
def _list_open_edges(graph: ResidualGraph, clause: int) -> None:
    """Append the edges between the variables of `clause` that are `members` to `removed_edges`."""
    start, open_mask, edge_count = graph.clause_starts[clause], 0, graph.removed_edge_count
    for offset in range(graph.clause_starts[clause + 1] - start):
        open_mask |= has_member(graph.members, graph.clause_literals[start + offset] >> 1) << offset
    edges, pair_mask = graph.pair_edges + graph.pair_starts[clause], graph.pair_masks[open_mask]
    while pair_mask:
        graph.removed_edges[edge_count], pair_mask = (
            edges[find_lowest_bit(pair_mask)],
            clear_lowest_bit(pair_mask),
        )
        edge_count += 1
    graph.removed_edge_count = edge_count
    graph.cost += 12


@inline_kernel
def restore_graph(graph: ResidualGraph, removed_clauses_length: int, removed_edge_count: int) -> None:
    counts, edge_bits, masks = graph.clause_counts, graph.edge_bits, graph.neighbours.masks
    for index in range(removed_clauses_length, graph.removed_clauses_length, 2):
        graph.active_words[graph.removed_clauses[index]] |= graph.removed_clauses[index + 1]
    for index in range(removed_edge_count, graph.removed_edge_count):
        edge = graph.removed_edges[index]
        counts[edge] += 1
        first_bit, second_bit = edge_bits[2 * edge], edge_bits[2 * edge + 1]
        masks[first_bit >> 6] |= 1 << (first_bit & 63)
        masks[second_bit >> 6] |= 1 << (second_bit & 63)
    graph.removed_clauses_length, graph.removed_edge_count = removed_clauses_length, removed_edge_count


@inline_kernel
def count_neighbours(graph: ResidualGraph, vertex: int) -> int:
    neighbours, neighbour_count = graph.neighbours, 0
    for entry in range(neighbours.starts[vertex], neighbours.starts[vertex + 1]):
        neighbour_count += popcount(
            neighbours.masks[entry] & graph.members.words[neighbours.word_indices[entry]]
        )
    return neighbour_count
