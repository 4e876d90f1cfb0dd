"""A trusted solver in this process. Several threads may call it at once, and no limit is enforced."""

import threading
from collections.abc import Callable

from ...solvers.runtime.context import SolverContext, SolverListener, use_context
from ..results import SolverInfo
from .solver_service import LOCAL, SolverService


class InProcessWorker:
    startup_seconds: float | None = None
    location = LOCAL

    def __init__(
        self,
        service: SolverService,
        info: SolverInfo,
        on_event: SolverListener,
        cancellation: threading.Event | None = None,
        time_slice: threading.Event | None = None,
    ) -> None:
        """Wrap `service`, whose solver is loaded. A portfolio passes its member's `cancellation` and `time_slice`."""
        self._service, self._info, self._cancellation = service, info, cancellation or threading.Event()
        self._context = SolverContext(on_event, self._cancellation, time_slice)

    def launch(self) -> None:
        pass

    def load_info(self) -> SolverInfo:
        return self._info

    def call_service[*Arguments, Value](
        self,
        method: Callable[[SolverService, *Arguments], Value],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Value:
        assert timeout is None
        with use_context(self._context):
            return method(self._service, *arguments)

    def restart(self) -> None:
        raise NotImplementedError("a solver in this process cannot be restarted")

    def cancel(self) -> None:
        self._cancellation.set()

    def close(self) -> None:
        self.cancel()
