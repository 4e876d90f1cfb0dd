"""The one scheduler. It submits items to an executor, in batches if they are short, and retries the lost ones."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from .executor import Executor, Job, WorkerLost

POLL_INTERVAL = 0.5  # seconds between two queries of the slot count
MAX_LOSSES = 3


class SchedulingPolicy(NamedTuple):
    batches_per_slot: int = 1
    """With 2, one batch runs and one is queued, so that no worker is idle between them."""
    batch_seconds: float = 0.0
    """The target duration of a batch. With 0, every batch has one item."""
    retries_alone: bool = False
    """Lost items run one at a time, so that an item that kills its worker takes no other with it."""
    should_abandon: Callable[[Sequence[int]], bool] = lambda losses: len(losses) >= MAX_LOSSES
    """Given, for each loss of an item, how many items had finished by then."""


def schedule_tasks[Item, Value](
    executor: Executor[Any],
    items: Iterable[Item],
    submit_batch: Callable[[list[Item]], Future[Value]],
    policy: SchedulingPolicy,
) -> Iterator[tuple[list[Item], Value | None]]:
    """Yield each batch of `items` with its value as it finishes, so that every item appears exactly once.

    `submit_batch` submits one task to `executor`. Lost items are retried after the others. An item that `policy`
    abandons is yielded with None.
    """
    items = list(items)
    pending, lost = deque(range(len(items))), deque[int]()
    running: dict[Future[Value], list[int]] = {}
    losses: defaultdict[int, list[int]] = defaultdict(list)
    start, finished_count = time.monotonic(), 0

    def submit_indices(queue: deque[int], batch_size: int) -> None:
        indices = [queue.popleft() for _ in range(batch_size)]
        running[submit_batch([items[index] for index in indices])] = indices

    while pending or running or lost:
        slot_count = executor.get_slot_count()
        max_running = policy.batches_per_slot * slot_count
        while pending and len(running) < max_running:
            items_per_second = finished_count / (slot_count * (time.monotonic() - start) + 1e-9)
            # Batches stay small at the start, when the rate is uncertain, and at the end, to balance the load.
            max_size = min(finished_count, len(pending) // (2 * max_running))
            submit_indices(pending, max(min(int(policy.batch_seconds * items_per_second), max_size), 1))
        while lost and len(running) < (min(max_running, 1) if policy.retries_alone else max_running):
            submit_indices(lost, 1)
        # `wait` returns at once for no futures, and a cluster may have no slot for a while.
        for future in wait(running or [Future()], POLL_INTERVAL, FIRST_COMPLETED).done:
            indices = running.pop(future)
            if not isinstance(future.exception(), WorkerLost):
                finished_count += len(indices)
                yield [items[index] for index in indices], future.result()
                continue
            for index in indices:
                losses[index].append(finished_count)
                if policy.should_abandon(losses[index]):
                    yield [items[index]], None
                else:
                    lost.append(index)


def map_unordered[JobType: Job, Item, Value](
    executor: Executor[JobType], function: Callable[[JobType, Item], Value], items: Iterable[Item]
) -> Iterator[tuple[Item, Value | None]]:
    """Schedule `function(job, item)` for each of `items`, with one task in each slot at a time."""
    for (item,), value in schedule_tasks(
        executor, items, lambda batch: executor.submit_task(function, batch[0]), SchedulingPolicy()
    ):
        yield item, value
