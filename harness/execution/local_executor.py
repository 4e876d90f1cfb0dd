"""The executor for this machine. Each slot is a thread, whose job may own worker processes."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue

from .executor import Job


class LocalExecutor[JobType: Job]:
    def __init__(self, jobs: Sequence[JobType], joins_threads: bool = True) -> None:
        """Create one slot for each of `jobs`. Unless it `joins_threads`, `close` does not wait for running tasks."""
        self._jobs, self._joins_threads = jobs, joins_threads
        self._threads = ThreadPoolExecutor(max(len(jobs), 1))
        self._idle_jobs: LifoQueue[JobType] = LifoQueue()  # reusing the last job avoids starting another
        for job in reversed(jobs):
            self._idle_jobs.put(job)

    def get_slot_count(self) -> int:
        return len(self._jobs)

    def submit_task[*Arguments, Value](
        self, function: Callable[[JobType, *Arguments], Value], *arguments: *Arguments
    ) -> Future[Value]:
        def run_task() -> Value:
            job = self._idle_jobs.get()
            try:
                return function(job, *arguments)
            finally:
                self._idle_jobs.put(job)

        return self._threads.submit(run_task)

    def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        self._threads.shutdown(wait=self._joins_threads, cancel_futures=True)
        for job in self._jobs:
            job.close()


def start_in_thread[Value](function: Callable[[], Value]) -> Future[Value]:
    """Start a call of `function` that only waits for a process of its own, and return without waiting."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(function)
    finally:
        thread.shutdown(wait=False)


def map_concurrently[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item], slot_count: int | None = None
) -> list[Value]:
    """Call `function` on `slot_count` of `items` at once, or on all. Each call only waits for a worker of its own."""
    threads = ThreadPoolExecutor(slot_count or max(len(items), 1))
    try:
        return list(threads.map(function, items))
    finally:
        threads.shutdown(wait=False)  # after Ctrl-C, the caller closes the workers, which ends the calls
