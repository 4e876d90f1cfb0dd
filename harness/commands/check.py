"""`check`: run solvers on the same cases, and verify their answers against each other and the known ones."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Unpack

from ...problems import Problem
from ...problems.errors import FilePath
from ..benchmarking.primal_gaps import add_primal_integrals
from ..budgets import RUN_TIMEOUT, STARTUP_TIMEOUT, WITNESS_TIMEOUT
from ..cases.case import Case
from ..cases.case_sets import Series, apply_question
from ..cases.expected_answers import apply_expected_answers
from ..cases.selection import CaseOptions, select_cases
from ..events import Listener, Progress, ignore_event
from ..execution.local_executor import LocalExecutor
from ..execution.scheduler import map_unordered
from ..limits import create_limits
from ..pool.run_policy import run_solvers
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import PoolMode, PoolSpec, Solvers, resolve_solvers
from ..results import Outcome, Result, SkippedCase, SolverInfo, Status, decide_verdict
from ..settings import Settings
from ..system_resources import compute_slot_count, get_core_count, get_usable_memory
from ..verification.case_job import (
    CaseJob,
    CaseJobSpec,
    CaseReport,
    PortableCase,
    create_progress_reporter,
    describe_lost_case,
)
from ..verification.error_patterns import add_error_patterns
from ..verification.program_batch import check_programs, is_independent_batch
from ..verification.reproduction import build_explain_command, build_reduce_commands
from ..verification.verifier import Verifier
lazy from ..execution.dask_connection import connect_to_cluster
lazy from ..execution.dask_executor import DaskExecutor, Placement


class _CheckedCases(NamedTuple):
    results: list[Result]
    solvers: list[SolverInfo]
    lost_cases: Sequence[SkippedCase] = ()


class _Labelled(Protocol):
    @property
    def label(self) -> str: ...


def check(
    sizes: Any = None,
    solvers: Solvers = None,
    *,
    jobs: int = 1,
    timeout: float = RUN_TIMEOUT,
    memory: int | str | None = None,
    startup_timeout: float = STARTUP_TIMEOUT,
    witness_timeout: float = WITNESS_TIMEOUT,
    counts_only: bool = False,
    rounds: int | None = None,
    seeds: int | None = None,
    ask: str | None = None,
    expect: FilePath | None = None,
    cluster: Any = None,
    on_event: Listener = ignore_event,
    **case_options: Unpack[CaseOptions],
) -> Outcome:
    """Return a verdict, with a result for each solver and case. Only bad input raises, with InputError."""
    settings = Settings(
        create_limits(timeout, memory, startup_timeout),
        jobs,
        witness_timeout,
        on_event,
        rounds=rounds,
        seeds=seeds,
    )
    case_set = select_cases(sizes, case_options, on_event, settings.limits.startup_seconds)
    case_set = apply_expected_answers(apply_question(case_set, ask), expect, on_event)
    cases, is_series = case_set.cases, isinstance(case_set, Series)
    with ExitStack() as stack:
        if cluster is not None:
            settings = replace(
                settings, client=stack.enter_context(connect_to_cluster(cluster, get_core_count()))
            )
        pool_spec = resolve_solvers(solvers, [case.instance for case in cases], on_event)
        if cluster is None and seeds is None and is_independent_batch(pool_spec, cases):
            checked = _check_program_batch(pool_spec, cases, settings)
        else:
            pool = stack.enter_context(
                closing(SolverPool(pool_spec, settings, case_set.problem, has_all_cores=True))
            )
            pool.start_solvers([case.instance for case in cases])
            pool.validate_seeds(cases)
            is_portable = cluster is None or all(case.has_trusted_model for case in cases)
            if is_series or len(cases) == 1 or not is_portable:
                results = _check_sequentially(pool, cases=cases, compares_solutions=not counts_only)
                checked = _CheckedCases(results, pool.describe_solvers(result.solver for result in results))
            else:
                checked = _check_concurrently(pool, cases, not counts_only, case_set.problem)
    omitted = [*case_set.omitted, *checked.lost_cases]
    return Outcome(
        decide_verdict(
            checked.results, checked.solvers, limits_are_ordinary=False, is_series=is_series, omitted=omitted
        ),
        add_primal_integrals(checked.results, settings.limits.seconds),
        checked.solvers,
        is_series=is_series,
        omitted=omitted,
        timeout=settings.limits.seconds,
        is_program_batch=pool_spec.mode is PoolMode.PROGRAM_BATCH,
        passed_over=[*pool_spec.skipped_files, *case_set.skipped_files],
        reduce_commands=build_reduce_commands(cases, checked.results, pool_spec.specs, settings),
        explain_command=build_explain_command(cases, checked.results),
    )


class CheckJob(CaseJob):
    def check_case(self, case: Case) -> CaseReport:
        self.ensure_loaded()
        return self.create_report(_check_case(self.verifier, case))

    def check_portable_case(self, case: PortableCase) -> CaseReport:
        return self.check_case(case.to_case())


def _check_case(verifier: Verifier, case: Case, done: int = 0, total: int | None = None) -> list[Result]:
    pool = verifier.pool
    runs = run_solvers(
        pool, case, lambda handle: pool.on_event(Progress(f"{case.label}: {handle.name}", done, total))
    )
    return verifier.verify_case(case, runs)


def _check_sequentially(pool: SolverPool, cases: Sequence[Case], compares_solutions: bool) -> list[Result]:
    verifier = Verifier(pool, compares_solutions)
    results = [
        result for done, case in enumerate(cases) for result in _check_case(verifier, case, done, len(cases))
    ]
    return add_error_patterns(pool, results, cases)


def _check_program_batch(pool_spec: PoolSpec, cases: Sequence[Case], settings: Settings) -> _CheckedCases:
    check_pool = partial(_check_sequentially, cases=cases, compares_solutions=False)
    reports = _run_with_shared_memory(pool_spec.specs, settings, partial(check_programs, check_pool))
    results, solvers, _ = _merge_reports([reports[spec.label] for spec in pool_spec.specs], ())
    return _CheckedCases(sorted(results, key=lambda result: result.n or 0), solvers)


def _check_concurrently(
    pool: SolverPool, cases: Sequence[Case], compares_solutions: bool, problem: Problem
) -> _CheckedCases:
    selected_solvers, settings = pool.describe_solvers(), pool.settings
    job_spec = CaseJobSpec(CheckJob, pool.spec, settings, compares_solutions, problem)
    pool.close()  # each job starts its own

    def check_locally(cases: Sequence[Case], settings: Settings, slot_count: int) -> dict[str, CaseReport]:
        jobs = [job_spec._replace(settings=settings).create_job() for _ in range(slot_count)]
        with closing(LocalExecutor(jobs)) as executor:
            return _collect_reports(
                map_unordered(executor, CheckJob.check_case, cases), len(cases), settings.on_event
            )

    if settings.client is None:
        reports = _run_with_shared_memory(cases, settings, check_locally)
    else:
        with closing(
            DaskExecutor(settings.client, job_spec, Placement.FREE_THREAD, settings.on_event)
        ) as executor:
            finished = map_unordered(
                executor, CheckJob.check_portable_case, map(PortableCase.from_case, cases)
            )
            reports = _collect_reports(
                ((item.case, report) for item, report in finished), len(cases), settings.on_event
            )
    checked = _merge_reports(
        [reports[case.label] for case in cases if case.label in reports], selected_solvers
    )
    return checked._replace(
        lost_cases=[describe_lost_case(case) for case in cases if case.label not in reports]
    )


def _run_with_shared_memory[Item: _Labelled](
    items: Sequence[Item],
    settings: Settings,
    run_items: Callable[[Sequence[Item], Settings, int], dict[str, CaseReport]],
) -> dict[str, CaseReport]:
    """Call `run_items` with the memory divided among the slots. Rerun, one at a time, those that exceed their share."""
    slot_count = compute_slot_count(len(items), settings.jobs)
    limits = replace(settings.limits, memory=min(settings.limits.memory, get_usable_memory() // slot_count))
    reports = run_items(items, replace(settings, limits=limits), slot_count)
    out_of_memory = [
        item
        for item in items
        if any(result.status is Status.OUT_OF_MEMORY for result in reports[item.label].results)
    ]
    if out_of_memory and limits != settings.limits:
        reports |= run_items(out_of_memory, settings, 1)
    return reports


def _collect_reports(
    finished: Iterable[tuple[Case, CaseReport | None]], case_count: int, on_event: Listener
) -> dict[str, CaseReport]:
    reports, report_progress = {}, create_progress_reporter(on_event, 0, case_count)
    for case, report in finished:
        report_progress(case, report)
        if report is not None:
            reports[case.label] = report
    return reports


def _merge_reports(reports: Sequence[CaseReport], selected_solvers: Iterable[SolverInfo]) -> _CheckedCases:
    solvers = {info.name: info for info in selected_solvers}
    for report in reports:
        for info in report.solvers:
            solvers.setdefault(info.name, info)
    return _CheckedCases([result for report in reports for result in report.results], list(solvers.values()))
