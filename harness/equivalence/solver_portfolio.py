"""The built-in solvers that answer the queries of `diff`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from enum import Enum, auto
from functools import cache
from typing import Self, cast

from ...problems import Instance, Solution
from ...solvers.selection import DEFAULT_FILE_SOLVERS
from ..budgets import DIFF_INITIAL_TIMEOUT, DIFF_SHORT_RUN_TIMEOUT
from ..cases.case import AnonymousProblem, Case
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import resolve_solvers
from ..portfolio.sequential import run_with_increasing_timeouts
from ..questions import Question
from ..results import CountError, Run, Status
from ..settings import Settings


class InconclusiveError(Exception):
    """A query exceeded the timeout or a solver's capacity."""


class LimitPolicy(Enum):
    """What a portfolio does after a solver has reached a limit."""

    ALL_SOLVERS = auto()
    """The next solver gets the query."""
    ONE_SOLVER = auto()
    """The query is inconclusive."""
    UNTIL_FIRST_TIMEOUT = auto()
    """The query and all later ones are inconclusive."""


class SolverPortfolio:
    """Runs the solvers in sequence, as any of them may be the fastest by far."""

    def __init__(self, settings: Settings) -> None:
        self.timeout, self.is_short = settings.limits.seconds, False
        self._policy, self._is_exhausted = LimitPolicy.ALL_SOLVERS, False
        self._pool = SolverPool(resolve_solvers(DEFAULT_FILE_SOLVERS), settings)
        try:
            self._pool.launch_workers()
        except BaseException:
            self.close()
            raise
        self._wait_for_solvers = cache(self._pool.start_solvers)
        """They load while the caller reads and aligns its models."""
        self._searchers = self._pool.handles[::-1]
        """The one that has timed out most recently comes last. Copies share the list."""

    def restrict_to_short_runs(
        self, extra_seconds: float = 0, policy: LimitPolicy = LimitPolicy.ONE_SOLVER
    ) -> Self:
        """Return a portfolio of the same workers with `policy`, and the short timeout plus `extra_seconds`."""
        if self._policy is LimitPolicy.UNTIL_FIRST_TIMEOUT:
            return self
        portfolio = copy(self)
        portfolio.timeout = min(self.timeout, DIFF_SHORT_RUN_TIMEOUT + extra_seconds)
        portfolio.is_short, portfolio._policy = True, policy
        return portfolio

    def count_solutions(self, instance: Instance) -> int | None:
        """Return the solution count of `instance`, or None if no solver answers within the limits."""
        run = self._find_answer(
            self._iterate_counters(),
            self._list_timeouts(),
            lambda handle, timeout: handle.count_instance(instance, timeout),
        )
        return None if run is None else run.count

    def find_solutions(self, instance: Instance, limit: int) -> list[Solution] | None:
        """Return up to `limit` solutions of `instance`, or None if no solver answers within the limits."""
        solutions = self._find_answer(
            reversed(self._pool.handles),
            self._list_timeouts(),
            lambda handle, timeout: handle.enumerate_solutions(instance, limit, timeout),
        )
        return cast(list[Solution] | None, solutions)  # a built-in yields only integers

    def find_solution(self, instance: Instance) -> Solution | None:
        """Return a validated solution of `instance`, optimal if it has an objective, or None if there is none.

        Raise InconclusiveError if no solver answers within the limits.
        """
        question = Question.EXISTS if instance.objective is None else Question.OPTIMUM
        case = Case("a query", AnonymousProblem(), instance, question=question)

        def solve_case(handle: SolverHandle, timeout: float) -> Run:
            run = handle.solve_case(case, timeout)
            if run.status is Status.TIMEOUT and self._policy is LimitPolicy.ALL_SOLVERS:
                self._searchers.sort(key=lambda searcher: searcher is handle)
            return run

        run = self._find_answer(list(self._searchers), [self.timeout], solve_case)
        if run is None:
            raise InconclusiveError
        if run.counterexample is not None:
            raise CountError(
                "a solver returned an invalid solution to a query of diff: run check on each model"
            )
        return run.solution

    def close(self) -> None:
        self._pool.close()

    def _list_timeouts(self) -> list[float]:
        return (
            [self.timeout]
            if self.is_short
            else sorted({min(DIFF_INITIAL_TIMEOUT, self.timeout), self.timeout})
        )

    def _iterate_counters(self) -> Iterator[SolverHandle]:
        """Yield the solvers to count with. Start `sweep` only after the first solver has failed."""
        first_handle, *remaining_handles = self._pool.handles
        yield first_handle
        if (
            counter := self._pool.references.start_counter(self._pool.names, must_not_enumerate=True)
        ) is not None:
            yield counter
        yield from remaining_handles

    def _find_answer[Value](
        self,
        handles: Iterable[SolverHandle],
        timeouts: Sequence[float],
        request: Callable[[SolverHandle, float], Value],
    ) -> Value | None:
        """Return the first answer of `handles` to `request`, or None. Raise CountError if one crashes."""
        if self._is_exhausted:
            return None
        self._wait_for_solvers()
        for handle, value in run_with_increasing_timeouts(handles, timeouts, request):
            if not isinstance(value, RunError | Run) or (isinstance(value, Run) and value.answer is not None):
                return cast(Value, value)
            if value.status is Status.CRASHED:
                raise CountError(f"{handle.name} failed: {value.detail}")
            if self._policy is not LimitPolicy.ALL_SOLVERS and value.status is not Status.UNSUPPORTED:
                self._is_exhausted = self._policy is LimitPolicy.UNTIL_FIRST_TIMEOUT
                break
        return None
