"""The members of the time-sliced portfolio: solvers on threads, and external engines in a worker process.

A competitor that does not support the model, fails or exceeds a limit is dropped.
"""

import math
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress

from ...problems import Instance
from ...solvers.registry import get_built_in
from ...solvers.runtime.context import ResourceBudget
from ...solvers.specs import SolverSpec, parse_solver_spec
from ..events import Listener, Note, Progress
from ..isolation.errors import RunError
from ..limits import Limits
from ..workers.solver_service import SolverService
from ..workers.subproblem_counter import SubproblemCounter, create_thread_counter, load_in_process
lazy from ..workers.process_worker import ProcessWorker

DEFAULT_REMAINING_FACTOR = 3  # with no estimate, the remaining time is this multiple of the time used
# A competitor that wins has an estimate early. Without one, its time beyond this counts 1 + EXCESS_PENALTY times.
COMPETITOR_PREPARATION_SECONDS, EXCESS_PENALTY = 0.3, 3
# A member that has used this multiple of its lowest estimate still needs at least this multiple of its used time.
OVERDUE_FACTOR = 2
MAX_OVERDUE_PROGRESS = 0.8  # beyond this fraction of its steps, a low estimate is credible again
MIN_SECONDS_BEFORE_DROP, INTRACTABLE_SECONDS, INTRACTABLE_RATIO = 1.0, 3600.0, 1000
NEARLY_DONE_SECONDS = 0.6
ESTIMATE_TOLERANCE = 0.3  # seconds beyond an estimate, after which it is discarded
ENGINE_TIMEOUT = 60.0  # of each engine but the last
MAX_ENUMERATED_VALUES = 20_000_000


class PortfolioMember:
    """A solver on threads. It pauses in `yield_or_cancel` while its time slice is cleared."""

    def __init__(
        self, on_event: Listener, is_primary: bool, trial_weight: float = 0, core_fraction: float = 1
    ) -> None:
        """Create a member. The primary keeps the checkpoint, runs before the portfolio starts, and is never dropped.

        One with a `trial_weight`, which `JoinCondition` defines, is late. A time slice costs it `core_fraction` of
        its length.
        """
        self.used_seconds, self.trial_weight, self.core_fraction = 0.0, trial_weight, core_fraction
        self.is_late = trial_weight > 0
        self._cancellation, self._time_slice, self._lock = (
            threading.Event(),
            threading.Event(),
            threading.Lock(),
        )
        self._on_event, self._is_primary, self._shows_progress = on_event, is_primary, is_primary
        self._first_progress: tuple[float, int] | None = None
        self._last_estimate: float | None = None
        self._used_at_last_progress = 0.0
        self._lowest_total_estimate, self._progress_fraction = math.inf, 0.0
        self._set_running(is_primary)

    @property
    def is_cancelled(self) -> bool:
        return self._cancellation.is_set()

    @property
    def estimate(self) -> float | None:
        """The remaining seconds by its own progress. None if it has reported none, or has stalled."""
        if self._last_estimate is None:
            return None
        if self.used_seconds > self._used_at_last_progress + self._last_estimate + ESTIMATE_TOLERANCE:
            return None
        return max(self._last_estimate, OVERDUE_FACTOR * self.used_seconds if self._is_overdue else 0)

    @property
    def remaining_seconds(self) -> float:
        if (estimate := self.estimate) is not None:
            return estimate
        excess_seconds = 0 if self._is_primary else max(self.used_seconds - COMPETITOR_PREPARATION_SECONDS, 0)
        return DEFAULT_REMAINING_FACTOR * (self.used_seconds + EXCESS_PENALTY * excess_seconds)

    @property
    def has_reliable_estimate(self) -> bool:
        return self.estimate is not None and not self._is_overdue

    @property
    def is_nearly_done(self) -> bool:
        return self.has_reliable_estimate and self.remaining_seconds < NEARLY_DONE_SECONDS

    @property
    def _is_overdue(self) -> bool:
        max_seconds = OVERDUE_FACTOR * self._lowest_total_estimate + ESTIMATE_TOLERANCE
        return self.used_seconds > max_seconds and self._progress_fraction <= MAX_OVERDUE_PROGRESS

    def create_counter(self, spec: SolverSpec, get_budget: Callable[[], ResourceBudget]) -> SubproblemCounter:
        return create_thread_counter(
            spec, *load_in_process(spec, get_budget, self.handle_event, self._cancellation, self._time_slice)
        )

    def handle_event(self, event: Note | Progress) -> None:
        if isinstance(event, Progress):
            self._update_estimate(event)
        if isinstance(event, Note) or self._shows_progress:
            self._on_event(event)

    def apply_schedule(self, best: PortfolioMember, running: Collection[PortfolioMember]) -> None:
        """Resume or pause. A competitor far behind `best` is dropped, so that it does not fill the memory."""
        self._shows_progress = self is best
        self._set_running(self in running)
        is_intractable = self.remaining_seconds > max(
            INTRACTABLE_SECONDS, INTRACTABLE_RATIO * best.remaining_seconds
        )
        if is_intractable and self.used_seconds > MIN_SECONDS_BEFORE_DROP and not self._is_primary:
            self.cancel()

    def cancel(self) -> None:
        self._cancellation.set()
        self._set_running(True)

    def _set_running(self, is_running: bool) -> None:
        with self._lock:
            if is_running or self.is_cancelled:
                self._time_slice.set()
            else:
                self._time_slice.clear()

    def _update_estimate(self, progress: Progress) -> None:
        first_used, first_done = self._first_progress = self._first_progress or (
            self.used_seconds,
            progress.done,
        )
        self._used_at_last_progress = self.used_seconds
        self._progress_fraction = progress.done / progress.total if progress.total else 0
        if not self._is_primary:
            self._last_estimate = progress.seconds_left
        elif (
            progress.total and progress.done > first_done
        ):  # its own estimate includes the others' time slices
            seconds_per_part = (self.used_seconds - first_used) / (progress.done - first_done)
            self._last_estimate = seconds_per_part * (progress.total - progress.done)
        if self._last_estimate is not None:
            self._lowest_total_estimate = min(
                self._lowest_total_estimate, self.used_seconds + self._last_estimate
            )


class EngineRunner:
    """Runs the engines `names` one after another in a worker process, until one calls `on_count(name, count)`."""

    def __init__(
        self,
        instance: Instance,
        names: Sequence[str],
        memory_limit: float,
        on_count: Callable[[str, int], None],
    ) -> None:
        self._instance, self._pending, self._memory_limit, self._on_count = (
            instance,
            list(names),
            memory_limit,
            on_count,
        )
        self._thread: threading.Thread | None = None
        self._worker: ProcessWorker | None = None
        self._is_stopped = self._is_current_dropped = False

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start_engines(self) -> None:
        """Start unless an engine is running. After `stop_engines`, the interrupted engine starts again."""
        if self._thread is None or (self._is_stopped and not self._thread.is_alive()):
            if self._is_current_dropped:
                del self._pending[:1]
            self._is_stopped = self._is_current_dropped = False
            self._thread = threading.Thread(target=self._run_engines, daemon=True)
            self._thread.start()

    def stop_engines(self) -> None:
        self._is_stopped = True
        if self._worker is not None:
            self._worker.cancel()

    def set_suspended(self, is_suspended: bool) -> None:
        if self._worker is not None:
            self._worker.set_suspended(is_suspended)

    def drop_current_engine(self) -> None:
        """Stop the running engine, so that `start_engines` continues with the next."""
        if not self._is_stopped:
            self.stop_engines()
            self._is_current_dropped = True

    def close(self) -> None:
        self.stop_engines()
        if self._thread is not None:
            self._thread.join()

    def _run_engines(self) -> None:
        while self._pending and not self._is_stopped:
            name = self._pending[0]
            limits = Limits(math.inf if name == self._pending[-1] else ENGINE_TIMEOUT, self._memory_limit)
            with closing(ProcessWorker(parse_solver_spec(name), limits)) as self._worker, suppress(RunError):
                if self._is_stopped:
                    return
                if (count := self._count_solutions(name, self._worker)) is not None:
                    return self._on_count(name, count)
            if not self._is_stopped:
                del self._pending[0]

    def _count_solutions(self, name: str, worker: ProcessWorker) -> int | None:
        instance = self._instance
        if not get_built_in(name).enumerates:
            return worker.call_service(SolverService.count, instance).count
        # CP-SAT's presolve can repeat solutions, which its own count would not show.
        limit = MAX_ENUMERATED_VALUES // max(len(instance.domains), 20)
        solutions = worker.call_service(SolverService.enumerate_solutions, instance, limit)
        return (
            len({solution[: instance.counted] for solution in solutions}) if len(solutions) < limit else None
        )
