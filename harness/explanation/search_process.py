"""Run the search for a conflict in a supervised process, one solver call for each request."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from ...problems import Solution
from ...solvers.runtime.clock import clock
from ..events import Listener, forward_log_messages
from ..isolation.errors import RunError
from ..isolation.supervised_process import SupervisedProcess, get_search_path
from ..limits import Limits
from ..results import Status
from .conflict_search import Conflict
from .relaxable_model import RelaxableModel
from .search_service import SearchService


class SearchProcess:
    def __init__(self, on_event: Listener) -> None:
        """Start the process without waiting for it, so that its imports overlap the reading of the model."""
        self._resources = ExitStack()
        directory = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="crosscount-"))
        self._process = SupervisedProcess(SearchService, directory, 1, forward_log_messages(on_event))
        self._resources.callback(self._process.close)

    def iterate_answers(self, model: RelaxableModel, limits: Limits) -> Iterator[Conflict | Solution]:
        """Yield a solution of `model`, or shrinking conflicts up to a minimal one. Raise RunError at `limits`."""
        process = self._process
        process.send_request(SearchService.set_search_path, get_search_path())(limits.to_startup_limits())
        deadline = clock() + limits.seconds
        reply = process.send_request(SearchService.start_search, model)
        while True:
            answer = reply(replace(limits, seconds=deadline - clock()))
            yield answer
            if not isinstance(answer, Conflict) or not answer.undecided:
                return
            if clock() >= deadline:  # a reply that is ready in time for one poll is accepted
                raise RunError(Status.TIMEOUT)
            reply = process.send_request(SearchService.run_step)

    def close(self) -> None:
        self._resources.close()
