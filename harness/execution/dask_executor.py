"""The executor for a Dask cluster. Every task reaches a Dask worker as a call of `dask_tasks.run_task`."""

import time
import uuid
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from enum import Enum, auto
from typing import Any

lazy from distributed import KilledWorker

from ..events import Listener, Note, ignore_event
from ..results import CountError
from ..system_resources import get_machine_id
from . import dask_tasks
from .executor import Job, JobSpec, WorkerLost

SLOT_REFRESH_INTERVAL = 1.0  # seconds


class Placement(Enum):
    ANY_THREAD = auto()
    """A slot is a thread, and Dask chooses it."""
    FREE_THREAD = auto()
    """A slot is a thread, and each task is pinned to a worker that has a free one."""
    FREE_MACHINE = auto()
    """A slot is a whole machine, so that timed runs do not disturb each other."""


class DaskExecutor[JobType: Job]:
    def __init__(
        self,
        client: Any,
        spec: JobSpec[JobType],
        placement: Placement = Placement.ANY_THREAD,
        on_event: Listener = ignore_event,
        allowed_workers: Sequence[str] | None = None,
    ) -> None:
        """Restrict `Placement.ANY_THREAD` to the addresses in `allowed_workers`, if there are any."""
        self._client, self._placement, self._on_event = client, placement, on_event
        self._spec, self._job_id, self._allowed_workers = (
            spec.to_portable(),
            uuid.uuid4().hex,
            allowed_workers,
        )
        self._address_by_slot: dict[Hashable, str] = {}
        self._machine_by_address: dict[str, str] = {}
        self._running: dict[Any, tuple[Hashable, str | None]] = {}
        """By Dask future, the slot and the address that it is pinned to."""
        self._orphaned_keys: set[str] = set()
        self._refresh_time = -SLOT_REFRESH_INTERVAL

    def get_slot_count(self) -> int:
        if time.monotonic() - self._refresh_time >= SLOT_REFRESH_INTERVAL:
            self._refresh_slots()
        # A slot that has left counts until its task has failed, so that a free slot exists for each new task.
        busy_slots = {slot for slot, address in self._running.copy().values() if address is not None}
        return len(self._address_by_slot.keys() | busy_slots)

    def submit_task[*Arguments, Value](
        self, function: Callable[[JobType, *Arguments], Value], *arguments: *Arguments
    ) -> Future[Value]:
        slot, address = self._select_slot()
        task = dask_tasks.Task(self._job_id, dask_tasks.get_build_id(), self._spec, function, arguments)
        workers = self._allowed_workers if address is None else [address]
        dask_future = self._client.submit(dask_tasks.run_task, task, pure=False, workers=workers)
        self._running[dask_future] = slot, address
        future: Future[Value] = Future()

        def copy_outcome(_: Any) -> None:
            self._running.pop(dask_future, None)
            try:
                future.set_result(dask_future.result())
            except KilledWorker as error:
                future.set_exception(WorkerLost(str(error)))
            except BaseException as error:
                future.set_exception(WorkerLost() if dask_future.key in self._orphaned_keys else error)

        dask_future.add_done_callback(copy_outcome)
        return future

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                self._client.cancel(list(self._running))
                self._client.run(dask_tasks.close_jobs, self._job_id, on_error="ignore")

    def _select_slot(self) -> tuple[Hashable, str | None]:
        if self._placement is Placement.ANY_THREAD:
            return None, None
        busy_slots = {slot for slot, _ in self._running.copy().values()}
        return next(item for item in self._address_by_slot.items() if item[0] not in busy_slots)

    def _refresh_slots(self) -> None:
        if self._client.status != "running":
            raise CancelledError
        thread_counts: dict[str, int] = self._client.nthreads()
        if self._allowed_workers is not None and not thread_counts.keys() & self._allowed_workers:
            raise CountError("the workers that were recounting have left the cluster")
        # Dask would keep a task that is pinned to a departed worker until that worker came back.
        for dask_future, (_, address) in self._running.copy().items():
            if address is not None and address not in thread_counts:
                self._orphaned_keys.add(dask_future.key)
                dask_future.cancel()
        if self._address_by_slot and not thread_counts:
            self._on_event(Note("The cluster has no workers left: waiting for new ones"))
        self._address_by_slot, self._refresh_time = self._list_slots(thread_counts), time.monotonic()

    def _list_slots(self, thread_counts: dict[str, int]) -> dict[Hashable, str]:
        if self._placement is not Placement.FREE_MACHINE:
            return {
                (address, index): address
                for address, count in thread_counts.items()
                for index in range(count)
            }
        if new_addresses := [address for address in thread_counts if address not in self._machine_by_address]:
            self._machine_by_address |= self._client.run(
                get_machine_id, workers=new_addresses, on_error="ignore"
            )
        # Each machine uses its oldest worker, whose solvers are already loaded.
        machines = reversed(self._machine_by_address.items())
        return {machine: address for address, machine in machines if address in thread_counts}
