"""Kernels that merge successors into a hash table and add their counts."""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from .successors import HASH, PARENT, STATE_INDEX, TEMPORARY

LIMB_BITS = 62
LIMB_MASK = (1 << LIMB_BITS) - 1
EMPTY_SLOT = -1
CPU_CACHE_SLOTS = 1 << 16
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64


class HashTable(NamedTuple):
    slots: Array  # by hash: the index of a state, or EMPTY_SLOT
    keys: Array
    counts: Array  # with an extra limb for the carry


@inline_kernel
def hash_word(word: int) -> int:
    """Hash `word`. The best-mixed bits end up in the low half, which selects the slot."""
    word *= _HASH_MULTIPLIER
    word = (word ^ word >> 32 & 0xFFFFFFFF) * _HASH_MULTIPLIER
    return word << 32 | word >> 32 & 0xFFFFFFFF


@noinline_kernel
def write_hashes(successors: Array, successor_count: int, hashes: Array) -> None:
    for index in range(successor_count):
        hashes[index] = 0
    for word in range(len(successors)):
        source = successors[word]
        for index in range(successor_count):
            hashes[index] = hash_word(hashes[index] ^ source[index])


@noinline_kernel
def clear_slots(slots: Array) -> None:
    for slot in range(len(slots)):
        slots[slot] = EMPTY_SLOT


@noinline_kernel
def insert_successors(
    successors: Array, successor_count: int, metadata: Array, table: HashTable, entry_count: int
) -> int:
    """Record each successor's index in `table`, inserting those that are new. Return the new entry count.

    Whether a successor is new is too unpredictable for a branch, so its key is written in either case.
    """
    hashes = metadata[HASH]
    state_indices = metadata[STATE_INDEX]
    slots = table.slots
    keys = table.keys
    previous_count = entry_count
    successor_words, table_words, slot_mask = successors[0], keys[0], np.uint64(len(slots) - 1)
    if len(slots) > CPU_CACHE_SLOTS:  # a branch-free prefetch, so that the cache misses overlap
        for index in range(successor_count):
            state_indices[index] = max(slots[np.uint64(hashes[index]) & slot_mask], 0)
        if len(slots) > 8 * CPU_CACHE_SLOTS:
            for word in range(len(keys)):
                for index in range(successor_count):
                    metadata[TEMPORARY, index] = keys[word, np.uint64(state_indices[index])]
    for index in range(successor_count):
        slot = np.uint64(hashes[index]) & slot_mask
        table_words[np.uint64(entry_count)] = successor_words[index]
        for word in range(1, len(keys)):
            keys[word, np.uint64(entry_count)] = successors[word, index]
        while True:
            state_index = np.uint64(min(np.uint32(slots[slot]), np.uint32(entry_count)))
            difference = successor_words[index] ^ table_words[state_index]
            for word in range(1, len(keys)):
                difference |= successors[word, index] ^ keys[word, state_index]
            if difference == 0:
                break
            slot = slot + np.uint64(1) & slot_mask
        slots[slot] = state_indices[index] = state_index
        entry_count += state_index == np.uint64(entry_count)
    for limb in range(len(table.counts)):
        new_counts = table.counts[limb, previous_count:]
        for index in range(entry_count - previous_count):
            new_counts[index] = 0
    return entry_count


@noinline_kernel
def add_counts(counts: Array, successor_count: int, metadata: Array, sums: Array) -> None:
    parents = metadata[PARENT]
    state_indices = metadata[STATE_INDEX]
    carries = metadata[TEMPORARY]
    any_carry = 0
    for index in range(successor_count):
        carries[index] = 0
    for limb in range(len(sums)):
        if limb >= len(counts) and not any_carry:
            return
        parent_limbs = counts[min(limb, len(counts) - 1)]
        sum_limbs = sums[limb]
        limb_mask = -(limb < len(counts))
        any_carry = 0
        for index in range(successor_count):
            state_index = np.uint64(state_indices[index])
            total = (
                sum_limbs[state_index]
                + (parent_limbs[np.uint64(parents[index])] & limb_mask)
                + carries[index]
            )
            sum_limbs[state_index], carries[index] = total & LIMB_MASK, total >> LIMB_BITS
            any_carry |= total >> LIMB_BITS
