"""Run CP-SAT enumerations. A search that ends before it is complete raises RuntimeError."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ortools.sat.python import cp_model

from ....problems import Solution
from ...engine_support.cpsat_parameters import find_reached_limit
from ...runtime.context import BoundFound, get_context, get_seed, yield_or_cancel
from ...solver import LimitReached
from .integer_model import IntegerModel

SOLUTION_QUEUE_SIZE = 64
MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.002, 0.05


class _CountingCallback(cp_model.CpSolverSolutionCallback):
    def __init__(self, on_solution: Callable[[Any], None] | None) -> None:
        super().__init__()
        self.solution_count, self.on_solution = 0, on_solution

    def on_solution_callback(self) -> None:
        self.solution_count += 1
        if self.on_solution is not None:
            self.on_solution(self)


def count_solutions(model: IntegerModel, parameters: Any) -> int:
    return _solve_model(_create_solver(parameters), model, _CountingCallback(None))


class Enumeration:
    """A resumable enumeration on its own thread. CP-SAT can be paused only in its solution callback."""

    def __init__(
        self, model: IntegerModel, parameters: Any, on_solution: Callable[[Any], None] | None = None
    ) -> None:
        self.is_complete = self._is_closed = False
        self.elapsed_seconds = 0.0
        self._solver, self._on_solution = _create_solver(parameters), on_solution
        self._callback = _CountingCallback(self._handle_solution)
        self._is_pause_requested = False
        self._resume_signal = threading.Semaphore(0)
        # The thread puts None when it pauses or completes, and the exception when it fails.
        self._halt_events: queue.Queue[BaseException | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run_search, args=(model,), daemon=True)
        self._thread.start()

    @property
    def solution_count(self) -> int:
        """The solutions found so far: a lower bound until `is_complete`."""
        return self._callback.solution_count

    def run_time_slice(self, should_pause: Callable[[], bool], should_stop: Callable[[], bool]) -> None:
        """Resume the search until it completes, or until the first solution after `should_pause()` is true.

        If `should_stop()` is true, return at once. The thread then keeps running until `close`.
        """
        start_time = time.process_time() - self.elapsed_seconds
        self._is_pause_requested = False
        self._resume_signal.release()
        while True:
            poll_seconds = min(MIN_POLL_SECONDS + self.elapsed_seconds / 50, MAX_POLL_SECONDS)
            try:
                error = self._halt_events.get(timeout=poll_seconds)
            except queue.Empty:
                self.elapsed_seconds = time.process_time() - start_time
                yield_or_cancel()
                if should_stop():
                    return
                self._is_pause_requested = should_pause()
            else:
                self.elapsed_seconds = time.process_time() - start_time
                if error is not None:
                    raise error
                return

    def close(self) -> None:
        self._is_pause_requested, self._is_closed = False, True
        while self._thread.is_alive():
            self._solver.stop_search()  # repeated, as it has no effect before the search starts
            self._resume_signal.release()
            self._thread.join(MIN_POLL_SECONDS)

    def _run_search(self, model: IntegerModel) -> None:
        self._resume_signal.acquire()
        try:
            _solve_model(self._solver, model, self._callback)
            self.is_complete = not self._is_closed  # the status of a stopped search is unreliable
            self._halt_events.put(None)
        except BaseException as error:
            self._halt_events.put(error)

    def _handle_solution(self, callback: Any) -> None:
        if self._on_solution is not None:
            self._on_solution(callback)
        if self._is_pause_requested:
            self._halt_events.put(None)
            self._resume_signal.acquire()


def stream_solutions(
    model: IntegerModel, parameters: Any, on_poll: Callable[[], None] = yield_or_cancel
) -> Iterator[Solution]:
    """Yield the solutions of `model`, and call `on_poll` while waiting for each.

    CP-SAT passes solutions to a callback, so it runs on a producer thread that fills a bounded queue.
    """
    solver, outputs = _create_solver(parameters), model.get_output_expressions()
    solution_queue: queue.Queue[Solution | BaseException | None] = queue.Queue(SOLUTION_QUEUE_SIZE)

    if (seed := get_seed()) is not None:
        solver.parameters.random_seed = seed
    on_event, has_objective = get_context().on_event, model.model.has_objective()  # a thread has no context
    if has_objective:
        solver.best_bound_callback = lambda bound: on_event(BoundFound(bound))

    def enqueue_solution(callback: Any) -> None:
        if has_objective:
            on_event(BoundFound(callback.best_objective_bound))
        solution_queue.put(tuple(map(callback.value, outputs)))

    def run_search() -> None:
        try:
            _solve_model(solver, model, _CountingCallback(enqueue_solution))
            solution_queue.put(None)
        except BaseException as error:
            solution_queue.put(error)

    threading.Thread(target=run_search, daemon=True).start()
    item: Solution | BaseException | None = ()
    try:
        while isinstance(item := _wait_for_item(solution_queue, on_poll), tuple):
            yield item
    finally:
        while isinstance(item, tuple):  # the consumer stopped early: drain the queue so that the thread ends
            item = _wait_for_item(solution_queue, solver.stop_search)
    if item is not None:
        raise item


def _wait_for_item(items: queue.Queue[Any], on_poll: Callable[[], None]) -> Any:
    while True:
        on_poll()
        with suppress(queue.Empty):
            return items.get(timeout=MAX_POLL_SECONDS)


def _create_solver(parameters: Any) -> Any:
    solver: Any = cp_model.CpSolver()
    solver.parameters.copy_from(parameters)
    return solver


def _solve_model(solver: Any, model: IntegerModel, callback: _CountingCallback) -> int:
    status = solver.solve(model.model, callback)
    if limit := find_reached_limit(solver, solver.status_name(status)):
        raise LimitReached(*limit)
    if status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
        raise RuntimeError(
            f"CP-SAT did not finish: {solver.status_name(status)} {solver.solution_info()}".strip()
        )
    return callback.solution_count
