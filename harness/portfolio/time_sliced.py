"""The time-sliced portfolio of `count`: competitors run beside the primary solver, and the first count is taken.

The solvers on threads get all the cores in turn. Most time slices go to the member with the least estimated
remaining time, so the portfolio costs little more than its winner. External engines give no estimate. One at a time
runs in a worker process, while the best member has most of its work ahead. It needs only one core for a time slice.
"""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from ...problems import Instance
from ...solvers.registry import get_built_in
from ...solvers.runtime.clock import clock
from ...solvers.runtime.context import Cancelled, ResourceBudget
from ...solvers.selection import (
    COMPILATION_SECONDS,
    UNCOMPILED_MIN_REMAINING_SECONDS,
    JoinCondition,
    is_competitor_affordable,
    needs_compilation,
)
from ...solvers.specs import parse_solver_spec
from ..events import Listener, Note
from ..isolation.errors import RunError
from ..isolation.memory_limit import measure_total_rss
from .members import DEFAULT_REMAINING_FACTOR, EngineRunner, PortfolioMember
from .slice_assignment import SliceAssigner, find_best_member

TIME_SLICE = 0.04  # seconds
# Charged to the primary up front, so that a short sweep does not wait for its kernels to load, or to compile
PRIMARY_INITIAL_SECONDS = 0.12
UNCOMPILED_PRIMARY_INITIAL_SECONDS = UNCOMPILED_MIN_REMAINING_SECONDS / DEFAULT_REMAINING_FACTOR
# Fractions of the best member's total time. They differ because an estimate can rise again.
START_ENGINES_BELOW, STOP_ENGINES_ABOVE = 0.25, 0.35
# Fractions of `--memory`
START_BELOW_MEMORY, DROP_LATE_ABOVE_MEMORY, DROP_THREADS_ABOVE_MEMORY = 0.25, 0.8, 0.92


class TimeSlicedPortfolio:
    def __init__(
        self,
        instance: Instance,
        primary: PortfolioMember,
        competitors: Mapping[str, JoinCondition],
        budget: ResourceBudget,
        memory_limit: int | None,
        on_event: Listener,
    ) -> None:
        """Prepare the built-in solvers in `competitors`, which maps each name to when it joins.

        Each may use half of the memory of `budget`, or a quarter if it runs on threads after a delay.
        """
        self._instance, self._primary, self._on_event = instance, primary, on_event
        self._competitor_budget = budget._replace(memory=budget.memory / 2)
        self._competitors, self._memory_limit = dict[str, PortfolioMember](), memory_limit
        self._pending = {
            name: condition for name, condition in competitors.items() if get_built_in(name).runs_on_threads
        }
        engines = [name for name in competitors if name not in self._pending]
        self._engine_condition = min((competitors[name] for name in engines), default=JoinCondition(math.inf))
        self._engine_member = PortfolioMember(
            on_event,
            is_primary=False,
            trial_weight=self._engine_condition.trial_weight,
            core_fraction=1 / budget.cores,
        )
        self._engines = EngineRunner(instance, engines, self._competitor_budget.memory, self._record_count)
        self._competitor_result: tuple[str, int] | None = None
        self._is_finished = threading.Event()

    def run_portfolio(self, primary_name: str, count_with_primary: Callable[[], int]) -> tuple[str, int]:
        """Return the name and the count of the first solver to finish."""
        is_compiled = not needs_compilation(primary_name)
        self._start_competitors(0, 0)
        self._primary.used_seconds = (
            UNCOMPILED_PRIMARY_INITIAL_SECONDS
            if self._competitors and not is_compiled
            else PRIMARY_INITIAL_SECONDS
        )
        scheduler = threading.Thread(target=self._schedule_time_slices, args=(is_compiled,), daemon=True)
        scheduler.start()
        try:
            with suppress(Cancelled):
                return primary_name, count_with_primary()
            assert self._competitor_result is not None
            return self._competitor_result
        finally:
            self._is_finished.set()
            scheduler.join()
            for member in (self._primary, *self._competitors.values()):
                member.cancel()
            self._engines.close()

    def _start_competitors(self, elapsed: float, remaining_seconds: float) -> None:
        """Start the competitors on threads that are due after `elapsed` seconds, with `remaining_seconds` estimated."""
        for name in [
            name for name, condition in self._pending.items() if condition.is_met(elapsed, remaining_seconds)
        ]:
            trial_weight = self._pending.pop(name).trial_weight
            member = self._competitors[name] = PortfolioMember(
                self._on_event, is_primary=False, trial_weight=trial_weight
            )
            threading.Thread(target=self._run_competitor, args=(name, member), daemon=True).start()

    def _run_competitor(self, name: str, member: PortfolioMember) -> None:
        if not is_competitor_affordable(name, self._instance):
            member.cancel()
            return
        budget = self._competitor_budget
        if member.is_late:
            budget = budget._replace(memory=budget.memory / 2)
        with (
            suppress(Cancelled, RunError, MemoryError),
            closing(member.create_counter(parse_solver_spec(name), lambda: budget)) as counter,
        ):
            self._record_count(name, counter.count_partition(counter.build_partition(self._instance)))

    def _record_count(self, name: str, count: int) -> None:
        self._competitor_result = self._competitor_result or (name, count)
        self._primary.cancel()

    def _schedule_time_slices(self, is_primary_compiled: bool) -> None:
        start = slice_start = clock()
        assigner = SliceAssigner()
        while True:
            members = self._list_active_members()
            best = find_best_member(members)
            running = assigner.select_members(members, best)
            # A compilation ignores the time slices, and can outlast another member's count.
            if clock.is_paused:
                running += [
                    member
                    for member in members
                    if not member.is_late
                    and member.remaining_seconds < COMPILATION_SECONDS
                    and member not in running
                    and (is_primary_compiled or member is not self._primary)
                ]
            for member in members:
                member.apply_schedule(best, running)
            self._engines.set_suspended(self._engine_member not in running)
            memory_fraction = measure_total_rss() / self._memory_limit if self._memory_limit else 0
            self._drop_competitors_near_limit(memory_fraction, best)
            estimates = [estimate for member in members if (estimate := member.estimate) is not None]
            elapsed = slice_start - start
            if memory_fraction < START_BELOW_MEMORY:
                self._start_competitors(elapsed, best.remaining_seconds)
            fraction_done = elapsed / (elapsed + min(estimates, default=math.inf) + TIME_SLICE)
            if fraction_done > STOP_ENGINES_ABOVE:
                self._engines.stop_engines()
            elif (
                self._engine_condition.is_met(elapsed, best.remaining_seconds)
                and fraction_done < START_ENGINES_BELOW
                and memory_fraction < START_BELOW_MEMORY
            ):
                self._engines.start_engines()
            if self._is_finished.wait(TIME_SLICE):
                return
            now = clock()
            for member in running:
                member.used_seconds += (now - slice_start) * member.core_fraction
            slice_start = now

    def _list_active_members(self) -> list[PortfolioMember]:
        members = [self._primary, *self._competitors.values()]
        if self._engines.is_running:
            members.append(self._engine_member)
        return [member for member in members if not member.is_cancelled] or [self._primary]

    def _drop_competitors_near_limit(self, memory_fraction: float, best: PortfolioMember) -> None:
        """Drop competitors, engines first, if the used `memory_fraction` of the limit could end the count."""
        if memory_fraction <= DROP_LATE_ABOVE_MEMORY:
            return
        if self._engines.is_running:
            self._engines.drop_current_engine()
            return
        # If the primary solver has no estimate, a competitor may be the only one that can finish.
        drops_all = (
            memory_fraction > DROP_THREADS_ABOVE_MEMORY
            and best is self._primary
            and best.estimate is not None
        )
        for name, member in self._competitors.items():
            if not member.is_cancelled and (drops_all or (member.is_late and member is not best)):
                member.cancel()
                self._on_event(Note(f"Cancelled {name}: the count uses {memory_fraction:.0%} of --memory"))
