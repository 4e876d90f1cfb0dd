"""The service of a worker with `-j`: it counts each instance's subproblems on threads or on child processes."""

from ...problems import Instance
from ...solvers.runtime.context import get_context
from ...solvers.specs import SolverSpec
from ..events import Listener, ignore_event
from ..execution.local_executor import LocalExecutor, map_concurrently
from ..limits import Limits
from ..results import SolverInfo
from .in_process_worker import InProcessWorker
from .process_worker import ProcessWorker
from .solver_service import SolverService
from .subproblem_counter import SubproblemCounter, create_counting_process, create_thread_counter


class ParallelSolverService(SolverService):
    def warm_up(self, jobs: int, memory_limit: float) -> None:
        super().warm_up(jobs, memory_limit)
        if self.solver.releases_gil:
            self.budget = self.budget._replace(cores=jobs)
            worker = InProcessWorker(self, SolverInfo(self.spec.label), get_context().on_event)
            self._counter = create_thread_counter(self.spec, worker, jobs)
        else:
            workers = [create_counting_process(self.spec) for _ in range(jobs)]
            map_concurrently(ProcessWorker.warm_up, workers)
            self._counter = SubproblemCounter(self.spec, LocalExecutor(workers))

    def _count_instance(self, instance: Instance) -> int:
        return self._counter.count_partition(self.build_partition(instance))

    def _get_cpu_seconds(self) -> float:
        return super()._get_cpu_seconds() + (0 if self.solver.releases_gil else self._counter.cpu_seconds)


def create_process_worker(
    spec: SolverSpec, limits: Limits, jobs: int, on_event: Listener = ignore_event
) -> ProcessWorker:
    """Create a worker that uses `jobs` cores. A program is run once, and starts its own threads."""
    is_parallel = jobs > 1 and not spec.is_program
    return ProcessWorker(
        spec, limits, jobs, on_event, ParallelSolverService if is_parallel else SolverService
    )
