"""The counts of components, by their whole packed form.

The entries are consecutive in an arena, in the order of insertion, so the newest can be removed together. An entry is a
header word with its priority and its length, then the packed component, and then the count.
"""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.simd import find_highest_bit
from ...jit.structs import Int32s, Int64s, Struct
from .bitset import LENGTH_BITS, get_packed_length

MISSING = -1
PRIORITY_SHIFT, MAX_PRIORITY, HIT_BONUS = 32, 63, 2
# A slot of the table is 0, or has the hash's highest bits above the entry's offset plus 1.
OFFSET_MASK = (1 << 38) - 1
INITIAL_SLOT_COUNT, MIN_SLOT_COUNT = 1 << 12, 4
BYTES_PER_SLOT = 64  # of the cache's memory, for each slot of the largest table


class ComponentCache(Struct):
    arena: Int64s
    limbs: Int32s
    """The memory of `arena`, as the counts address it."""
    arena_size: int = 0
    arena_capacity: int
    table: Int64s
    slot_count: int
    max_slot_count: int
    entry_count: int = 0
    priority_sizes: Int64s


def create_cache(memory: float) -> ComponentCache:
    """Create a cache of at most `memory` bytes. Pages cost nothing until they are used."""
    max_slot_count = max(1 << int(memory // BYTES_PER_SLOT).bit_length() >> 1, MIN_SLOT_COUNT)
    arena = np.empty(max(int(memory) // 8 - max_slot_count, 1), np.int64)
    return ComponentCache(
        arena=arena,
        limbs=arena.view(np.int32),
        arena_capacity=len(arena),
        table=np.zeros(max_slot_count, np.int64),
        slot_count=min(INITIAL_SLOT_COUNT, max_slot_count),
        max_slot_count=max_slot_count,
        priority_sizes=np.zeros(MAX_PRIORITY + 1, np.int64),
    )


@inline_kernel
def _get_entry_length(cache: ComponentCache, entry: int) -> int:
    return cache.arena[entry] & (1 << PRIORITY_SHIFT) - 1


@inline_kernel
def _find_slot(cache: ComponentCache, entry: int, content: int) -> int:
    """Return the first slot in the probe sequence of `entry` whose offset bits equal `content`."""
    slot = cache.arena[entry + 1] >> LENGTH_BITS & cache.slot_count - 1
    while cache.table[slot] & OFFSET_MASK != content:
        slot = slot + 1 & cache.slot_count - 1
    return slot


@inline_kernel
def _link_entry(cache: ComponentCache, entry: int) -> None:
    cache.table[_find_slot(cache, entry, 0)] = cache.arena[entry + 1] & ~OFFSET_MASK | entry + 1
    cache.entry_count += 1


@noinline_kernel
def find_count(cache: ComponentCache, component: Int64s) -> int:
    """Return the offset in `limbs` of the count of `component`, or MISSING."""
    arena, length, slot = cache.arena, get_packed_length(component), component[0] >> LENGTH_BITS
    while True:
        content = cache.table[slot & cache.slot_count - 1]
        if content == 0:
            return MISSING
        if (content ^ component[0]) & ~OFFSET_MASK == 0:
            entry, index = (content & OFFSET_MASK) - 1, 0
            while index < length and arena[entry + 1 + index] == component[index]:
                index += 1
            if index == length:
                if arena[entry] >> PRIORITY_SHIFT <= MAX_PRIORITY - HIT_BONUS:
                    arena[entry] += HIT_BONUS << PRIORITY_SHIFT
                return 2 * (entry + 1 + length)
        slot += 1


@noinline_kernel
def store_count(
    cache: ComponentCache, component: Int64s, count: Int32s, cost: int, marks: Int64s, mark_count: int
) -> None:
    """Store `count`, whose search had `cost`. If entries are evicted, update the ascending offsets `marks`."""
    key_length = get_packed_length(component)
    length = 1 + key_length + count[0] // 2 + 1
    if 2 * length > cache.arena_capacity:
        return
    if 2 * cache.entry_count >= cache.slot_count and cache.slot_count < cache.max_slot_count:
        cache.slot_count *= 2
        _compact_entries(cache, -1, marks, mark_count)
    if 2 * cache.entry_count >= cache.slot_count or cache.arena_size + length > cache.arena_capacity:
        _compact_entries(cache, _select_eviction_priority(cache), marks, mark_count)
    entry = cache.arena_size
    cache.arena[entry] = find_highest_bit(cost | 1) << PRIORITY_SHIFT | length
    for index in range(key_length):
        cache.arena[entry + 1 + index] = component[index]
    for index in range(count[0] + 1):
        cache.limbs[2 * (entry + 1 + key_length) + index] = count[index]
    cache.arena_size += length
    _link_entry(cache, entry)


@inline_kernel
def remove_entries_from(cache: ComponentCache, mark: int) -> None:
    """Remove the entries at offsets from `mark` on. No older entry's probe sequence passes through their slots."""
    entry = mark
    while entry < cache.arena_size:
        cache.table[_find_slot(cache, entry, entry + 1)] = 0
        cache.entry_count -= 1
        entry += _get_entry_length(cache, entry)
    cache.arena_size = mark


@inline_kernel
def _select_eviction_priority(cache: ComponentCache) -> int:
    """Return the least priority such that the entries above it fill at most half of what is in use."""
    sizes, entry = cache.priority_sizes, 0
    for priority in range(MAX_PRIORITY + 1):
        sizes[priority] = 0
    while entry < cache.arena_size:
        sizes[cache.arena[entry] >> PRIORITY_SHIFT] += _get_entry_length(cache, entry)
        entry += _get_entry_length(cache, entry)
    priority, kept_size = MAX_PRIORITY, 0
    while 2 * (kept_size + sizes[priority]) <= cache.arena_size and priority > 0:
        kept_size, priority = kept_size + sizes[priority], priority - 1
    return priority


@noinline_kernel
def _compact_entries(cache: ComponentCache, evicted_priority: int, marks: Int64s, mark_count: int) -> None:
    """Keep the entries above `evicted_priority`, and rebuild the table. An eviction lowers their priority."""
    arena, entry, target, mark_index = cache.arena, 0, 0, 0
    for slot in range(cache.slot_count):
        cache.table[slot] = 0
    cache.entry_count = 0
    while True:
        while mark_index < mark_count and marks[mark_index] == entry:
            marks[mark_index] = target
            mark_index += 1
        if entry == cache.arena_size:
            break
        length = _get_entry_length(cache, entry)
        if arena[entry] >> PRIORITY_SHIFT > evicted_priority:
            if evicted_priority >= 0:
                arena[entry] -= 1 << PRIORITY_SHIFT
                for index in range(length):
                    arena[target + index] = arena[entry + index]
            _link_entry(cache, target)
            target += length
        entry += length
    cache.arena_size = target
