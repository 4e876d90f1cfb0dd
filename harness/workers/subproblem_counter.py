"""Count one solver's subproblems on an executor. This is the only way in which a count is parallelised."""

import math
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ...problems import Instance
from ...solvers import Part, Unavailable
from ...solvers.runtime.context import ResourceBudget
from ...solvers.specs import SolverSpec
from ..events import Listener, forward_log_messages, ignore_event
from ..execution.executor import Executor
from ..execution.local_executor import LocalExecutor
from ..execution.scheduler import SchedulingPolicy, schedule_tasks
from ..isolation.errors import RunError
from ..limits import Limits
from ..results import CountError, SolverInfo, Status
from .in_process_worker import InProcessWorker
from .partition import Factor, Partition
from .solver_service import BatchResult, SolverService
from .worker import Worker
lazy from .process_worker import ProcessWorker

POLICY = SchedulingPolicy(
    batches_per_slot=2,
    batch_seconds=0.25,
    retries_alone=True,
    # Preempted workers can lose a subproblem often. Only two losses with no progress between them end the count.
    should_abandon=lambda losses: len(losses) > 1 and losses[-1] == losses[-2],
)


class SubproblemCounter:
    def __init__(self, spec: SolverSpec, executor: Executor[Any], hashes_code: bool = False) -> None:
        """Count on `executor`, whose jobs are workers of `spec`. With `hashes_code`, each batch reports its code."""
        self.spec, self._hashes_code = spec, hashes_code
        self._executor: Executor[Worker] = executor
        self.cpu_seconds = 0.0
        """Of all the finished batches."""

    @cached_property
    def info(self) -> SolverInfo:
        return self._executor.submit_task(load_worker_info).result()

    def build_partition(self, instance: Instance, stops_at_refutation: bool = False) -> Partition:
        return self._executor.submit_task(_build_partition, instance, stops_at_refutation).result()

    def build_legacy_partition(self, instance: Instance) -> Partition:
        return self._executor.submit_task(_build_legacy_partition, instance).result()

    def count_partition(self, partition: Partition) -> int:
        return math.prod(
            sum(sum(batch.counts) for _, batch in self.count_subproblems(factor, range(len(factor.parts))))
            for factor in partition
        )

    def count_subproblems(
        self, factor: Factor, indices: Iterable[int]
    ) -> Iterator[tuple[list[int], BatchResult]]:
        """Count the parts of `factor` at `indices`, each exactly once, and yield the batches as they finish."""
        order = list(indices)
        random.Random(0).shuffle(order)  # so that the finished parts are a fair sample for the time estimate
        for batch_indices, batch in schedule_tasks(
            self._executor,
            reversed(order),
            lambda batch_indices: self._executor.submit_task(
                _count_batch,
                factor.instance,
                [factor.parts[index] for index in batch_indices],
                self._hashes_code,
            ),
            POLICY,
        ):
            if batch is None:
                raise CountError(f"the cluster failed: every worker that tried part {batch_indices[0]} died")
            self.cpu_seconds += batch.cpu_seconds
            yield batch_indices, batch

    def close(self) -> None:
        self._executor.close()


def load_in_process(
    spec: SolverSpec,
    get_budget: Callable[[], ResourceBudget],
    on_event: Listener = ignore_event,
    cancellation: threading.Event | None = None,
    time_slice: threading.Event | None = None,
) -> tuple[InProcessWorker, int]:
    """Load the built-in `spec` in this process. Return its worker, and how many threads should call it.

    `get_budget` is called after loading, so that it accounts for the memory of the solver's imports.
    """
    service = SolverService()
    try:
        info = service.load_solver(spec)
    except Unavailable as error:
        raise RunError(Status.UNAVAILABLE, str(error)) from None
    if service.solver.releases_gil:
        service.budget = get_budget()
    listener = forward_log_messages(on_event, progress_label=spec.label)
    return InProcessWorker(service, info, listener, cancellation, time_slice), service.budget.cores


def create_thread_counter(spec: SolverSpec, worker: InProcessWorker, thread_count: int) -> SubproblemCounter:
    # A thread may be inside compiled code, so closing does not wait for it.
    return SubproblemCounter(spec, LocalExecutor([worker] * thread_count, joins_threads=False))


def create_counting_process(
    spec: SolverSpec, on_event: Listener = ignore_event, memory_limit: float | None = None
) -> ProcessWorker:
    """Create a worker with no time limit. Its process starts on the first request."""
    return ProcessWorker(spec, Limits(memory=memory_limit or math.inf, startup_seconds=math.inf), 1, on_event)


def create_process_counter(
    spec: SolverSpec, process_count: int, on_event: Listener = ignore_event, memory_limit: float | None = None
) -> SubproblemCounter:
    workers = [create_counting_process(spec, on_event, memory_limit) for _ in range(process_count)]
    return SubproblemCounter(spec, LocalExecutor(workers), hashes_code=True)


def load_worker_info(worker: Worker) -> SolverInfo:
    return worker.load_info()


def _build_partition(worker: Worker, instance: Instance, stops_at_refutation: bool) -> Partition:
    return worker.call_service(SolverService.build_partition, instance, stops_at_refutation)


def _build_legacy_partition(worker: Worker, instance: Instance) -> Partition:
    return worker.call_service(SolverService.build_legacy_partition, instance)


def _count_batch(worker: Worker, instance: Instance, parts: Sequence[Part], hashes_code: bool) -> BatchResult:
    batch = worker.call_service(SolverService.count_subproblems, instance, parts, hashes_code)
    return batch._replace(worker=worker.location)
