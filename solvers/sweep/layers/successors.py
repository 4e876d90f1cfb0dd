"""Kernels that generate a batch of successors from the states of a layer.

States are stored by column: keys[word, state] and counts[limb, state]. Each operation is then a simple loop over a
chunk of states, which the compiler vectorises for any model and any state length.
"""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array, allocating_kernel, inline_kernel, noinline_kernel

CHUNK_SIZE = 256
NO_ARCS = -1
TEST_MASK, EXPECTED_BITS, SET_MASK = range(3)
PARENT, VALUE, HASH, STATE_INDEX, TEMPORARY = range(5)
# The columns of the arrays in a TransitionProgram. Fields and segments have the first three in common.
WORD_INDEX, SHIFT, MASK, ARC_OFFSET, MIN_VALUE, MAX_VALUE, EXCLUDED_VALUE, CLAMP_VALUE = range(8)
WIPEOUT_WORD, WIPEOUT_MASK = range(2)
BLOCK_COUNT, SEGMENT_COUNT, FIRST_SEGMENT = range(3)
# The rows of a workspace after the words.
FIELD_VALUE_ROW, VIOLATION_ROW = -2, -1
EXTRA_ROW_COUNT = 2


class TransitionProgram(NamedTuple):
    """The operations that the values of one variable apply to a state, in this order."""

    masks: Array  # [value, mask kind, word]: state & TEST_MASK must equal EXPECTED_BITS; SET_MASK is then set
    keep_mask: Array  # [word]: the bits that are copied unchanged
    fields: Array  # [field, WORD_INDEX to CLAMP_VALUE]: the integers in the state that change
    contributions: Array  # [field, value]: added to the field, which then indexes its `arcs`, if any
    arcs: Array
    wipeout_masks: Array  # [wipeout, WIPEOUT_WORD | WIPEOUT_MASK]: with all these bits set, a domain is empty
    sort_groups: Array  # [group of interchangeable blocks, BLOCK_COUNT | SEGMENT_COUNT | FIRST_SEGMENT]
    segments: Array  # [segment, WORD_INDEX | SHIFT | MASK], block by block


class Batch(NamedTuple):
    """The buffers for a few chunks of successors."""

    keys: Array
    metadata: Array  # [PARENT | VALUE | HASH | STATE_INDEX | TEMPORARY, successor]
    workspace: Array  # [word | FIELD_VALUE_ROW | VIOLATION_ROW, state of a chunk]
    blocks: Array  # [segment, successor]


@allocating_kernel
def allocate_batch(program: TransitionProgram, word_count: int, max_successors: int) -> Batch:
    capacity = min(2 * CHUNK_SIZE, max_successors)
    return Batch(
        np.empty((word_count, capacity), np.int64),
        np.empty((TEMPORARY + 1, capacity + 1), np.int64),
        np.empty((len(program.keep_mask) + EXTRA_ROW_COUNT, min(CHUNK_SIZE, max_successors)), np.int64),
        np.empty((len(program.segments), capacity), np.int64),
    )


@noinline_kernel
def generate_successors(
    keys: Array,
    state_count: int,
    program: TransitionProgram,
    values: Array,
    cursor: int,
    stop: int,
    batch: Batch,
    max_successors: int,
) -> tuple[int, int]:
    """Fill `batch` with at most `max_successors`. Return the new cursor and the successor count.

    `cursor` runs through each of `values` for each chunk of states, up to `stop`.
    """
    successor_count, capacity = 0, min(batch.keys.shape[1], max_successors)
    while cursor < stop:
        start, value = cursor // len(values) * CHUNK_SIZE, values[cursor % len(values)]
        chunk_size = min(CHUNK_SIZE, state_count - start)
        if successor_count + chunk_size > capacity:
            break
        _apply_program(program, value, keys, start, chunk_size, batch.workspace)
        successor_count = _gather_feasible(
            batch.workspace, chunk_size, start, value, batch.keys, successor_count, batch.metadata
        )
        cursor += 1
    for group in range(len(program.sort_groups)):
        _sort_blocks(program, group, batch.keys, successor_count, batch.blocks, batch.metadata[TEMPORARY])
    return cursor, successor_count


@noinline_kernel
def _apply_program(
    program: TransitionProgram, value: int, keys: Array, start: int, chunk_size: int, workspace: Array
) -> None:
    """Write the words of the successors into `workspace`. Its VIOLATION_ROW becomes 0 for each feasible one."""
    violations, field_values = workspace[VIOLATION_ROW], workspace[FIELD_VALUE_ROW]
    for index in range(chunk_size):
        violations[index] = 0
    for word in range(len(program.keep_mask)):
        test_mask = program.masks[value, TEST_MASK, word]
        expected_bits = program.masks[value, EXPECTED_BITS, word]
        set_mask, keep_mask = program.masks[value, SET_MASK, word], program.keep_mask[word]
        # For a word that the parent lacks, `keep_mask` and `test_mask` are 0.
        parent, successor = keys[min(word, len(keys) - 1), start:], workspace[word]
        for index in range(chunk_size):
            violations[index] |= parent[index] & test_mask ^ expected_bits
            successor[index] = parent[index] & keep_mask | set_mask
    for field in range(len(program.fields)):
        row, contribution = program.fields[field], program.contributions[field, value]
        word, shift, mask, arc_offset = row[WORD_INDEX], row[SHIFT], row[MASK], row[ARC_OFFSET]
        min_value = row[MIN_VALUE]
        max_value = row[MAX_VALUE]
        excluded_value = row[EXCLUDED_VALUE]
        clamp_value = row[CLAMP_VALUE]
        parent, successor = keys[min(word, len(keys) - 1), start:], workspace[word]
        for index in range(chunk_size):
            field_values[index] = (parent[index] >> shift & mask) + contribution
        if arc_offset != NO_ARCS:
            for index in range(chunk_size):
                field_values[index] = program.arcs[arc_offset + field_values[index]]
        for index in range(chunk_size):
            field_value = field_values[index]
            violations[index] |= (
                (field_value < min_value) | (field_value > max_value) | (field_value == excluded_value)
            )
            successor[index] |= (
                clamp_value if (field_value < 0) | (field_value > clamp_value) else field_value
            ) << shift
    for wipeout in range(len(program.wipeout_masks)):
        successor = workspace[program.wipeout_masks[wipeout, WIPEOUT_WORD]]
        mask = program.wipeout_masks[wipeout, WIPEOUT_MASK]
        for index in range(chunk_size):
            violations[index] |= successor[index] & mask == mask


@noinline_kernel
def _gather_feasible(
    workspace: Array,
    chunk_size: int,
    start: int,
    value: int,
    successors: Array,
    successor_count: int,
    metadata: Array,
) -> int:
    """Append the feasible states in `workspace` to `successors`, and return the new successor count."""
    violations = workspace[VIOLATION_ROW]
    parents = metadata[PARENT, successor_count:]
    values = metadata[VALUE, successor_count:]
    feasible_count = np.uint64(0)
    for index in range(chunk_size):
        parents[feasible_count] = start + index
        feasible_count += np.uint64(violations[index] == 0)
    for word in range(len(successors)):
        source, target = workspace[word], successors[word, successor_count:]
        for index in range(feasible_count):
            target[index] = source[np.uint64(parents[index] - start)]
    for index in range(feasible_count):
        values[index] = value
    return successor_count + int(feasible_count)


@noinline_kernel
def _sort_blocks(
    program: TransitionProgram,
    group: int,
    successors: Array,
    successor_count: int,
    blocks: Array,
    swap_masks: Array,
) -> None:
    """Sort the blocks of `group` by Batcher's merge exchange, whose comparisons are the same for every successor."""
    block_count = program.sort_groups[group, BLOCK_COUNT]
    segment_count = program.sort_groups[group, SEGMENT_COUNT]
    first_segment = program.sort_groups[group, FIRST_SEGMENT]
    for row in range(first_segment, first_segment + block_count * segment_count):
        source = successors[program.segments[row, WORD_INDEX]]
        shift = program.segments[row, SHIFT]
        mask = program.segments[row, MASK]
        segment = blocks[row]
        for index in range(successor_count):
            segment[index] = source[index] >> shift & mask
            source[index] &= ~(mask << shift)
    top_bit = 1
    while 2 * top_bit < block_count:
        top_bit *= 2
    bit = top_bit
    while bit:
        merge_bit, side, gap = top_bit, 0, bit
        while gap:
            for block in range(block_count - gap):
                if block & bit == side:
                    _compare_and_swap(
                        blocks,
                        first_segment + block * segment_count,
                        first_segment + (block + gap) * segment_count,
                        segment_count,
                        successor_count,
                        swap_masks,
                    )
            merge_bit, side, gap = merge_bit // 2, bit, merge_bit - bit
        bit //= 2
    for row in range(first_segment, first_segment + block_count * segment_count):
        target = successors[program.segments[row, WORD_INDEX]]
        shift = program.segments[row, SHIFT]
        segment = blocks[row]
        for index in range(successor_count):
            target[index] |= segment[index] << shift


@inline_kernel
def _compare_and_swap(
    blocks: Array, left_row: int, right_row: int, segment_count: int, successor_count: int, swap_masks: Array
) -> None:
    if segment_count == 1:
        left, right = blocks[left_row], blocks[right_row]
        for index in range(successor_count):
            left[index], right[index] = min(left[index], right[index]), max(left[index], right[index])
        return
    for segment in range(segment_count):
        left, right, tie_mask = blocks[left_row + segment], blocks[right_row + segment], -(segment > 0)
        for index in range(successor_count):
            swap_masks[index] = (
                swap_masks[index] & tie_mask
                if left[index] == right[index]
                else -np.int64(left[index] > right[index])
            )
    for segment in range(segment_count):
        left, right = blocks[left_row + segment], blocks[right_row + segment]
        for index in range(successor_count):
            difference = (left[index] ^ right[index]) & swap_masks[index]
            left[index], right[index] = left[index] ^ difference, right[index] ^ difference
