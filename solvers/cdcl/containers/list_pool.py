"""Many growable lists of integers in one array."""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.structs import Int32s, Int64s, Struct

INITIAL_CAPACITY = 4


class ListPool(Struct):
    items: Int64s
    starts: Int64s
    sizes: Int32s
    capacities: Int32s
    used_length: int = 0


def create_list_pool(list_count: int, max_item_count: int) -> ListPool:
    """Create empty lists. The sum of the largest sizes that they reach must not exceed `max_item_count`.

    A full list moves to twice its capacity, so it uses at most four times its size. Unused pages cost no memory.
    """
    return ListPool(
        items=np.empty(4 * max_item_count + INITIAL_CAPACITY * list_count, np.int64),
        starts=np.zeros(list_count, np.int64),
        sizes=np.zeros(list_count, np.int32),
        capacities=np.zeros(list_count, np.int32),
    )


@inline_kernel
def get_items(pool: ListPool, list_index: int) -> Int64s:
    """Return the items of a list. An append to that list invalidates the pointer."""
    return pool.items + pool.starts[list_index]


@inline_kernel
def append_item(pool: ListPool, list_index: int, item: int) -> None:
    size = pool.sizes[list_index]
    if size == pool.capacities[list_index]:
        _grow_list(pool, list_index)
    pool.items[pool.starts[list_index] + size] = item
    pool.sizes[list_index] = size + 1


@noinline_kernel
def remove_item(pool: ListPool, list_index: int, item: int, mask: int) -> int:
    """Replace the item that equals `item` in the bits of `mask` by the last one. Return the index that it had."""
    items, index = pool.items + pool.starts[list_index], 0
    while items[index] & mask != item:
        index += 1
    pool.sizes[list_index] -= 1
    items[index] = items[pool.sizes[list_index]]
    return index


@noinline_kernel
def _grow_list(pool: ListPool, list_index: int) -> None:
    old_start, new_start = pool.starts[list_index], pool.used_length
    for index in range(pool.sizes[list_index]):
        pool.items[new_start + index] = pool.items[old_start + index]
    pool.starts[list_index] = new_start
    pool.capacities[list_index] = max(2 * pool.capacities[list_index], INITIAL_CAPACITY)
    pool.used_length += pool.capacities[list_index]
