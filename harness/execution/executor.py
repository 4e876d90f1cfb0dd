"""The one interface through which the harness runs tasks concurrently."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, Self


class WorkerLost(Exception):
    """A task was lost with the Dask worker that was running it."""


class Job(Protocol):
    """The state of one slot, such as a loaded solver. It is reused by all the tasks of that slot."""

    def cancel(self) -> None:
        """End the running task. Any thread may call this."""

    def close(self) -> None: ...


class JobSpec[JobType: Job](Protocol):
    """A picklable description of a job."""

    def create_job(self) -> JobType: ...

    def to_portable(self) -> Self:
        """Return the same spec for a machine that does not have the user's files."""
        ...


class Executor[JobType: Job](Protocol):
    def get_slot_count(self) -> int:
        """Return how many tasks can run at once. On a cluster, that changes as workers join and leave."""
        ...

    def submit_task[*Arguments, Value](
        self, function: Callable[[JobType, *Arguments], Value], *arguments: *Arguments
    ) -> Future[Value]:
        """Call `function(job, *arguments)` with the job of a free slot."""
        ...

    def close(self) -> None:
        """Cancel all tasks, and close the jobs."""
