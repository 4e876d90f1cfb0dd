"""Time a suite on a cluster. One worker times all the solvers of a case, and a machine runs one case at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ..cases.case import Case
from ..execution.dask_executor import DaskExecutor, Placement
from ..execution.scheduler import map_unordered
from ..pool.solver_pool import SolverPool
from ..results import Run, SkippedCase
from ..system_resources import get_machine_id
from ..verification.case_job import (
    CaseJob,
    CaseJobSpec,
    CaseReport,
    PortableCase,
    create_progress_reporter,
    describe_lost_case,
)
from .benchmark import Benchmark
from .environment import describe_environment
from .measurement import Timer
from .store import Store


class TimingTask(NamedTuple):
    case: PortableCase
    rounds: int | None
    memoising: set[str]
    """All tasks share it, so it grows until a task is sent."""


@dataclass
class SampleBuffer:
    """The samples of one case on a Dask worker, until the client stores them."""

    runs: list[tuple[str, bool, Run]] = field(default_factory=list)
    code_hashes: dict[str, Mapping[str, str]] = field(default_factory=dict)

    def load_samples(self, solver: str, label: str, is_cold_start: bool) -> list[Run]:
        return [run for *key, run in self.runs if key == [solver, is_cold_start]]

    def add_sample(self, solver: str, case: Case, is_cold_start: bool, run: Run) -> None:
        self.runs.append((solver, is_cold_start, run))

    def add_code_hashes(self, solver: str, code_hashes: Mapping[str, str]) -> None:
        self.code_hashes[solver] = code_hashes


class TimingReport(NamedTuple):
    case_report: CaseReport
    buffer: SampleBuffer
    machine: str
    environment: Mapping[str, str]
    startup_seconds: Mapping[str, float]
    memoising: set[str]


class TimingJob(CaseJob):
    @cached_property
    def _timer(self) -> Timer:
        return Timer(SampleBuffer(), None, (), self.pool.on_event, self.pool.settings.seeds)

    @cached_property
    def _environment(self) -> dict[str, str]:
        return describe_environment()

    def time_case(self, task: TimingTask) -> TimingReport:
        self.ensure_loaded()
        case, timer, machine = task.case.to_case(), self._timer, f"machine {get_machine_id()}"
        buffer = timer.store = SampleBuffer()
        timer.rounds = task.rounds
        timer.memoising |= task.memoising
        handles = self.pool.get_handles(case.instance)
        runs = timer.measure_case(case, handles)
        if timer.detect_memoisation(case, runs):
            runs = timer.measure_case(case, handles)
        startup_seconds = self.pool.get_startup_seconds()
        report = self.create_report(
            [replace(result, timed_on=machine) for result in self.verifier.verify_case(case, runs)]
        )
        return TimingReport(report, buffer, machine, self._environment, startup_seconds, set(timer.memoising))


def time_on_cluster(
    pool: SolverPool,
    store: Store,
    rounds: int | None,
    cases: Sequence[Case],
    skipped_cases: Sequence[SkippedCase],
) -> Benchmark:
    """Time the `cases` that `store` lacks. Each is stored completely or not at all, so no two machines share one."""
    original_labels = [
        *pool.names,
        *(case.label for case in cases),
        *(skipped.case for skipped in skipped_cases),
    ]
    store.save_solvers((info, None, False) for info in pool.describe_solvers())
    job_spec = CaseJobSpec(TimingJob, pool.spec, pool.settings, compares_solutions=False)
    pool.close()  # each job starts its own
    memoising, lost_cases = (
        set(store.load_benchmark(original_labels).memoising_solvers),
        dict[str, SkippedCase](),
    )
    case_by_label = {case.label: case for case in cases}
    with closing(
        DaskExecutor(pool.settings.client, job_spec, Placement.FREE_MACHINE, pool.on_event)
    ) as executor:
        while pending := [
            case
            for case in _find_unfinished_cases(store, store.load_benchmark(original_labels), cases)
            if case.label not in lost_cases
        ]:
            report_progress = create_progress_reporter(pool.on_event, len(cases) - len(pending), len(cases))
            tasks = [TimingTask(PortableCase.from_case(case), rounds, memoising) for case in pending]
            for task, report in map_unordered(executor, TimingJob.time_case, tasks):
                case = case_by_label[task.case.case.label]
                if report is None:
                    lost_cases[case.label] = describe_lost_case(case)
                else:
                    _save_report(store, case, report)
                    memoising |= report.memoising
                report_progress(case, report and report.case_report)
    store.save_skipped_cases([*skipped_cases, *lost_cases.values()])
    store.mark_complete()
    return store.load_benchmark(original_labels)


def _find_unfinished_cases(store: Store, stored: Benchmark, cases: Sequence[Case]) -> Iterator[Case]:
    """Yield the cases that have no results, or were timed before a solver was found to memoise."""
    for case in cases:
        has_cold_samples = all(
            store.load_samples(name, case.label, is_cold_start=True) for name in stored.memoising_solvers
        )
        if case.label not in stored.instances or not has_cold_samples:
            yield case


def _save_report(store: Store, case: Case, report: TimingReport) -> None:
    store.save_machine(report.machine, report.environment)
    store.save_solvers(
        (info, report.startup_seconds.get(info.name), info.name in report.memoising)
        for info in report.case_report.solvers
    )
    for solver, code_hashes in report.buffer.code_hashes.items():
        store.add_code_hashes(solver, code_hashes)
    store.save_case(case.label, case.digest, report.case_report.results)
    store.replace_samples(
        case, report.buffer.runs
    )  # last, because the samples mark a repeated timing as done
