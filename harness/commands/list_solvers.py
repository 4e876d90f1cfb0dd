"""`solvers`: list the installed solvers.

The built-ins share one process, so that their libraries are imported once. A plugin, and a built-in that fails there,
gets a process of its own, so a broken solver affects no other.
"""

from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from ...problems import InputError
from ...solvers.native import NATIVE
from ...solvers.registry import BUILT_INS, list_entry_points, list_installed_cpmpy_backends
from ...solvers.specs import parse_solver_spec
from ..budgets import LISTING_STARTUP_TIMEOUT
from ..execution.local_executor import LocalExecutor
from ..isolation.errors import RunError
from ..limits import Limits
from ..results import SolverInfo
from ..system_resources import get_core_count
from ..workers.process_worker import ProcessWorker
from ..workers.solver_service import SolverService

HOST_SOLVER = "bitmask"  # it imports no engine


@dataclass(frozen=True)
class SolverListing:
    name: str
    summary: str
    family: str = ""
    version: str = ""
    unavailable: str = ""
    """Why it cannot be used, or "" if it can."""


def solvers() -> list[SolverListing]:
    summaries = {name: built_in.summary for name, built_in in BUILT_INS.items()}
    summaries |= dict.fromkeys(list_installed_cpmpy_backends(), "an installed back end of CPMpy")
    shadowed = []
    for entry in list_entry_points():
        summary = f"plugin from {entry.dist.name}" if entry.dist else "plugin"
        if entry.name in BUILT_INS:
            shadowed.append(
                SolverListing(entry.name, summary, unavailable="duplicate: a built-in solver has this name")
            )
        summaries.setdefault(entry.name, summary)
    infos = _inspect_solvers(list(summaries))
    listings = [_create_listing(name, summary, infos[name]) for name, summary in summaries.items()]
    return [*listings, SolverListing(NATIVE, "a model file's own tool", "its engine's"), *shadowed]


def _inspect_solvers(names: Sequence[str]) -> dict[str, SolverInfo | str]:
    """Return the description of each solver in `names`, or the reason why it does not load."""
    # CPMpy's back ends each start a process in any case, so those load concurrently.
    shared_names = [name for name in BUILT_INS if name != "cpmpy"]
    with closing(LocalExecutor([_InspectionJob() for _ in range(get_core_count())])) as executor:
        submit_solver = partial(executor.submit_task, _InspectionJob.inspect_solver)
        shared_future = executor.submit_task(_InspectionJob.try_load_solvers, shared_names)
        futures = {name: submit_solver(name) for name in names if name not in shared_names}
        infos = shared_future.result()
        futures |= {name: submit_solver(name) for name in shared_names if name not in infos}
        return {**infos, **{name: future.result() for name, future in futures.items()}}


def _create_listing(name: str, summary: str, info: SolverInfo | str) -> SolverListing:
    if isinstance(info, str):
        return SolverListing(name, summary, unavailable=info)
    return SolverListing(name, summary, info.family, info.version)


class _InspectionJob:
    def __init__(self) -> None:
        self._worker: ProcessWorker | None = None
        self._is_cancelled = False

    def try_load_solvers(self, names: Sequence[str]) -> dict[str, SolverInfo]:
        """Load the built-ins `names` in one process, and describe those that load."""
        with suppress(RunError), self._open_worker(HOST_SOLVER) as worker:
            return worker.call_service(SolverService.try_load_solvers, list(map(parse_solver_spec, names)))
        return {}

    def inspect_solver(self, name: str) -> SolverInfo | str:
        try:
            with self._open_worker(name) as worker:
                return worker.load_info()
        except RunError as error:
            return error.reason.splitlines()[-1]
        except InputError as error:
            return str(error)

    @contextmanager
    def _open_worker(self, name: str) -> Generator[ProcessWorker]:
        limits = Limits(LISTING_STARTUP_TIMEOUT, startup_seconds=LISTING_STARTUP_TIMEOUT)
        with closing(ProcessWorker(parse_solver_spec(name), limits)) as self._worker:
            if self._is_cancelled:
                self._worker.cancel()
            yield self._worker

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._worker is not None:
            self._worker.cancel()

    def close(self) -> None:
        pass
