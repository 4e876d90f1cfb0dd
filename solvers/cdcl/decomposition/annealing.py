"""Improve an elimination forest by simulated annealing. A move rotates a vertex above its parent.

The vertex then has its parent's separator, and only the parent gets a new one. So a move costs about the width.
"""

from functools import partial

import numpy as np

from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.simd import find_lowest_bit
from ...jit.structs import Floats, Int32s, Int64s, Struct
from ..cnf import compute_group_starts, compute_starts, concatenate_ranges
from ..containers.list_pool import ListPool, append_item, create_list_pool, get_items, remove_item
from ..slicing import run_in_slices
from .forest import Decomposition

ROUND_COUNT = 16
FIRST_INVERSE_TEMPERATURE, COOLING_FACTOR = 0.65, 1.16
ENERGY_GROWTH, MIN_ENERGY_STEP = 1.1, 0.06
MAX_STEPS = 8
"""A vertex keeps rising or sinking while its moves are accepted, to cross a plateau faster than a random walk."""
MAX_WIDTH_INCREASE = 8


class Annealing(Struct):
    vertex_count: int
    neighbour_starts: Int32s
    neighbours: Int32s
    parents: Int32s
    children: ListPool
    separators: Int32s
    """A row of `row_length` elements for each vertex."""
    row_length: int
    row_starts: Int32s
    sizes: Int32s
    energies: Floats
    """By the size of a separator. A move that adds the energy e is accepted with a probability of about 2^-e."""
    stamps: Int64s
    stamp: int = 0
    moved_children: Int32s
    random_state: int
    cost: int = 0


def anneal_decomposition(decomposition: Decomposition, edges: Array, max_cost: int) -> Decomposition:
    """Return the best decomposition that a search of `max_cost` finds from `decomposition`."""
    annealing, current, best = _create_annealing(decomposition, edges), decomposition, decomposition
    inverse_temperature = FIRST_INVERSE_TEMPERATURE
    for _ in range(ROUND_COUNT):
        table_bits = current.table_size.bit_length()
        annealing.energies = inverse_temperature * _compute_energies(annealing.row_length, table_bits)
        inverse_temperature *= COOLING_FACTOR
        run_in_slices(annealing, max_cost // ROUND_COUNT, partial(_continue_annealing, annealing))
        current = _export_forest(annealing)
        best = min(best, current, key=lambda candidate: candidate.table_size)
    return best


def _compute_energies(size_count: int, table_bits: int) -> Array:
    """Return the energy of each size of a separator. One more vertex costs about 1 at the size `table_bits`.

    Products are the same on every CPU, unlike powers.
    """
    powers = np.cumprod(np.full(max(size_count, table_bits + 1), ENERGY_GROWTH))
    return np.cumsum(MIN_ENERGY_STEP + powers / powers[table_bits])


def _create_annealing(decomposition: Decomposition, edges: Array) -> Annealing:
    vertex_count, row_length = len(decomposition.parents), decomposition.width + MAX_WIDTH_INCREASE
    sizes = decomposition.separator_sizes.astype(np.int32)
    row_starts = row_length * np.arange(vertex_count, dtype=np.int32)
    separators = np.zeros(vertex_count * row_length, np.int32)
    separators[concatenate_ranges(row_starts, sizes)] = decomposition.separators
    sources, targets = edges.ravel(), edges[:, ::-1].ravel()
    return Annealing(
        vertex_count=vertex_count,
        neighbour_starts=compute_group_starts(sources, vertex_count),
        neighbours=targets[np.argsort(sources, kind="stable")].astype(np.int32),
        parents=decomposition.parents.astype(np.int32),
        children=create_list_pool(vertex_count, len(sources) + vertex_count),
        separators=separators,
        row_length=row_length,
        row_starts=row_starts,
        sizes=sizes,
        energies=np.zeros(row_length),
        stamps=np.zeros(vertex_count, np.int64),
        moved_children=np.zeros(vertex_count, np.int32),
        random_state=1,
    )


def _export_forest(annealing: Annealing) -> Decomposition:
    separators = annealing.separators[concatenate_ranges(annealing.row_starts, annealing.sizes)]
    return Decomposition(annealing.parents.copy(), compute_starts(annealing.sizes), separators)


@kernel
def _continue_annealing(annealing: Annealing, cost_limit: int) -> bool:
    parents = annealing.parents
    if annealing.cost == 0:
        for vertex in range(annealing.vertex_count):
            if parents[vertex] >= 0:
                append_item(annealing.children, parents[vertex], vertex)
    while annealing.cost < cost_limit:
        random = _draw_bits(annealing)
        moving, is_rising = random * annealing.vertex_count >> 31, random & 1
        for _ in range(MAX_STEPS):
            vertex, child_count = moving, annealing.children.sizes[moving]
            if not is_rising and child_count:
                vertex = get_items(annealing.children, moving)[_draw_bits(annealing) * child_count >> 31]
            random = _draw_bits(annealing)
            tolerance = find_lowest_bit(random >> 8 | 1 << 23) + (random & 255) / 256
            if parents[vertex] < 0 or not _try_rotate(annealing, vertex, tolerance):
                break
    return False


@inline_kernel
def _draw_bits(annealing: Annealing) -> int:
    """Return 31 random bits, from Knuth's linear congruential generator."""
    annealing.random_state = annealing.random_state * 6364136223846793005 + 1442695040888963407
    annealing.cost += 10
    return annealing.random_state >> 33 & 0x7FFF_FFFF


@inline_kernel
def _stamp_separator(annealing: Annealing, vertex: int) -> None:
    members, stamps, stamp = (
        annealing.separators + annealing.row_starts[vertex],
        annealing.stamps,
        annealing.stamp,
    )
    for index in range(annealing.sizes[vertex]):
        stamps[members[index]] = stamp
    annealing.cost += 4 + annealing.sizes[vertex]


@noinline_kernel
def _try_rotate(annealing: Annealing, vertex: int, tolerance: float) -> bool:
    """Rotate `vertex` above its parent unless that adds more energy than `tolerance`."""
    parent, children, stamps, sizes = (
        annealing.parents[vertex],
        annealing.children,
        annealing.stamps,
        annealing.sizes,
    )
    row_starts, separators, moved_count = annealing.row_starts, annealing.separators, 0
    stamp = annealing.stamp = annealing.stamp + 1
    for index in range(annealing.neighbour_starts[parent], annealing.neighbour_starts[parent + 1]):
        stamps[annealing.neighbours[index]] = stamp
    annealing.cost += (
        annealing.neighbour_starts[parent + 1] - annealing.neighbour_starts[parent] + sizes[parent]
    )
    for index in range(children.sizes[parent]):
        if get_items(children, parent)[index] != vertex:
            _stamp_separator(annealing, get_items(children, parent)[index])
    for index in range(children.sizes[vertex]):
        child, has_parent = get_items(children, vertex)[index], False
        for position in range(row_starts[child], row_starts[child] + sizes[child]):
            has_parent |= separators[position] == parent
        annealing.cost += 4 + sizes[child] // 2
        if has_parent:
            _stamp_separator(annealing, child)
            annealing.moved_children[moved_count] = child
            moved_count += 1
    old_members, new_members, new_size = separators + row_starts[parent], separators + row_starts[vertex], 1
    for index in range(sizes[parent]):
        new_size += stamps[old_members[index]] == stamp
    if (
        new_size >= annealing.row_length
        or annealing.energies[new_size] - annealing.energies[sizes[vertex]] > tolerance
    ):
        return False
    new_members[0], new_size = vertex, 1
    for index in range(sizes[parent]):
        new_members[new_size] = old_members[index]
        new_size += stamps[old_members[index]] == stamp
    annealing.cost += 30 + sizes[parent]
    row_starts[vertex], row_starts[parent] = row_starts[parent], row_starts[vertex]
    sizes[vertex], sizes[parent] = sizes[parent], new_size
    for index in range(moved_count):
        _set_parent(annealing, annealing.moved_children[index], parent)
    grandparent = annealing.parents[parent]
    _set_parent(annealing, parent, vertex)
    _set_parent(annealing, vertex, grandparent)
    return True


@noinline_kernel
def _set_parent(annealing: Annealing, vertex: int, parent: int) -> None:
    if annealing.parents[vertex] >= 0:
        remove_item(annealing.children, annealing.parents[vertex], vertex, -1)
    if parent >= 0:
        append_item(annealing.children, parent, vertex)
    annealing.parents[vertex] = parent
