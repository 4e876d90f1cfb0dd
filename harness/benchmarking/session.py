"""Run a benchmark's cases in order on this machine: measure, verify and store each."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ...problems import InputError
from ..cases.case import Case
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Question
from ..results import FAILURE_STATUSES, LIMIT_STATUSES, Result, Status, group_by_case
from ..verification.error_patterns import add_error_patterns
from ..verification.verifier import Verifier
from .benchmark import Benchmark
from .measurement import Timer
from .store import Store

MAX_UNSUPPORTED_SIZES = 12  # a solver may decline the smallest sizes of a sweep, and support larger ones


class Session:
    def __init__(self, pool: SolverPool, store: Store, rounds: int | None, labels: Iterable[str]) -> None:
        """Open a session on the cases with `labels`, as the user typed them."""
        self._pool, self._store, self._verifier = pool, store, Verifier(pool, compares_solutions=False)
        self._original_labels = [*pool.names, *labels]
        self._stored = self.load_benchmark()
        self._stored_results = group_by_case(self._stored.results)
        self._timer = Timer(store, rounds, self._stored.memoising_solvers, pool.on_event, pool.settings.seeds)
        self._cases: dict[str, Case] = {}
        self._results: dict[str, list[Result]] = {}
        self._save_solvers()

    def load_benchmark(self) -> Benchmark:
        return self._store.load_benchmark(self._original_labels)

    def run_cases(self, cases: Sequence[Case]) -> None:
        for case in cases:
            self._run_case(case, self._pool.names, len(cases))
        self._finish_benchmark()

    def run_size_sweep(self, cases: Iterable[Case], budget_seconds: float) -> None:
        """Run ever larger `cases`. Each solver continues until it has no confirmed answer."""
        active_names = set(self._pool.names)
        for case in cases:
            self._run_case(case, active_names, None)
            confirmed_names = {
                result.solver for result in self._results[case.label] if result.status is Status.OK
            }
            active_names &= confirmed_names | self._find_solvers_without_support()
            if (
                not active_names
                or sum(sum(result.samples) for result in self._list_results()) > budget_seconds
            ):
                break
        self._finish_benchmark()

    def _run_case(self, case: Case, names: Collection[str], case_count: int | None) -> None:
        """Restore or measure `case`. In a size sweep, `case_count` is None."""
        self._cases[case.label] = case
        if case.label in self._stored_results:
            return self._restore_case(case)
        handles = self._select_handles(case, names)
        runs = self._timer.measure_case(case, handles, len(self._results), case_count)
        if self._timer.detect_memoisation(case, runs):
            self._save_solvers()
            for label in list(self._results):
                self._remeasure_case(self._cases[label])
            runs = self._timer.measure_case(case, handles, len(self._results), case_count)
        results = self._verifier.verify_case(case, runs)
        self._save_case(
            case,
            list(map(_skip_if_unconfirmed, results)) if case_count is None and self._results else results,
        )

    def _restore_case(self, case: Case) -> None:
        if self._stored.instances[case.label] != case.digest:
            raise InputError(
                f"{self._store.directory} was made with another model at {case.label}: choose another path"
            )
        results = self._results[case.label] = self._stored_results[case.label]
        for result in results:
            if result.status in LIMIT_STATUSES and not result.incumbents:
                for handle in self._select_handles(case, [result.solver]):
                    handle.skip_larger_sizes(case, result.seed)
        if self._timer.memoising:  # the benchmark may have been killed while it was measuring again
            self._remeasure_case(case)

    def _remeasure_case(self, case: Case) -> None:
        handles = self._select_handles(case, [result.solver for result in self._results[case.label]])
        self._save_case(case, self._verifier.verify_case(case, self._timer.measure_case(case, handles)))

    def _finish_benchmark(self) -> None:
        results = self._list_results()
        if any(result.status in FAILURE_STATUSES for result in results):
            for label, updated in group_by_case(
                add_error_patterns(self._pool, results, list(self._cases.values()))
            ).items():
                if updated != self._results[label]:
                    self._save_case(self._cases[label], updated)
        self._store.mark_complete()

    def _find_solvers_without_support(self) -> set[str]:
        if len(self._results) >= MAX_UNSUPPORTED_SIZES:
            return set()
        return set(self._pool.names) - {
            result.solver for result in self._list_results() if result.status is not Status.UNSUPPORTED
        }

    def _select_handles(self, case: Case, names: Collection[str]) -> list[SolverHandle]:
        return [handle for handle in self._pool.get_handles(case.instance) if handle.name in names]

    def _list_results(self) -> list[Result]:
        return [result for results in self._results.values() for result in results]

    def _save_case(self, case: Case, results: list[Result]) -> None:
        self._results[case.label] = results
        self._save_solvers(result.solver for result in results)
        self._store.save_case(case.label, case.digest, results)

    def _save_solvers(self, result_names: Iterable[str] = ()) -> None:
        startup_seconds = self._pool.get_startup_seconds()
        self._store.save_solvers(
            (info, startup_seconds.get(info.name), info.name in self._timer.memoising)
            for info in self._pool.describe_solvers(result_names)
        )


def _skip_if_unconfirmed(result: Result) -> Result:
    """End the sweep of a solver that has passed every solver that could confirm it, which is no failure.

    A proof keeps its answer, as it scores.
    """
    if result.status is not Status.UNCONFIRMED or result.question is not Question.COUNT:
        return result
    return replace(
        result.replace_answer(None),
        status=Status.SKIPPED,
        detail="no solver of another family finishes this size",
    )
