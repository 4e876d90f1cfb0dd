"""Run candidates, and count the runs."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...problems import InputError
from ..isolation.errors import RunError
from ..questions import Question
from .engine import Candidate, EngineOutput, RunRequest
from .faults import Fault
from .job import ReductionJob
from .model_oracle import ModelOracle, ReferencePolicy


class Observation(NamedTuple):
    """A candidate, with the run in which it showed a fault."""

    candidate: Candidate
    request: RunRequest
    fault: Fault
    seconds: float


class Runner:
    def __init__(self, policy: ReferencePolicy) -> None:
        self._policy = policy
        self.run_count = 0
        self._lock = threading.Lock()

    def run_candidate(
        self, job: ReductionJob, candidate: Candidate, request: RunRequest
    ) -> tuple[EngineOutput, float]:
        """Return the output of one run, and its seconds."""
        self.record_run()
        start = time.perf_counter()
        try:
            output = candidate.engine.solve_model(job, candidate.model, adapt_request(request, candidate))
        except RunError:
            output = EngineOutput()
        seconds = time.perf_counter() - start
        return self.add_objective(job, candidate, output), seconds

    def add_objective(self, job: ReductionJob, candidate: Candidate, output: EngineOutput) -> EngineOutput:
        """Return `output` with the value of the solution that it claims is optimal, if the engine stated none."""
        if (
            output.objective is None
            and output.is_complete
            and output.solutions
            and candidate.model.has_objective
        ):
            with suppress(InputError):  # the fault test rejects a malformed model
                oracle = ModelOracle(job, candidate.model.read_instance(), self._policy)
                return replace(output, objective=oracle.evaluate_objective(output.solutions[-1]))
        return output

    def record_run(self) -> None:
        with self._lock:
            self.run_count += 1


def adapt_request(request: RunRequest, candidate: Candidate) -> RunRequest:
    """Ask for any solution if the model of `candidate` has lost its objective."""
    if request.question is Question.OPTIMUM and not candidate.model.has_objective:
        return request._replace(question=Question.EXISTS)
    return request
