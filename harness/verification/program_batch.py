"""Check many programs concurrently. Every case has a known count, so no program needs another's answer."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ...solvers.programs.batch import order_for_parallel_build
from ...solvers.specs import SolverSpec
from ..cases.case import Case
from ..events import Note, Progress
from ..execution.local_executor import LocalExecutor
from ..execution.scheduler import map_unordered
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import PoolMode, PoolSpec, SelectedBy, SelectedSolver
from ..results import Result
from ..settings import Settings
from .case_job import CaseReport

MAX_IDLE_WORKERS = 40  # in a larger batch, a program's worker is stopped between its build and its runs


def is_independent_batch(pool: PoolSpec, cases: Sequence[Case]) -> bool:
    return (
        pool.mode is PoolMode.PROGRAM_BATCH
        and all(spec.is_submission for spec in pool.specs)
        and all(case.in_series and case.has_trusted_expected_count for case in cases)
    )


def check_programs(
    check_pool: Callable[[SolverPool], list[Result]],
    specs: Sequence[SolverSpec],
    settings: Settings,
    slot_count: int,
) -> dict[str, CaseReport]:
    """Return a report for each program, by label. All builds end before the first run, so none slows a program."""
    reports = {}
    with TemporaryDirectory(prefix="crosscount-") as shared_directory:
        job = ProgramBatchJob(order_for_parallel_build(specs, Path(shared_directory)), settings, check_pool)
        with closing(LocalExecutor([job] * slot_count)) as executor:
            for action, task in (
                ("building", ProgramBatchJob.build_program),
                ("judging", ProgramBatchJob.check_program),
            ):
                settings.on_event(Progress(f"{action} the programs", 0, len(specs)))
                for done, (label, report) in enumerate(map_unordered(executor, task, job.pools), 1):
                    settings.on_event(Progress(f"{action} the programs", done, len(specs)))
                    reports[label] = report
    return reports


class ProgramBatchJob:
    """All slots share it, because any slot may run a program that another has built."""

    def __init__(
        self,
        specs: Sequence[SolverSpec],
        settings: Settings,
        check_pool: Callable[[SolverPool], list[Result]],
    ) -> None:
        notes_only = replace(
            settings, on_event=lambda event: settings.on_event(event) if isinstance(event, Note) else None
        )
        self._check_pool = check_pool
        self.pools = {
            spec.label: SolverPool(
                PoolSpec([SelectedSolver([spec], SelectedBy.NAME)], PoolMode.PROGRAM_BATCH), notes_only
            )
            for spec in specs
        }

    def build_program(self, label: str) -> None:
        self.pools[label].start_solvers()
        if len(self.pools) > MAX_IDLE_WORKERS:
            self.pools[label].handles[0].worker.restart()

    def check_program(self, label: str) -> CaseReport:
        with closing(self.pools[label]) as pool:
            results = self._check_pool(pool)
            return CaseReport(results, pool.describe_solvers(result.solver for result in results), ())

    def cancel(self) -> None:
        for pool in self.pools.values():
            pool.cancel()

    def close(self) -> None:
        for pool in self.pools.values():
            pool.close()
