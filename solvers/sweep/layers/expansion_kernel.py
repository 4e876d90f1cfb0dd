"""The kernels that expand a layer of states by one variable.

Threads exchange successors through an *outbox*, which has a column for each: its words, and then its parent's index.
Each shard has an equal range of the columns.
"""

import numpy as np

from ...jit.decorators import Array, kernel, noinline_kernel
from .hash_table import (
    EMPTY_SLOT,
    LIMB_BITS,
    HashTable,
    add_counts,
    clear_slots,
    hash_word,
    insert_successors,
    write_hashes,
)
from .successors import (
    CHUNK_SIZE,
    HASH,
    PARENT,
    STATE_INDEX,
    TEMPORARY,
    VALUE,
    Batch,
    TransitionProgram,
    allocate_batch,
    generate_successors,
)


@kernel
def expand_states(
    keys: Array,
    counts: Array,
    state_count: int,
    program: TransitionProgram,
    values: Array,
    targets: Array,
    cursor: int,
    stop: int,
    table: HashTable,
    entry_count: int,
) -> tuple[int, int]:
    """Merge the successors of the states into `table`. Return the new cursor and entry count.

    Return early if `table` might overflow. Unless it is empty, targets[value, state] receives the index of each
    successor.
    """
    batch, previous_cursor = allocate_batch(program, len(table.keys), state_count * len(values)), -1
    if not entry_count:
        clear_slots(table.slots)
    while previous_cursor < cursor < stop:
        previous_cursor = cursor
        cursor, successor_count = generate_successors(
            keys, state_count, program, values, cursor, stop, batch, table.keys.shape[1] - entry_count
        )
        write_hashes(batch.keys, successor_count, batch.metadata[HASH])
        entry_count = insert_successors(batch.keys, successor_count, batch.metadata, table, entry_count)
        add_counts(counts, successor_count, batch.metadata, table.counts)
        if len(targets):
            for successor in range(successor_count):
                targets[batch.metadata[VALUE, successor], batch.metadata[PARENT, successor]] = batch.metadata[
                    STATE_INDEX, successor
                ]
    return cursor, entry_count


@kernel
def route_states(
    keys: Array,
    state_count: int,
    program: TransitionProgram,
    values: Array,
    cursor: int,
    stop: int,
    shard_mask: Array,
    outbox: Array,
    shard_ends: Array,
) -> int:
    """Append each successor of the states to `outbox`, in the shard that its bits in `shard_mask` hash to.

    Advance `shard_ends`, and return the new cursor. It is below `stop` if a shard might overflow.
    """
    batch, previous_cursor = allocate_batch(program, len(shard_mask), state_count * len(values)), -1
    shard_capacity = outbox.shape[1] // len(shard_ends)
    while previous_cursor < cursor < stop:
        previous_cursor, free_count = cursor, shard_capacity
        for shard in range(len(shard_ends)):
            free_count = min(free_count, (shard + 1) * shard_capacity - shard_ends[shard])
        cursor, successor_count = generate_successors(
            keys, state_count, program, values, cursor, stop, batch, free_count
        )
        _route_batch(batch, successor_count, shard_mask, outbox, shard_ends)
    return cursor


@noinline_kernel
def _route_batch(
    batch: Batch, successor_count: int, shard_mask: Array, outbox: Array, shard_ends: Array
) -> None:
    hashes, columns = batch.metadata[HASH], batch.metadata[TEMPORARY]
    for index in range(successor_count):
        hashes[index] = 0
    for word in range(len(batch.keys)):
        source, mask = batch.keys[word], shard_mask[word]
        for index in range(successor_count):
            hashes[index] = hash_word(hashes[index] ^ source[index] & mask)
    for index in range(successor_count):
        shard = np.uint64((hashes[index] >> 48 & 0xFFFF) * len(shard_ends) >> 16)
        column = shard_ends[shard]
        columns[index], shard_ends[shard] = column, column + 1
    for row in range(len(outbox)):
        source, target = batch.keys[row] if row < len(batch.keys) else batch.metadata[PARENT], outbox[row]
        for index in range(successor_count):
            target[np.uint64(columns[index])] = source[index]


@kernel
def merge_routed_states(
    counts: Array, outbox: Array, column: int, stop: int, table: HashTable, entry_count: int
) -> tuple[int, int]:
    """Merge the successors in `outbox` from `column` to `stop` into `table`. Their parents have `counts`.

    Return the next column and the new entry count. Return early if `table` might overflow.
    """
    keys = np.empty((len(table.keys), 2 * CHUNK_SIZE), np.int64)
    metadata = np.empty((TEMPORARY + 1, 2 * CHUNK_SIZE), np.int64)
    if not entry_count:
        clear_slots(table.slots)
    while column < stop:
        size = min(2 * CHUNK_SIZE, stop - column)
        if entry_count + size > table.keys.shape[1]:
            break
        for row in range(len(outbox)):
            source, target = outbox[row, column:], keys[row] if row < len(keys) else metadata[PARENT]
            for index in range(size):
                target[index] = source[index]
        write_hashes(keys, size, metadata[HASH])
        entry_count = insert_successors(keys, size, metadata, table, entry_count)
        add_counts(counts, size, metadata, table.counts)
        column += size
    return column, entry_count


@kernel
def rehash_table(table: HashTable, entry_count: int) -> None:
    """Rebuild the slots of `table` from its first `entry_count` keys."""
    hashes, keys = np.empty(CHUNK_SIZE, np.int64), np.empty((len(table.keys), CHUNK_SIZE), np.int64)
    clear_slots(table.slots)
    for start in range(0, entry_count, CHUNK_SIZE):
        chunk_size = min(CHUNK_SIZE, entry_count - start)
        for word in range(len(keys)):
            for index in range(chunk_size):
                keys[word, index] = table.keys[word, start + index]
        write_hashes(keys, chunk_size, hashes)
        for index in range(chunk_size):
            slot = hashes[index] & len(table.slots) - 1
            while table.slots[slot] != EMPTY_SLOT:
                slot = slot + 1 & len(table.slots) - 1
            table.slots[slot] = start + index


@kernel
def multiply_limbs(counts: Array, digits: Array, products: Array) -> None:
    """Write each of `counts` times a factor into the zeroed `products`. The factor's `digits` are half a limb each."""
    digit_bits = LIMB_BITS // 2
    mask = (1 << digit_bits) - 1
    for state in range(products.shape[1]):
        for factor_index in range(len(digits)):
            carry = 0
            for count_index in range(2 * len(counts) + 1):
                digit = (
                    counts[count_index >> 1, state] >> digit_bits * (count_index & 1) & mask
                    if count_index < 2 * len(counts)
                    else 0
                )
                limb, shift = factor_index + count_index >> 1, digit_bits * (factor_index + count_index & 1)
                carry += digit * digits[factor_index] + (products[limb, state] >> shift & mask)
                products[limb, state] = products[limb, state] & ~(mask << shift) | (carry & mask) << shift
                carry >>= digit_bits
