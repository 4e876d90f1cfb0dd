"""A binary max-heap of indices, whose keys can change."""

import numpy as np

from ...jit.decorators import noinline_kernel
from ...jit.structs import Floats, Int32s, Struct

ABSENT = -1


class Heap(Struct):
    keys: Floats
    items: Int32s
    positions: Int32s
    """For each item, its index in `items`, or ABSENT."""
    size: int = 0


def create_heap(item_count: int) -> Heap:
    return Heap(
        keys=np.zeros(item_count),
        items=np.empty(item_count, np.int32),
        positions=np.full(item_count, ABSENT, np.int32),
    )


@noinline_kernel
def update_item(heap: Heap, item: int) -> None:
    """Insert `item` if it is absent, and move it to the position that its key requires."""
    keys, items, positions = heap.keys, heap.items, heap.positions
    key, position = keys[item], positions[item]
    if position == ABSENT:
        position = heap.size
        heap.size += 1
    while position > 0 and keys[items[position - 1 >> 1]] < key:
        parent = items[position - 1 >> 1]
        items[position], positions[parent] = parent, position
        position = position - 1 >> 1
    while 2 * position + 1 < heap.size:
        child_position = 2 * position + 1
        if child_position + 1 < heap.size and keys[items[child_position + 1]] > keys[items[child_position]]:
            child_position += 1
        child = items[child_position]
        if keys[child] <= key:
            break
        items[position], positions[child] = child, position
        position = child_position
    items[position], positions[item] = item, position


@noinline_kernel
def pop_maximum(heap: Heap) -> int:
    heap.size -= 1
    maximum, last = heap.items[0], heap.items[heap.size]
    heap.positions[last] = 0
    heap.positions[maximum] = ABSENT
    if heap.size:
        update_item(heap, last)
    return maximum
