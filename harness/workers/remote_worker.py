"""Workers on a Dask cluster. Each request runs in a local worker that a Dask worker owns."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from ...solvers.runtime.context import ResourceBudget
from ...solvers.specs import SolverSpec
from ..events import Listener
from ..execution.dask_executor import DaskExecutor
from ..execution.dask_tasks import get_worker_address
from ..limits import Limits, compute_memory_budget, get_default_memory
from ..results import SolverInfo
from .parallel_service import create_process_worker
from .solver_service import SolverService
from .subproblem_counter import SubproblemCounter, create_counting_process, load_in_process, load_worker_info
from .worker import Worker


class WorkerSpec(NamedTuple):
    solver: SolverSpec
    limits: Limits | None = None
    """None for `count`, which has no time limit."""
    jobs: int = 1

    def to_portable(self) -> WorkerSpec:
        return self._replace(solver=self.solver.to_portable())

    def create_job(self) -> Worker:
        worker: Worker
        if self.limits is not None:
            worker = create_process_worker(self.solver, self.limits, self.jobs)
        elif self.solver.built_in is not None and self.solver.built_in.runs_on_threads:
            worker, _ = load_in_process(
                self.solver, lambda: ResourceBudget(1, compute_memory_budget(get_default_memory()))
            )
        else:
            worker = create_counting_process(self.solver)
        worker.location = get_worker_address()
        return worker


class RemoteWorker:
    startup_seconds: float | None = None
    location = "the cluster"

    def __init__(self, client: Any, spec: WorkerSpec) -> None:
        self._executor = DaskExecutor(client, spec)
        self._info: Future[SolverInfo] | None = None

    def launch(self) -> None:
        self._info = self._info or self._executor.submit_task(load_worker_info)

    def load_info(self) -> SolverInfo:
        self.launch()
        assert self._info is not None
        return self._info.result()

    def call_service[*Arguments, Value](
        self,
        method: Callable[[SolverService, *Arguments], Value],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Value:
        return self._executor.submit_task(_call_service, method, arguments, timeout).result()

    def close(self) -> None:
        self._executor.close()

    restart = cancel = close


def create_cluster_counter(
    client: Any, spec: SolverSpec, on_event: Listener, excluded_worker: str | None = None
) -> SubproblemCounter:
    """Count on the cluster. With `excluded_worker`, use the other machines or, if there are none, its other workers."""
    allowed_workers = None
    if excluded_worker is not None:
        excluded_host = excluded_worker.rpartition(":")[0]
        others = [address for address in client.nthreads() if address != excluded_worker]
        allowed_workers = [
            address for address in others if address.rpartition(":")[0] != excluded_host
        ] or others
    executor = DaskExecutor(client, WorkerSpec(spec), on_event=on_event, allowed_workers=allowed_workers)
    return SubproblemCounter(spec, executor, hashes_code=True)


def _call_service(worker: Worker, method: Any, arguments: Sequence[Any], timeout: float | None) -> Any:
    return worker.call_service(method, *arguments, timeout=timeout)
