"""Split what remains of a component after a branch, usually without visiting all of it.

A breadth-first search runs from each seed, on whole words of vertices. The first that grows large is *deferred*.
A later one either finishes, and is a component, or reaches the deferred vertices and joins them. The rest is connected.
"""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.function_pointers import clear_lowest_bit
from ...jit.simd import find_lowest_bit
from ...jit.structs import Int8s, Int64s, Struct
from ..cnf import SUPPORT, Cnf
from .bitset import Bitset, add_word, clear_members, create_bitset, pack_members, remove_member
from .residual_graph import ResidualGraph

DEFERRAL_SIZE = 12
DEFERRAL_GROWTH = 32
"""If a later search grows this much larger, the deferred one may be the smaller component, so all start again."""
FINISHED, TOUCHED_DEFERRED, TOO_LARGE = range(3)


class ComponentFinder(Struct):
    graph: ResidualGraph
    variable_count: int
    roles: Int8s
    queue: Int64s
    """Pairs of a word's index and a mask: the deferred vertices, and then those of the current search."""
    queue_length: int = 0
    deferred_length: int = 0
    deferred_words: Int64s
    new_members: Bitset
    free_count: int = 0
    """How many variables of the support the last split left in no clause."""


def create_component_finder(cnf: Cnf, graph: ResidualGraph) -> ComponentFinder:
    return ComponentFinder(
        graph=graph,
        variable_count=cnf.variable_count,
        roles=cnf.roles,
        queue=np.empty(2 * graph.vertex_count + 2, np.int64),
        deferred_words=np.zeros(len(graph.members.words), np.int64),
        new_members=create_bitset(graph.node_count),
    )


@noinline_kernel
def split_members(finder: ComponentFinder, output: Int64s) -> int:
    """Write the packed components of the graph's `members` to `output`, and use up its seeds. Return the length."""
    graph, seeds, words, queue = finder.graph, finder.graph.seeds, finder.graph.members.words, finder.queue
    deferral_size, seed_index, length = DEFERRAL_SIZE, 0, 0
    finder.free_count = 0
    while seed_index < graph.seeds_length:
        word_index = seeds[seed_index]
        open_seeds = seeds[seed_index + 1] & words[word_index]
        if not open_seeds:
            seed_index += 2
            continue
        start, vertex = finder.deferred_length, 64 * word_index + find_lowest_bit(open_seeds)
        status = _search_from(finder, vertex, deferral_size * DEFERRAL_GROWTH if start else deferral_size)
        if status != FINISHED:
            for index in range(start, finder.queue_length, 2):
                finder.deferred_words[queue[index]] |= queue[index + 1]
            finder.deferred_length = finder.queue_length
            if status == TOO_LARGE and start:
                _restore_deferred_vertices(finder)
                deferral_size, seed_index = deferral_size * DEFERRAL_GROWTH, 0
        elif finder.queue_length == start + 2:
            finder.free_count += finder.roles[vertex] == SUPPORT
        else:
            length += _pack_finished_search(finder, output + length)
    graph.cost += 40 + graph.seeds_length
    graph.seeds_length = 0
    if finder.deferred_length:
        _restore_deferred_vertices(finder)
        length += pack_members(graph.members, output + length)
    return length


@inline_kernel
def _search_from(finder: ComponentFinder, seed: int, max_size: int) -> int:
    """Move the vertices that `seed` reaches from `members` to the queue, expanding at most about `max_size`."""
    graph, queue, deferred_words = finder.graph, finder.queue, finder.deferred_words
    words, row_starts, row_words, row_masks = (
        graph.members.words,
        graph.neighbours.starts,
        graph.neighbours.word_indices,
        graph.neighbours.masks,
    )
    head, size, deferred_neighbours = finder.deferred_length, 0, 0
    queue[head], queue[head + 1], tail = seed >> 6, 1 << (seed & 63), head + 2
    remove_member(graph.members, seed)
    while head < tail and size < max_size and not deferred_neighbours:
        first_vertex, mask = 64 * queue[head], queue[head + 1]
        head += 2
        while mask:
            vertex, mask = first_vertex + find_lowest_bit(mask), clear_lowest_bit(mask)
            size += 1
            for entry in range(row_starts[vertex], row_starts[vertex + 1]):
                word_index, neighbours = row_words[entry], row_masks[entry]
                deferred_neighbours |= neighbours & deferred_words[word_index]
                new_mask = queue[tail + 1] = neighbours & words[word_index]
                queue[tail] = word_index
                words[word_index] ^= new_mask
                tail += 2 * (new_mask != 0)
    finder.queue_length = tail
    graph.cost += 8 + 8 * size
    if deferred_neighbours:
        return TOUCHED_DEFERRED
    return FINISHED if head == tail else TOO_LARGE


@noinline_kernel
def _restore_deferred_vertices(finder: ComponentFinder) -> None:
    for index in range(0, finder.deferred_length, 2):
        finder.graph.members.words[finder.queue[index]] |= finder.queue[index + 1]
        finder.deferred_words[finder.queue[index]] = 0
    finder.deferred_length = 0


@noinline_kernel
def _pack_finished_search(finder: ComponentFinder, output: Int64s) -> int:
    """Write the vertices of the last search, with their cliques from `members`, to `output`. Return the length."""
    graph, occurrences, words = finder.graph, finder.graph.occurrences, finder.graph.members.words
    for queue_index in range(finder.deferred_length, finder.queue_length, 2):
        first_vertex, mask = 64 * finder.queue[queue_index], finder.queue[queue_index + 1]
        add_word(finder.new_members, finder.queue[queue_index], mask)
        while mask:
            vertex, mask = first_vertex + find_lowest_bit(mask), clear_lowest_bit(mask)
            if vertex >= finder.variable_count:
                break
            start, end = occurrences.starts[2 * vertex], occurrences.starts[2 * vertex + 2]
            graph.cost += 4 + 2 * (end - start)
            for entry in range(start, end):
                word_index = occurrences.word_indices[entry]
                cliques = occurrences.masks[entry] & words[word_index]
                words[word_index] ^= cliques
                add_word(finder.new_members, word_index, cliques)
    length = pack_members(finder.new_members, output)
    clear_members(finder.new_members)
    return length
