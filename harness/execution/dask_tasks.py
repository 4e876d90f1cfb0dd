"""The code that runs on a Dask worker. Each thread keeps its job until the executor closes or the job is idle."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache
from importlib import metadata
from typing import Any

lazy from distributed import get_worker

from ...problems import InputError
from ...solvers import sources
from .executor import Job, JobSpec

IDLE_TIMEOUT = 30.0  # closes the jobs of a client that was killed
CANCELLATION_POLL_INTERVAL = 0.5
REMOTE_PACKAGES = ("crosscount.problems", "crosscount.solvers", "crosscount.harness")

_idle_jobs: dict[tuple[str, int], tuple[Job, threading.Timer]] = {}
"""By job id and thread."""


class Task:
    """It is no tuple or dataclass, because Dask would search those for its own tasks and keys."""

    def __init__(
        self,
        job_id: str,
        build_id: str,
        spec: JobSpec[Any],
        function: Callable[..., Any],
        arguments: Sequence[Any],
    ) -> None:
        self.job_id, self.build_id, self.spec = job_id, build_id, spec
        self.function, self.arguments = function, arguments


@cache
def get_build_id() -> str:
    """Return the version with a hash of the source, because two checkouts can have the same version."""
    source_hash = sources.hash_files(
        path for package in REMOTE_PACKAGES for path in sources.find_package_paths(package)
    )
    return f"{metadata.version('crosscount')}+{source_hash[:8]}"


def require_same_build(client_build_id: str, worker_build_id: str, address: str) -> None:
    if worker_build_id != client_build_id:
        raise InputError(
            f"the Dask worker {address} has crosscount {worker_build_id}, not {client_build_id}: install the same one"
        )


def get_worker_address() -> str:
    return get_worker().address


def run_task(task: Task) -> Any:
    require_same_build(task.build_id, get_build_id(), get_worker_address())  # the worker may have joined late
    key = task.job_id, threading.get_ident()
    job, timer = _idle_jobs.pop(key, None) or (task.spec.create_job(), None)
    if timer is not None:
        timer.cancel()
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(task.function, job, *task.arguments)
        if not (is_finished := _wait_unless_cancelled(future)):
            job.cancel()
    if not is_finished:
        job.close()
        raise CancelledError
    timer = threading.Timer(IDLE_TIMEOUT, _close_job, [key])
    timer.daemon = True
    _idle_jobs[key] = job, timer
    timer.start()
    return future.result()


def close_jobs(job_id: str) -> None:
    for key in list(_idle_jobs):
        if key[0] == job_id:
            _close_job(key)


def _close_job(key: tuple[str, int]) -> None:
    if entry := _idle_jobs.pop(key, None):
        job, timer = entry
        timer.cancel()
        job.close()


def _wait_unless_cancelled(future: Future[Any]) -> bool:
    """Return whether `future` finished. Dask cannot stop a running task, so this polls for its cancellation."""
    dask_worker: Any = get_worker()
    task_key = dask_worker.get_current_task()
    while not wait([future], CANCELLATION_POLL_INTERVAL).done:
        state = dask_worker.state.tasks.get(task_key)
        if state is None or state.state == "cancelled":
            return False
    return True
