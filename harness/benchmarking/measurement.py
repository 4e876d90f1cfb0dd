"""Time one case: one run at a time, with the solvers interleaved, until each estimate is stable."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from ..cases.case import Case
from ..events import Listener, Note, Progress
from ..pool.solver_handle import RunsBySolver, SolverHandle
from ..results import Run, group_by_seed
from .statistics import estimate_median

# (rounds, seconds): continue until that many rounds, unless the solver has used that much time on the case.
MIN_ROUNDS = ((3, 20.0), (6, 1.5))
MAX_ROUNDS_UNTIL_STABLE = (50, 0.25)
STABLE_SPREAD = 0.02
COLD_START_ROUNDS = 3
# A solver is suspected of memoising if its first run exceeds this multiple of the later ones, plus this time.
MEMOISATION_FACTOR, MEMOISATION_SECONDS = 4, 1e-4
MAX_JITTER_SECONDS = 0.05
MAX_WARM_UP_RUN_SECONDS = 0.25


class SampleStore(Protocol):
    def load_samples(self, solver: str, label: str, is_cold_start: bool) -> list[Run]: ...

    def add_sample(self, solver: str, case: Case, is_cold_start: bool, run: Run) -> None: ...

    def add_code_hashes(self, solver: str, code_hashes: Mapping[str, str]) -> None: ...


class Timer:
    def __init__(
        self,
        store: SampleStore,
        rounds: int | None,
        memoising: Iterable[str],
        on_event: Listener,
        seeds: int | None = None,
    ) -> None:
        """Time `rounds` rounds, or an adaptive number, for each of `seeds` seeds.

        The solvers in `memoising` get a new worker for each run.
        """
        self._seed_count = seeds
        self.store, self.rounds, self.memoising, self._on_event = store, rounds, set(memoising), on_event
        self._last_hashed_case: dict[str, str] = {}
        self._warm_handles: set[SolverHandle] = set()
        self._false_alarm_counts, self._ignored_alarm_counts = Counter[str](), Counter[str]()

    def measure_case(
        self, case: Case, handles: Sequence[SolverHandle], done: int = 0, total: int | None = None
    ) -> RunsBySolver:
        """Return each solver's runs on `case`, starting from the stored ones. `done` and `total` are for progress."""
        runs: dict[tuple[SolverHandle, int | None], list[Run]] = {}
        for handle in handles:
            stored_runs = group_by_seed(
                self.store.load_samples(handle.name, case.label, is_cold_start=handle.name in self.memoising)
            )
            for seed in handle.list_seeds(case, self._seed_count):
                runs[handle, seed] = stored_runs.get(seed, [])
        round_index = 0
        while pending := [
            (handle, seed)
            for (handle, seed), rounds in runs.items()
            if self._needs_another_run(handle, case, rounds)
        ]:
            pending.sort(key=lambda item: item[1] or 0)  # interleave the solvers
            offset = round_index % len(pending)  # so that no solver always runs after the same one
            for handle, seed in pending[offset:] + pending[:offset]:
                name = handle.name if seed is None else f"{handle.name}, seed {seed}"
                self._on_event(
                    Progress(f"{case.label}: {name}, round {len(runs[handle, seed]) + 1}", done, total)
                )
                runs[handle, seed] += self._take_samples(
                    handle, case, seed, is_cold_start=handle.name in self.memoising
                )
            round_index += 1
        runs_by_solver: RunsBySolver = {handle: [] for handle in handles}
        for (handle, _), rounds in runs.items():
            runs_by_solver[handle] += rounds
            handle.record_limit(case, rounds[-1])
        return runs_by_solver

    def detect_memoisation(self, case: Case, runs_by_solver: RunsBySolver) -> bool:
        """Add the solvers that cache answers between rounds to `memoising`, and return whether there were any."""
        detected = [
            handle.name for handle, runs in runs_by_solver.items() if self._is_memoising(handle, case, runs)
        ]
        for name in detected:
            self._on_event(Note(f"{name} remembers its answers: retiming it in fresh workers"))
        self.memoising.update(detected)
        return bool(detected)

    def _is_memoising(self, handle: SolverHandle, case: Case, runs: Sequence[Run]) -> bool:
        name, (first_run, *later_runs) = handle.name, group_by_seed(runs)[runs[0].seed]
        if name in self.memoising or handle.info.program or not later_runs or later_runs[-1].answer is None:
            return False
        threshold = (
            MEMOISATION_FACTOR * estimate_median([run.seconds for run in later_runs]).median
            + MEMOISATION_SECONDS
        )
        if first_run.seconds <= threshold:
            self._ignored_alarm_counts[name] = 0
            return False
        # In a large suite, jitter is certain and new workers are costly. Memoisation shows on consecutive cases.
        may_be_jitter = not case.in_series and first_run.seconds < threshold + MAX_JITTER_SECONDS
        if may_be_jitter and self._ignored_alarm_counts[name] < self._false_alarm_counts[name]:
            self._ignored_alarm_counts[name] += 1
            return False
        # A slow first run may also be a late import, a compilation or jitter. New workers tell them apart.
        if all(
            self._take_samples(handle, case, first_run.seed, is_cold_start=True)[-1].seconds > threshold
            for _ in range(2)
        ):
            return True
        self._false_alarm_counts[name] += 1
        self._ignored_alarm_counts[name] = 0
        return False

    def _needs_another_run(self, handle: SolverHandle, case: Case, runs: Sequence[Run]) -> bool:
        if not runs:
            return True
        if runs[-1].answer is None or len({*(run.answer for run in runs), case.expected_answer} - {None}) > 1:
            return False
        if self.rounds is not None:
            return len(runs) < self.rounds
        if handle.name in self.memoising:
            return len(runs) < COLD_START_ROUNDS
        times = [run.seconds for run in runs]
        if any(len(runs) < rounds and sum(times) < seconds for rounds, seconds in MIN_ROUNDS):
            return True
        max_rounds, max_seconds = MAX_ROUNDS_UNTIL_STABLE
        return (
            len(runs) < max_rounds
            and sum(times) < max_seconds
            and estimate_median(times).spread > STABLE_SPREAD
        )

    def _take_samples(
        self, handle: SolverHandle, case: Case, seed: int | None, is_cold_start: bool
    ) -> list[Run]:
        if is_cold_start and not handle.should_skip(case, seed):
            _restart_worker(handle, case)
        runs = self._run_warm(handle, case, seed)
        if runs[-1].answer is not None and self._last_hashed_case.get(handle.name) != case.label:
            self.store.add_code_hashes(handle.name, handle.hash_loaded_code())
            self._last_hashed_case[handle.name] = case.label
        for run in runs:
            self.store.add_sample(handle.name, case, is_cold_start, run)
        return runs

    def _run_warm(self, handle: SolverHandle, case: Case, seed: int | None) -> list[Run]:
        """Run `case`. A built-in's `warm_up` calls no kernel, so its first short run in a worker is repeated.

        The first run is dropped only if the two agree.
        """
        first_run = handle.run_case(case, seed)
        runs = [first_run]
        is_cold = handle not in self._warm_handles and handle.name not in self.memoising
        is_short = first_run.answer is not None and first_run.seconds < MAX_WARM_UP_RUN_SECONDS
        if is_cold and is_short and handle.spec.built_in is not None:
            second_run = handle.run_case(case, seed)
            is_same = second_run.answer == first_run.answer and first_run.counterexample is None
            runs = [second_run] if is_same else [first_run, second_run]
        if runs[-1].answer is None:
            self._warm_handles.discard(handle)  # the failure may have ended its process
        else:
            self._warm_handles.add(handle)
        return runs


def _restart_worker(handle: SolverHandle, case: Case) -> None:
    """Restart the worker, and trigger the solver's one-time initialisation with another instance than `case`."""
    handle.worker.restart()
    if case.is_unrestricted and case.n > 1:
        handle.count_instance(case.problem.instance(min(case.n - 1, 4)))
    elif case.instance.assignments > 1:
        first_values = {variable: domain[:1] for variable, domain in enumerate(case.instance.domains)}
        handle.count_instance(case.instance.restrict_domains(first_values))
