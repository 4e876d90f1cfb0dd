"""Cache the counts of components, within a memory budget.

Entries are appended to a circular buffer, so the oldest are overwritten. An entry's *position* is the number of
integers written before it, which gives both its offset and whether it has been overwritten. A hash only finds
candidates: a hit always compares the whole key.

An entry is a key (its length, then its content), the component's leaf count, and its solution count.
"""

import threading
import weakref
from typing import NamedTuple, Self

import numpy as np

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from ...runtime.context import get_budget

MISSING = -1
BUCKET_SLOTS = 8  # one CPU cache line
BYTES_PER_BUCKET = 512  # including its fraction of the entries
TAG_BITS = 12
TAG_MASK = (1 << TAG_BITS) - 1
HASH_MULTIPLIER = 0x2545F4914F6CDD1D
COUNT_OFFSET = 1  # the offset of an entry's count from its leaf count

INITIAL_CACHE_BYTES = 8 << 20  # independent of the memory budget, so that probes are deterministic
GROWTH_FACTOR = 16
BUDGET_FRACTION = 0.75  # for all caches of the process; the remainder is for search states

_cache_sizes: dict[int, int] = {}
_lock = threading.Lock()


class Cache(NamedTuple):
    entries: Array
    float_entries: Array  # a float view of `entries`
    slots: Array  # position << TAG_BITS | tag, or 0
    write_position: Array  # one element: the next entry's position

    @classmethod
    def build(cls, size: int) -> Self:
        """Allocate at most `size` bytes. Physical memory is committed as the cache fills."""
        bucket_count = max(size // BYTES_PER_BUCKET, 1)
        entries = np.empty(bucket_count * (BYTES_PER_BUCKET - 8 * BUCKET_SLOTS) // 4, np.int32)
        # Starting after two full cycles makes an empty slot look overwritten.
        write_position = np.array([2 * len(entries)], np.int64)
        return cls(
            entries, entries.view(np.float32), np.zeros(bucket_count * BUCKET_SLOTS, np.int64), write_position
        )

    @property
    def size(self) -> int:
        return self.entries.nbytes + self.slots.nbytes

    @property
    def is_full(self) -> bool:
        return bool(self.write_position[0] > 3 * len(self.entries))


def create_initial_cache() -> Cache:
    return _register_cache(Cache.build(INITIAL_CACHE_BYTES))


def grow_cache(cache: Cache) -> Cache:
    """Return a much larger empty cache, or `cache` itself if the memory budget does not allow one."""
    with _lock:
        other_bytes = sum(_cache_sizes.copy().values()) - cache.size
        size = int(min(GROWTH_FACTOR * cache.size, BUDGET_FRACTION * get_budget().memory - other_bytes))
        return _register_cache(Cache.build(size)) if size > 1.5 * cache.size else cache


def _register_cache(cache: Cache) -> Cache:
    _cache_sizes[id(cache.entries)] = cache.size
    weakref.finalize(cache.entries, _cache_sizes.pop, id(cache.entries))
    return cache


@noinline_kernel
def find_entry(cache: Cache, stack: Array, key: int) -> int:
    """Return the offset of the leaf count for the key at stack[key], or MISSING."""
    entries, length = cache.entries, stack[key] + 1
    bucket, tag = _hash_key(cache, stack, key)
    for slot in range(bucket, bucket + BUCKET_SLOTS):
        position = cache.slots[slot] >> TAG_BITS
        if cache.slots[slot] & TAG_MASK == tag and cache.write_position[0] - position <= len(entries):
            entry, matched_length = position % len(entries), 0
            while matched_length < length and entries[entry + matched_length] == stack[key + matched_length]:
                matched_length += 1
            if matched_length == length:
                return entry + length
    return MISSING


@noinline_kernel
def store_entry(cache: Cache, stack: Array, key: int, leaf_count: float, count: Array) -> None:
    entries, length = cache.entries, stack[key] + 1
    entry_size, entry = length + count[0] + 2, cache.write_position[0] % len(entries)
    if entry_size > len(entries):
        return
    if entry + entry_size > len(entries):
        cache.write_position[0] += len(entries) - entry
        entry = 0
    for offset in range(length):
        entries[entry + offset] = stack[key + offset]
    cache.float_entries[entry + length] = leaf_count
    for offset in range(count[0] + 1):
        entries[entry + length + COUNT_OFFSET + offset] = count[offset]
    oldest, tag = _hash_key(cache, stack, key)
    for slot in range(oldest + 1, oldest + BUCKET_SLOTS):
        oldest = slot if cache.slots[slot] < cache.slots[oldest] else oldest
    cache.slots[oldest] = cache.write_position[0] << TAG_BITS | tag
    cache.write_position[0] += entry_size


@inline_kernel
def _hash_key(cache: Cache, stack: Array, key: int) -> tuple[int, int]:
    """Return the first slot of the key's bucket, and the key's tag."""
    hash_value = 0
    for offset in range(key, key + stack[key] + 1):
        hash_value = (hash_value ^ stack[offset]) * HASH_MULTIPLIER
        hash_value ^= hash_value >> 29 & (1 << 35) - 1
    hash_value *= HASH_MULTIPLIER
    return (
        (hash_value >> 33 & (1 << 31) - 1) * (len(cache.slots) // BUCKET_SLOTS) >> 31
    ) * BUCKET_SLOTS, hash_value >> 20 & TAG_MASK
