"""A worker that runs a built-in solver in the test process, where its engine is imported and its kernels are loaded."""

import math
import threading
from dataclasses import replace

from crosscount.harness.isolation.errors import RunError, convert_exception
from crosscount.harness.limits import get_default_memory
from crosscount.harness.results import Run, Status
from crosscount.harness.workers.solver_service import LOCAL, SolverService
from crosscount.harness.workers.worker import EventCollector
from crosscount.problems import InputError
from crosscount.solvers.runtime.clock import clock
from crosscount.solvers.runtime.context import Cancelled, Deadline, SolverContext, use_context
from crosscount.solvers.specs.variants import ObjectSpec

# Their workers take about a second to start. They check for cancellation, so a timeout can be enforced in process.
SOLVER_NAMES = ("backtracking", "sweep", "halves", "cpsat", "python-constraint")
MIN_UNENFORCED_TIMEOUT = 10


def is_supported(spec, limits, settings, includes_objects):
    """Return whether the run needs nothing that only a process gives: a memory limit, child workers or a cluster."""
    if settings.jobs > 1 or settings.client is not None or limits.memory < get_default_memory() // 2:
        return False
    # CP-SAT checks for cancellation only at a solution, and an object never. A short timeout must be enforced.
    has_long_timeout = limits.seconds >= MIN_UNENFORCED_TIMEOUT
    if spec.built_in is None:
        return includes_objects and has_long_timeout and isinstance(spec, ObjectSpec)
    return spec.name in SOLVER_NAMES and (spec.name != "cpsat" or has_long_timeout)


class SharedProcessWorker:
    location, startup_seconds = LOCAL, 0.0

    def __init__(self, spec, limits, on_event):
        self._spec, self._limits, self._events = spec, limits, EventCollector(on_event)
        self._service, self._cancelled, self._deadline = None, threading.Event(), Deadline(math.inf)

    def launch(self):
        pass

    def load_info(self):
        if self._service is None:
            service = SolverService()
            try:
                self._info = service.load_solver(self._spec)
            except InputError as error:
                raise InputError(f"{self._spec.label}: {error}") from None
            except Exception as error:
                raise convert_exception(error, is_loading=True) from None
            self._service = service
        return self._info

    def call_service(self, method, *arguments, timeout=None):
        self.load_info()
        seconds = min(timeout or math.inf, self._limits.seconds)
        self._deadline = Deadline(seconds)
        self._events.begin_request()
        start = clock()
        try:
            with use_context(SolverContext(self._events, cancellation=self)):
                value = method(self._service, *arguments)
        except Cancelled:
            error = RunError(Status.TIMEOUT, f"the solver took more than {seconds:g} s")
        except Exception as exception:
            error = convert_exception(exception, is_loading=False)
        else:
            return replace(value, **self._events.get_run_fields(seconds)) if isinstance(value, Run) else value
        vars(error).update(self._events.get_run_fields(seconds), seconds=min(clock() - start, seconds))
        raise error

    def is_set(self):
        return self._cancelled.is_set() or self._deadline.is_set()

    def restart(self):
        self._service = None

    def cancel(self):
        self._cancelled.set()

    close = cancel
