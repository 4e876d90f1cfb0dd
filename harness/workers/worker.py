"""The interface of a worker, and the events that it collects during a request."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from ...problems.rationals import Rational
from ...solvers.runtime.context import BoundFound, ConfigurationUsed, LogMessage, SolutionFound, SolverEvent
from ..events import Listener, Note
from ..results import SolverInfo
from .solver_service import SolverService

MAX_INCUMBENTS = 10_000
FIRST_INCUMBENT_COUNT = 1000  # always retained
TIME_INTERVAL_COUNT = 2000  # thinning changes the primal integral by at most the reciprocal of this


class Worker(Protocol):
    """One loaded solver. It is also a `Job` of an executor."""

    startup_seconds: float | None
    location: str
    """Where it runs: "this machine", or the address of a Dask worker."""

    def launch(self) -> None:
        """Start loading the solver, without waiting for it."""

    def load_info(self) -> SolverInfo:
        """Wait until the solver is loaded. Raise InputError for a bad option, and RunError for any other failure."""
        ...

    def call_service[*Arguments, Value](
        self,
        method: Callable[[SolverService, *Arguments], Value],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Value:
        """Call `method` within the worker's limits and `timeout`. Raise RunError if it gives no answer."""
        ...

    def restart(self) -> None:
        """Discard the solver's state. The next request loads it again."""

    def cancel(self) -> None:
        """End the running request, and refuse later ones. Any thread may call this."""

    def close(self) -> None: ...


class EventCollector:
    """Collects a solver's events during one request, and forwards its log messages to `on_event`."""

    def __init__(self, on_event: Listener) -> None:
        self._on_event = on_event
        self.has_compiled = False
        self._incumbents: list[SolutionFound] = []
        self._bound: Rational | None = None
        self._configuration: dict[str, None] = {}

    def __call__(self, event: SolverEvent) -> None:
        match event:
            case SolutionFound():
                self._incumbents.append(event)
                if len(self._incumbents) > MAX_INCUMBENTS:
                    self._thin_incumbents()
            case BoundFound(value):
                self._bound = value
            case ConfigurationUsed(text):
                self._configuration[text] = None
            case LogMessage(text, is_compilation):
                self.has_compiled |= is_compilation
                self._on_event(Note(text))

    def begin_request(self) -> None:
        self._incumbents.clear()
        self._bound = None
        self._configuration.clear()

    def get_run_fields(self, timeout: float) -> dict[str, Any]:
        """Return the attributes that a Run and a RunError take from the events. Omit incumbents after `timeout`."""
        incumbents = [event for event in self._incumbents if event.seconds <= timeout]
        return {
            "incumbents": tuple(event.solution for event in incumbents),
            "incumbent_seconds": tuple(event.seconds for event in incumbents),
            "bound": self._bound,
            "configuration": "; ".join(self._configuration),
        }

    def _thin_incumbents(self) -> None:
        """Retain the first incumbents, and the last one of each time interval."""
        # A power of two, so that each interval is a union of those of an earlier call.
        width = 2.0 ** math.frexp(self._incumbents[-1].seconds / TIME_INTERVAL_COUNT / 2)[1]
        by_interval = {event.seconds // width: event for event in self._incumbents[FIRST_INCUMBENT_COUNT:]}
        self._incumbents[FIRST_INCUMBENT_COUNT:] = by_interval.values()
