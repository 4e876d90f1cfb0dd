"""The workers of one command: those of its selected solvers, and those of the reference solvers."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache

from ...problems import InputError, Instance, Problem
from ...problems.catalogue import CATALOGUE
from ...solvers.specs import SolverLike, SolverSpec
from ..cases.case import AnonymousProblem, Case, create_case
from ..events import Note, Progress
from ..execution.local_executor import map_concurrently
from ..limits import Limits, get_default_memory
from ..questions import Question
from ..results import SolverInfo, Status
from ..settings import Settings
from ..system_resources import compute_slot_count, get_core_count
from ..workers.parallel_service import create_process_worker
from ..workers.worker import Worker
from .reference_solvers import REFERENCE_NAMES, ReferenceSolvers
from .solver_handle import InvalidOption, SolverHandle
from .solver_selection import PoolMode, PoolSpec, SelectedBy, SelectedSolver, resolve_solvers
lazy from ..workers.remote_worker import RemoteWorker, WorkerSpec

MIN_CONCURRENT_LAUNCHES = 4


def create_worker(spec: SolverSpec, limits: Limits, settings: Settings) -> Worker:
    if settings.client is None:
        return create_process_worker(spec, limits, settings.jobs, settings.on_event)
    return RemoteWorker(settings.client, WorkerSpec(spec, limits, settings.jobs))


class SolverPool:
    def __init__(
        self, spec: PoolSpec, settings: Settings, problem: Problem | None = None, has_all_cores: bool = False
    ) -> None:
        """Assume that a solver that receives only N counts `problem`, or else the one that an instance names.

        If it `has_all_cores`, no other pool runs at the same time, and untimed requests run concurrently.
        """
        self.spec, self.settings, self.on_event = spec, settings, settings.on_event
        self.references = ReferenceSolvers(self._create_reference_handle)
        self._backends: dict[str, list[SolverHandle]] = {}
        self._is_cancelled, self._has_all_cores = False, has_all_cores
        if isinstance(problem, AnonymousProblem) or problem in CATALOGUE.values():
            problem = None
        self._is_unrestricted = lru_cache(maxsize=4)(
            lambda instance: create_case(instance, problem).is_unrestricted
        )

    @property
    def names(self) -> list[str]:
        return list(self._backends)

    @property
    def handles(self) -> list[SolverHandle]:
        """Of every backend of the selected solvers."""
        return [handle for backends in self._backends.values() for handle in backends]

    def get_handles(self, instance: Instance) -> list[SolverHandle]:
        """Return one handle for each selected solver: that of its backend for `instance`."""
        return [
            next((handle for handle in backends if handle.is_backend_for(instance)), backends[0])
            for backends in self._backends.values()
        ]

    def launch_workers(self) -> None:
        """Start loading every solver without waiting. `start_solvers` must still precede the first run."""
        self._create_handles()
        for handle in self.handles:
            handle.worker.launch()

    def start_solvers(self, instances: Sequence[Instance] = (), one_at_a_time: bool = False) -> None:
        """Load every solver, and raise InputError for an invalid option or a missing engine before any run.

        A solver selected by "all" is dropped if it is unavailable, or supports none of `instances`.
        """
        if skipped_files := self.spec.skipped_files:
            remainder = f" and {len(skipped_files) - 1:,} more" if len(skipped_files) > 1 else ""
            self.on_event(Note(f"Skipping files that are no programs: {skipped_files[0].file}{remainder}"))
        if not self._backends:
            self._create_handles()
        backends = list(self._backends.values())
        launch_count = 0 if one_at_a_time else max(get_core_count(), MIN_CONCURRENT_LAUNCHES)
        retained = []
        for index, (solver, handles) in enumerate(zip(self.spec.solvers, backends, strict=True)):
            for upcoming in backends[index : index + launch_count]:
                upcoming[0].worker.launch()
            self.on_event(Progress(f"starting {handles[0].name}", 0))
            for handle in handles:
                handle.load_solver()
            if self._check_loaded_solver(solver, handles, instances):
                retained.append(solver)
            else:
                for handle in self._backends.pop(handles[0].name):
                    handle.worker.close()
        self.spec = self.spec._replace(solvers=retained)

    def load_solvers(self) -> None:
        """Load a spec that another pool has started. A solver that fails to load here reports that in its results."""
        self._create_handles()
        for handle in self.handles:
            if self._is_cancelled:
                raise CancelledError
            handle.load_solver()

    def map_untimed[Value](
        self, request: Callable[[SolverHandle], Value], handles: Sequence[SolverHandle]
    ) -> list[Value]:
        """Return the value of `request` for each of `handles`. Its time must be no part of a result."""
        if self._has_all_cores and (slot_count := compute_slot_count(len(handles), self.settings.jobs)) > 1:
            return map_concurrently(request, handles, slot_count)
        return list(map(request, handles))

    @contextmanager
    def open_handle(self, spec: SolverSpec) -> Generator[SolverHandle]:
        """Start a further solver for one block. If it fails to load, its runs report that."""
        handle = self._create_handle(spec, self.settings.limits, SolverInfo(spec.label, is_explicit=True))
        with closing(handle.worker):
            handle.load_solver()
            yield handle

    def describe_solvers(self, result_names: Iterable[str] = ()) -> list[SolverInfo]:
        """Describe the selected solvers, and then the reference solvers that are among `result_names`."""
        reference_names = set(result_names).intersection(REFERENCE_NAMES) - self._backends.keys()
        # A resumed benchmark has results of solvers that this pool has not started.
        for name in sorted(reference_names, key=REFERENCE_NAMES.index):
            self.references.start_first_available([name])
        references = [
            handle.info for name, handle in self.references.handles.items() if name in reference_names
        ]
        return [*map(_describe_backends, self._backends.values()), *references]

    def validate_seeds(self, cases: Sequence[Case]) -> None:
        """Raise InputError if seeds are requested only for counts, and name the solvers that take none."""
        if (seed_count := self.settings.seeds) is None:
            return
        if all(case.question is Question.COUNT for case in cases):
            raise InputError(
                f"--seeds {seed_count} needs the question exists or optimum, but every case asks for a count: "
                "add --ask, or repeat a count with --rounds"
            )
        if names := [info.name for info in self.describe_solvers() if not info.is_seeded]:
            self.on_event(Note(f"--seeds does not apply to {', '.join(names)}"))

    def get_startup_seconds(self) -> dict[str, float]:
        """Return, by name, the start-up time of each selected solver that has run."""
        times = ((handle.name, handle.worker.startup_seconds) for handle in self.handles)
        return {name: seconds for name, seconds in times if seconds is not None}

    def cancel(self) -> None:
        """End the running requests, which raise CancelledError. Any thread may call this."""
        self._is_cancelled = True
        for handle in [*self.handles, *self.references.handles.values()]:
            handle.cancel()

    def close(self) -> None:
        for handle in [*self.handles, *self.references.handles.values()]:
            handle.worker.close()

    def _check_loaded_solver(
        self, solver: SelectedSolver, handles: Sequence[SolverHandle], instances: Sequence[Instance]
    ) -> bool:
        """Return whether `solver` stays in the pool, or raise InputError."""
        name = handles[0].name
        error = handles[0].load_error if all(handle.load_error for handle in handles) else None
        if solver.selected_by is SelectedBy.ALL:
            if error is not None:
                self.on_event(Note(f"Skipping {name}: {error.reason.splitlines()[-1]}"))
                return False
            return not instances or any(
                handle.supports(instance) for instance in instances for handle in handles
            )
        if isinstance(error, InvalidOption):
            raise InputError(error.reason)
        if solver.selected_by is SelectedBy.NAME and error is not None and error.status is Status.UNAVAILABLE:
            # Among several programs, a missing toolchain is one row of the results.
            submission_count = sum(spec.is_submission for spec in self.spec.specs)
            if not (
                handles[0].spec.is_submission
                and (self.spec.mode is PoolMode.PROGRAM_BATCH or submission_count > 1)
            ):
                raise InputError(f"{name} is unavailable: {error.detail}")
        return True

    def _create_handles(self) -> None:
        backends = {}
        for specs, selected_by in self.spec.solvers:
            info = SolverInfo(
                specs[0].label, is_explicit=selected_by is SelectedBy.NAME, program=specs[0].is_submission
            )
            backends[info.name] = [self._create_handle(spec, self.settings.limits, info) for spec in specs]
        self._backends = backends

    def _create_reference_handle(self, spec: SolverSpec) -> SolverHandle:
        # The user's memory limit is meant for the user's solvers.
        limits = replace(self.settings.limits, memory=max(self.settings.limits.memory, get_default_memory()))
        return self._create_handle(spec, limits, SolverInfo(spec.label, is_reference=True))

    def _create_handle(self, spec: SolverSpec, limits: Limits, info: SolverInfo) -> SolverHandle:
        if self._is_cancelled:
            raise CancelledError
        return SolverHandle(spec, create_worker(spec, limits, self.settings), info, self._is_unrestricted)


def _describe_backends(handles: Sequence[SolverHandle]) -> SolverInfo:
    """Merge the families and the versions of the backends that have loaded."""
    infos = [handle.info for handle in handles if handle.info.family] or [handles[0].info]
    return replace(
        infos[0],
        family=", ".join(dict.fromkeys(info.family for info in infos)),
        version="; ".join(dict.fromkeys(info.version for info in infos)),
        is_seeded=any(info.is_seeded for info in infos),
    )


@contextmanager
def open_solver(solver: SolverLike, case: Case, settings: Settings) -> Generator[SolverPool]:
    """Start a pool that has only `solver`, for `case` and its restrictions."""
    spec = resolve_solvers([solver], [case.instance], settings.on_event)
    with closing(SolverPool(spec, settings, case.problem)) as pool:
        pool.start_solvers([case.instance])
        yield pool
