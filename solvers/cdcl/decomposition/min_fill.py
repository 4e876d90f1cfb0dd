"""Eliminate the vertices of a graph greedily, each time the one whose neighbours lack the fewest edges."""

from functools import partial

import numpy as np

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.structs import Int32s, Int64s, Struct
from ..containers.heap import Heap, create_heap, pop_maximum, update_item
from ..containers.list_pool import ListPool, append_item, create_list_pool, get_items, remove_item
from ..slicing import run_in_slices

MAX_DEGREE = 250
"""Once the best vertex has more neighbours, the remaining ones form the root's bag."""
MAX_FILL_EDGES = 4_000_000
DEGREE_WEIGHT = 1e-3


class Elimination(Struct):
    graph: ListPool
    """The neighbours of each vertex. Those of an eliminated one are the rest of its bag."""
    vertex_count: int
    fills: Int64s
    """By vertex, the number of pairs of its neighbours that are not adjacent."""
    heap: Heap
    initialised_count: int = 0
    order: Int32s
    eliminated_count: int = 0
    fill_edge_count: int = 0
    stamp: int = 0
    stamps: Int64s
    cost: int = 0


def eliminate_vertices(edges: Array, vertex_count: int, max_cost: int) -> Elimination:
    """Eliminate vertices until a limit is reached. `edges` has one row for each edge."""
    elimination = Elimination(
        graph=create_list_pool(vertex_count, 2 * (len(edges) + MAX_FILL_EDGES + MAX_DEGREE**2)),
        vertex_count=vertex_count,
        fills=np.zeros(vertex_count, np.int64),
        heap=create_heap(vertex_count),
        order=np.empty(vertex_count, np.int32),
        stamps=np.zeros(vertex_count, np.int64),
    )
    run_in_slices(elimination, max_cost, partial(_continue_elimination, elimination, edges))
    return elimination


@kernel
def _continue_elimination(elimination: Elimination, edges: Array, cost_limit: int) -> bool:
    """Return whether the elimination has ended before `cost_limit`."""
    graph, heap = elimination.graph, elimination.heap
    if elimination.cost == 0:
        for index in range(len(edges)):
            append_item(graph, edges[index, 0], edges[index, 1])
            append_item(graph, edges[index, 1], edges[index, 0])
        elimination.cost = 1 + 4 * len(edges)
    while elimination.cost < cost_limit:
        if elimination.initialised_count < elimination.vertex_count:
            _initialise_fill(elimination, elimination.initialised_count)
            elimination.initialised_count += 1
        elif (
            not heap.size
            or graph.sizes[heap.items[0]] > MAX_DEGREE
            or elimination.fill_edge_count > MAX_FILL_EDGES
        ):
            return True
        else:
            _eliminate_vertex(elimination, pop_maximum(heap))
    return False


@noinline_kernel
def _stamp_neighbours(elimination: Elimination, vertex: int) -> int:
    elimination.stamp += 1
    neighbours, stamps, stamp = get_items(elimination.graph, vertex), elimination.stamps, elimination.stamp
    for index in range(elimination.graph.sizes[vertex]):
        stamps[neighbours[index]] = stamp
    elimination.cost += 4 + elimination.graph.sizes[vertex] // 2
    return stamp


@noinline_kernel
def _update_key(elimination: Elimination, vertex: int) -> None:
    degree = elimination.graph.sizes[vertex]
    elimination.heap.keys[vertex] = -elimination.fills[vertex] - DEGREE_WEIGHT * degree
    update_item(elimination.heap, vertex)
    elimination.cost += 12


@inline_kernel
def _initialise_fill(elimination: Elimination, vertex: int) -> None:
    graph, stamps, stamp = elimination.graph, elimination.stamps, _stamp_neighbours(elimination, vertex)
    neighbours, degree, adjacent_count = get_items(graph, vertex), graph.sizes[vertex], 0
    for index in range(degree):
        others = get_items(graph, neighbours[index])
        for other_index in range(graph.sizes[neighbours[index]]):
            adjacent_count += stamps[others[other_index]] == stamp
        elimination.cost += 1 + graph.sizes[neighbours[index]] // 2
    elimination.fills[vertex] = (degree * (degree - 1) - adjacent_count) // 2
    _update_key(elimination, vertex)


@inline_kernel
def _eliminate_vertex(elimination: Elimination, vertex: int) -> None:
    """Make the neighbours of `vertex` a clique, and remove it from their lists.

    The fill of a vertex outside the clique can fall too. Its key is updated when it next loses a neighbour.
    """
    graph, fills, stamps = elimination.graph, elimination.fills, elimination.stamps
    elimination.order[elimination.eliminated_count] = vertex
    elimination.eliminated_count += 1
    bag, degree = get_items(graph, vertex), graph.sizes[vertex]
    for index in range(degree):
        if fills[vertex] == 0:
            break
        first, stamp = bag[index], _stamp_neighbours(elimination, bag[index])
        for second_index in range(index + 1, degree):
            second = bag[second_index]
            if stamps[second] == stamp:
                continue
            others, common_count = get_items(graph, second), 0
            for other_index in range(graph.sizes[second]):
                is_common = stamps[others[other_index]] == stamp
                fills[others[other_index]] -= is_common
                common_count += is_common
            fills[first] += graph.sizes[first] - common_count
            fills[second] += graph.sizes[second] - common_count
            elimination.cost += 8 + graph.sizes[second]
            elimination.fill_edge_count += 1
            append_item(graph, first, second)
            append_item(graph, second, first)
            stamps[second] = stamp
    for index in range(degree):
        neighbour = bag[index]
        fills[neighbour] -= graph.sizes[neighbour] - degree
        elimination.cost += remove_item(graph, neighbour, vertex, -1) // 2
        _update_key(elimination, neighbour)
