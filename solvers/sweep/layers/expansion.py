"""Expand a layer into the next one, with growing hash tables and the threads that fill them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import get_budget, yield_or_cancel
from .expansion_kernel import expand_states, merge_routed_states, rehash_table, route_states
from .hash_table import HashTable
from .layer import Block, Layer, count_states
from .state_layout import WORD_BITS, to_signed_word
from .successors import CHUNK_SIZE
from .transition_program import Step

COST_PER_CALL = 1 << 23  # in words of successors; limited because compiled code does not see Ctrl-C
MIN_PARALLEL_SUCCESSORS = 1 << 17  # fewer do not repay the overhead of threads
MIN_TABLE_CAPACITY, MAX_TABLE_CAPACITY = 1024, 1 << 26  # growing a table must take at most about a second
MAX_OUTBOX_BYTES = 1 << 22  # of one thread; it should stay in the CPU cache until it is merged
NO_TARGETS = np.empty((0, 0), np.int32)

type WeightedBlocks = list[tuple[Block, Array]]
"""Each block has its counts multiplied by a weight, and is paired with the values that have that weight."""


class LayerTooLargeError(Exception):
    """The next layer exceeds its memory limit."""


class _KernelCall(NamedTuple):
    block: Block
    values: Array
    start: int
    stop: int


class _RoutedStates(NamedTuple):
    """The successors of one call. Those of a shard are the columns of `outbox` from its start to its end."""

    parent_counts: Array
    outbox: Array
    shard_starts: list[int]
    shard_ends: list[int]


def expand_layer(
    layer: Layer,
    step: Step,
    max_bytes: float,
    targets: Array = NO_TARGETS,
    get_shard_mask: Callable[[], int | None] = lambda: -1,
) -> Layer:
    """Return the layer after `step`. Raise LayerTooLargeError if it needs more than `max_bytes`.

    Threads partition the successors by the mask from `get_shard_mask`, so that no merge is lost. A mask of None
    means that the blocks of `layer` are already partitioned by bits that `step` keeps, so each thread reads only
    one block. Unless it is empty, targets[value, state] receives the index of each successor.
    """
    state_count = count_states(layer)
    weighted_blocks = [
        (block.multiply_counts(weight), values) for weight, values in step.values_by_weight for block in layer
    ]
    successor_count = state_count * len(step.program.masks)
    limb_count = max([len(block.counts) for block, _ in weighted_blocks]) + 1
    thread_count = (
        get_budget().cores if successor_count >= MIN_PARALLEL_SUCCESSORS and not len(targets) else 1
    )
    initial_capacity = min(2 * state_count // thread_count + 4 * CHUNK_SIZE, successor_count)
    mask = get_shard_mask() if thread_count > 1 else None
    shards = [
        _Shard(step, limb_count, initial_capacity, max_bytes / thread_count) for _ in range(thread_count)
    ]
    if mask is None:
        _expand_own_blocks(weighted_blocks, step, shards, targets)
    else:
        outbox_bytes = int(min(max_bytes / 4 / thread_count, MAX_OUTBOX_BYTES))
        _exchange_successors(
            weighted_blocks, step, _split_into_words(mask, step.word_count), shards, outbox_bytes
        )
    return [shard.to_block() for shard in shards if shard.entry_count]


def _expand_own_blocks(
    weighted_blocks: WeightedBlocks, step: Step, shards: Sequence[_Shard], targets: Array
) -> None:
    """Fill each of `shards` with all the successors of its own blocks."""
    thread_count = len(shards)

    def run_call(round_calls: Sequence[_KernelCall | None], index: int) -> None:
        if (call := round_calls[index]) is not None:
            kernel = partial(expand_states, *call.block, step.program, call.values, targets)
            shards[index].run_kernel(kernel, call.start, call.stop)

    calls = [
        _iterate_kernel_calls(weighted_blocks[index::thread_count], step) for index in range(thread_count)
    ]
    for round_calls in zip_longest(*calls):
        _run_on_threads(partial(run_call, round_calls), thread_count)


def _exchange_successors(
    weighted_blocks: WeightedBlocks,
    step: Step,
    shard_mask: Array,
    shards: Sequence[_Shard],
    outbox_bytes: int,
) -> None:
    """Fill `shards` in rounds. Each thread generates a part of the successors, and then merges those of its shard."""
    thread_count, row_count = len(shards), step.word_count + 1
    shard_capacity = outbox_bytes // (8 * row_count * thread_count) + 2 * CHUNK_SIZE
    outboxes = np.empty((thread_count, row_count, thread_count * shard_capacity), np.int64)
    queues = [
        deque(_iterate_kernel_calls(weighted_blocks, step, index, thread_count))
        for index in range(thread_count)
    ]

    def fill_outbox(index: int) -> list[_RoutedStates]:
        queue, outbox, routed = queues[index], outboxes[index], []
        ends = np.arange(thread_count) * shard_capacity
        for _ in range(min(len(queue), thread_count)):  # one call for each block, so that a round stays short
            (keys, counts, state_count), values, start, stop = call = queue.popleft()
            starts = ends.tolist()
            cursor = route_states(
                keys, state_count, step.program, values, start, stop, shard_mask, outbox, ends
            )
            routed.append(_RoutedStates(counts, outbox, starts, ends.tolist()))
            if cursor < stop:
                queue.appendleft(call._replace(start=cursor))
                break
        return routed

    def merge_outboxes(routed: Sequence[_RoutedStates], index: int) -> None:
        for counts, outbox, starts, ends in routed:
            shards[index].run_kernel(partial(merge_routed_states, counts, outbox), starts[index], ends[index])

    while any(queues):
        routed = list(chain.from_iterable(_run_on_threads(fill_outbox, thread_count)))
        _run_on_threads(partial(merge_outboxes, routed), thread_count)


def _run_on_threads[Value](function: Callable[[int], Value], thread_count: int) -> list[Value]:
    """Return the values of `function` for each thread index. The calling thread has index 0."""
    yield_or_cancel()
    futures = [_get_thread_pool(thread_count - 1).submit(function, index) for index in range(1, thread_count)]
    return [function(0), *(future.result() for future in futures)]


def _iterate_kernel_calls(
    weighted_blocks: WeightedBlocks, step: Step, part_index: int = 0, part_count: int = 1
) -> Iterator[_KernelCall]:
    """Yield the calls that expand part `part_index` of each block, which is cut into `part_count` equal parts."""
    program = step.program
    for block, values in weighted_blocks:
        state_cost = (
            len(program.keep_mask) + len(program.fields) + len(block.counts) + 4 * len(program.segments)
        )
        cursor_count = -(-block.size // CHUNK_SIZE) * len(values)
        end = cursor_count * (part_index + 1) // part_count
        stride = COST_PER_CALL // (state_cost * min(CHUNK_SIZE, block.size)) + 1
        for start in range(cursor_count * part_index // part_count, end, stride):
            yield _KernelCall(block, values, start, min(start + stride, end))


def _split_into_words(mask: int, word_count: int) -> Array:
    return np.array(
        [to_signed_word(mask >> WORD_BITS * word & (1 << WORD_BITS) - 1) for word in range(word_count)]
    )


@cache
def _get_thread_pool(thread_count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count)


class _Shard:
    """The hash table of one thread."""

    def __init__(self, step: Step, limb_count: int, initial_capacity: int, max_bytes: float) -> None:
        self._max_capacity = int(
            max(
                min(max_bytes / (8 * (step.word_count + limb_count + 2)), MAX_TABLE_CAPACITY),
                MIN_TABLE_CAPACITY,
            )
        )
        self.table = allocate_table(min(initial_capacity, self._max_capacity), step.word_count, limb_count)
        self.entry_count = 0

    def run_kernel(self, kernel: Callable[..., tuple[int, int]], cursor: int, stop: int) -> None:
        """Run `kernel` from `cursor` to `stop`. It returns early when the table has to grow."""
        while cursor < stop:
            cursor, self.entry_count = kernel(cursor, stop, self.table, self.entry_count)
            if cursor < stop:
                self._grow_table()

    def _grow_table(self) -> None:
        (_, keys, counts), entry_count = self.table, self.entry_count
        if keys.shape[1] >= self._max_capacity:
            raise LayerTooLargeError
        self.table = allocate_table(
            min(2 * keys.shape[1] + CHUNK_SIZE, self._max_capacity), len(keys), len(counts)
        )
        self.table.keys[:, :entry_count] = keys[:, :entry_count]
        self.table.counts[:, :entry_count] = counts[:, :entry_count]
        rehash_table(self.table, entry_count)

    def to_block(self) -> Block:
        counts = self.table.counts
        while len(counts) > 1 and not np.count_nonzero(counts[-1, : self.entry_count]):
            counts = counts[:-1]
        return Block(self.table.keys, counts, self.entry_count)


def allocate_table(capacity: int, word_count: int, limb_count: int) -> HashTable:
    slots = np.empty(2 << capacity.bit_length(), np.int32)
    return HashTable(
        slots, np.empty((word_count, capacity), np.int64), np.empty((limb_count, capacity), np.int64)
    )
