"""Decide which solvers of a pool run on a case, how often, and with which timeout.

Default solvers that enumerate are skipped when the count exceeds MAX_ENUMERATED_COUNT, and a reference solver that
does not enumerate joins when the count may be that large and is not confirmed.

The default solvers of a model file run as a sequential portfolio, until two families have an answer. Only `native`
always gets the full timeout, because it alone checks the reader. One reference solver of each further family joins
that portfolio while a large count is not confirmed. Their timeout is then proportionate to the time of that count.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...problems import Instance
from ...problems.clauses import has_only_clauses
from ...solvers.families import count_families
from ..budgets import (
    CONFIRMING_COUNT_FACTOR,
    MAX_REPEATED_RUN,
    MAX_REPEATED_RUN_IN_BATCH,
    MIN_CONFIRMING_COUNT_FRACTION,
    PORTFOLIO_TIMEOUTS,
    TRANSLATED_SIZE_PER_SECOND,
)
from ..cases.case import Case
from ..events import Note
from ..execution.local_executor import map_concurrently
from ..portfolio.sequential import run_with_increasing_timeouts
from ..questions import Existence, Question
from ..results import LIMIT_STATUSES, Run, Status, group_by_seed
from .solver_handle import RunsBySolver, SolverHandle
from .solver_pool import SolverPool
from .solver_selection import PoolMode

type StartListener = Callable[[SolverHandle], None]

MAX_ENUMERATED_COUNT = 10**8
MAX_ENUMERATED_VALUES_PER_SECOND = 10**7
TOO_MANY_SOLUTIONS = Run(Status.SKIPPED, detail="there are too many solutions to enumerate")


def run_solvers(pool: SolverPool, case: Case, on_start: StartListener) -> RunsBySolver:
    """Return each solver's runs on `case`. `on_start` is called before a solver runs."""
    if pool.settings.seeds is not None and case.question is not Question.COUNT:
        runs_by_solver = _run_all_solvers(pool, case, on_start)
    elif pool.spec.mode is PoolMode.DEFAULT_FOR_FILES:
        runs_by_solver = _run_portfolio(pool, case, on_start)
    elif pool.spec.mode is PoolMode.DEFAULT and pool.settings.client is None:
        runs_by_solver = _run_default_solvers(pool, case, on_start)
    else:
        runs_by_solver = _run_all_solvers(pool, case, on_start)
    for handle, runs in runs_by_solver.items():
        for seed, rounds in group_by_seed(runs).items():
            while len(rounds) < (pool.settings.rounds or 0) and _is_stable(rounds):
                rounds.append(handle.run_case(case, seed))
                runs.append(rounds[-1])
    return runs_by_solver


def _run_all_solvers(pool: SolverPool, case: Case, on_start: StartListener) -> RunsBySolver:
    """Run one solver at a time, so that they do not disturb each other. On a cluster, run all at once."""
    max_repeat_seconds = (
        MAX_REPEATED_RUN_IN_BATCH if pool.spec.mode is PoolMode.PROGRAM_BATCH else MAX_REPEATED_RUN
    )

    def run_solver(handle: SolverHandle) -> list[Run]:
        on_start(handle)
        return [
            run
            for seed in handle.list_seeds(case, pool.settings.seeds)
            for run in _run_with_repeat(handle, case, max_repeat_seconds, seed)
        ]

    handles = pool.get_handles(case.instance)
    runs = map(run_solver, handles) if pool.settings.client is None else map_concurrently(run_solver, handles)
    return dict(zip(handles, runs, strict=True))


def _run_default_solvers(pool: SolverPool, case: Case, on_start: StartListener) -> RunsBySolver:
    runs: RunsBySolver = {}
    pending = pool.get_handles(case.instance)
    may_be_large = case.expected_count is None or case.expected_count > MAX_ENUMERATED_COUNT
    while pending:
        on_start(handle := pending.pop(0))
        if handle.is_enumerating and _exceeds_enumeration_limit(case, runs):
            runs[handle] = [TOO_MANY_SOLUTIONS]
        else:
            runs[handle] = _run_with_repeat(handle, case, MAX_REPEATED_RUN)
        is_first_unanswered = len(runs) == 1 and not _get_answering_families(case, runs)
        if is_first_unanswered and may_be_large and (counter := _start_counter_if_needed(pool, case, runs)):
            pending.insert(0, counter)
    if _exceeds_enumeration_limit(case, runs) and _get_answering_families(case, runs):
        return _mark_limits_as_skipped(runs)
    return runs


def _run_with_repeat(
    handle: SolverHandle, case: Case, max_repeat_seconds: float, seed: int | None = None
) -> list[Run]:
    """Run `case`, and repeat the run to detect nondeterminism if it answered within `max_repeat_seconds`."""
    first_run = handle.run_case(case, seed)
    if first_run.answer is None or first_run.seconds > max_repeat_seconds:
        return [first_run]
    return [first_run, handle.run_case(case, seed)]


def _run_portfolio(pool: SolverPool, case: Case, on_start: StartListener) -> RunsBySolver:
    runs: RunsBySolver = {}
    had_last_attempt: set[SolverHandle] = set()
    full_timeout = pool.settings.limits.seconds

    def iterate_members() -> Iterator[SolverHandle]:
        if _is_large_formula(case) and (counter := _start_counter(pool, case, runs)):
            yield counter
        yield from pool.get_handles(case.instance)
        while not _is_confirmed(case, runs) and (counter := _start_counter_if_needed(pool, case, runs)):
            yield counter

    def run_member(handle: SolverHandle, timeout: float) -> Run:
        is_confirmed, is_native = _is_confirmed(case, runs), handle.spec.is_native
        if handle in had_last_attempt:
            return runs[handle][0]
        if handle.is_enumerating and _exceeds_enumeration_limit(case, runs):
            return TOO_MANY_SOLUTIONS
        if handle in runs and is_confirmed and not is_native:
            return runs[handle][0]
        on_start(handle)
        max_timeout = _compute_max_timeout(case, runs, full_timeout)
        if 2 * timeout > max_timeout or handle.should_skip(case) or (is_native and is_confirmed):
            had_last_attempt.add(handle)
            return handle.run_case(case, timeout=max_timeout)
        if handle.is_enumerating and _estimate_enumeration_seconds(case, runs) > timeout:
            return replace(TOO_MANY_SOLUTIONS, status=Status.TIMEOUT)  # it is retried in the next round
        return handle.solve_case(case, timeout)

    timeouts = _list_timeouts(case, full_timeout)
    for handle, run in run_with_increasing_timeouts(
        iterate_members(), timeouts, run_member, get_priority=lambda handle: not handle.info.is_reference
    ):
        assert isinstance(run, Run)
        runs[handle] = [run]
    if _is_confirmed(case, runs):
        return _mark_limits_as_skipped(runs)
    last_timeout = _compute_max_timeout(case, runs, full_timeout)
    if last_timeout < full_timeout and any(run.status is Status.TIMEOUT for (run,) in runs.values()):
        pool.on_event(
            Note(
                f"Each default solver had {last_timeout:.3g} s to confirm the count of {case.label}. "
                f"A solver that -s selects gets the whole --timeout of {full_timeout:g} s"
            )
        )
    return runs


def estimate_translation_seconds(instance: Instance) -> int:
    """Return the time that a short timeout adds, so that a solver can translate `instance`."""
    return (len(instance.domains) + len(instance.constraints)) // TRANSLATED_SIZE_PER_SECOND


def _list_timeouts(case: Case, full_timeout: float) -> list[float]:
    """Return the timeout of each round. The short ones include the time to translate a large model."""
    timeouts = (timeout + estimate_translation_seconds(case.instance) for timeout in PORTFOLIO_TIMEOUTS)
    return [*(timeout for timeout in timeouts if 2 * timeout <= full_timeout), full_timeout]


def _compute_max_timeout(case: Case, runs: RunsBySolver, full_timeout: float) -> float:
    """Return the timeout of a solver's last attempt. It is shorter once `runs` has a count too large to enumerate."""
    count_seconds = [first.seconds for first, *_ in runs.values() if first.count is not None]
    if not count_seconds or not _exceeds_enumeration_limit(case, runs):
        return full_timeout
    min_timeout = max(MIN_CONFIRMING_COUNT_FRACTION * full_timeout, _list_timeouts(case, full_timeout)[0])
    return min(full_timeout, max(min_timeout, CONFIRMING_COUNT_FACTOR * max(count_seconds)))


def _is_large_formula(case: Case) -> bool:
    """Return whether `case` asks for the count of a model of clauses that may have too many solutions to enumerate."""
    return (
        case.question is Question.COUNT
        and has_only_clauses(case.instance)
        and case.instance.assignments > MAX_ENUMERATED_COUNT
    )


def _start_counter_if_needed(pool: SolverPool, case: Case, runs: RunsBySolver) -> SolverHandle | None:
    has_exceeded_limit = any(first.status in (*LIMIT_STATUSES, Status.SKIPPED) for first, *_ in runs.values())
    if case.question is Question.COUNT and (has_exceeded_limit or _exceeds_enumeration_limit(case, runs)):
        return _start_counter(pool, case, runs)
    return None


def _start_counter(pool: SolverPool, case: Case, runs: RunsBySolver) -> SolverHandle | None:
    """Start a solver that does not enumerate, of a family that has no answer and no reference solver yet."""
    reference_families = [
        handle.resolve_family(case.solver_instance) for handle in runs if handle.info.is_reference
    ]
    excluded = [*_get_answering_families(case, runs), *reference_families, *pool.names]
    return pool.references.start_counter(excluded, must_not_enumerate=True, instance=case.solver_instance)


def _is_stable(runs: list[Run]) -> bool:
    return (
        runs[-1].answer is not None and runs[-1].answer == runs[0].answer and runs[-1].counterexample is None
    )


def _estimate_count(case: Case, runs: RunsBySolver) -> int:
    """Return the expected count, or else the largest in `runs`. Return 0 if `case` asks for no count."""
    if case.question is not Question.COUNT:
        return 0
    largest_count = max((first.count or 0 for first, *_ in runs.values()), default=0)
    return largest_count if case.expected_count is None else case.expected_count


def _exceeds_enumeration_limit(case: Case, runs: RunsBySolver) -> bool:
    return _estimate_count(case, runs) > MAX_ENUMERATED_COUNT


def _estimate_enumeration_seconds(case: Case, runs: RunsBySolver) -> float:
    return _estimate_count(case, runs) * case.instance.counted / MAX_ENUMERATED_VALUES_PER_SECOND


def _is_confirmed(case: Case, runs: RunsBySolver) -> bool:
    """Return whether two families have an answer, or a valid solution has settled existence."""
    return count_families(_get_answering_families(case, runs)) > 1 or any(
        first.answer is Existence.SATISFIABLE and first.solution is not None for first, *_ in runs.values()
    )


def _get_answering_families(case: Case, runs: RunsBySolver) -> set[str]:
    return {
        handle.resolve_family(case.solver_instance)
        for handle, (first, *_) in runs.items()
        if first.answer is not None
    }


def _mark_limits_as_skipped(runs_by_solver: RunsBySolver) -> RunsBySolver:
    return {
        handle: [replace(run, status=Status.SKIPPED) if run.status in LIMIT_STATUSES else run for run in runs]
        for handle, runs in runs_by_solver.items()
    }
