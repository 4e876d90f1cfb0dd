"""Find the first input of the engine that shows a fault, and the kind of that fault."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from ..budgets import FAULT_REPETITION
from ..events import Note, Progress
from ..questions import Question
from .engine import Candidate, EngineOutput, RunRequest
from .faults import FaultDetector, Symptom
from .formats.registry import iterate_candidates
from .job import ReductionJob
from .model import Assignment, attach_variable_names
from .model_oracle import ModelOracle, ReferencePolicy
from .reduction_input import ReductionInput
from .runner import Observation, Runner

SOLUTION_LIMIT = 1000
MAX_REPETITION_COUNT = 30
INITIAL_WINDOW_SIZE = 8


class Diagnosis:
    def __init__(self, reduction_input: ReductionInput, runner: Runner, policy: ReferencePolicy) -> None:
        self._input, self._runner, self._policy = reduction_input, runner, policy
        self._correct_outputs: list[tuple[Candidate, RunRequest, EngineOutput]] = []
        self._last_output = EngineOutput()
        self.repetition_count = 0
        """How often the runs were repeated before the fault showed."""

    def find_fault(self, job: ReductionJob) -> Observation | None:
        """Return the first fault. Raise InputError if the model is malformed, or if the solver cannot take it."""
        first_runs = []
        job.settings.on_event(Progress(f"looking for the fault of {self._input.spec.label}", 0))
        for candidate in iterate_candidates(self._input, job):
            question = self._input.select_question(candidate.model.has_objective)
            request = RunRequest(question, job.settings.limits.seconds, SOLUTION_LIMIT)
            for run in self._iterate_runs(job, candidate, request):
                observation = self._examine_run(job, *run)
                if observation is not None:
                    return observation
                if run[0] is candidate and not self._last_output.is_empty:
                    first_runs.append(run)
        if not first_runs:
            label = self._input.case.label
            job.settings.on_event(
                Note(f"{self._input.spec.label} gives no answer for {label}, or none within --timeout")
            )
        return self._repeat_runs(job, first_runs)

    def _repeat_runs(self, job: ReductionJob, runs: list[tuple[Candidate, RunRequest]]) -> Observation | None:
        """Repeat `runs` for a short time, since a fault may be intermittent."""
        deadline = time.monotonic() + FAULT_REPETITION
        while self.repetition_count < MAX_REPETITION_COUNT:
            self.repetition_count += 1
            for candidate, request in runs:
                if (remaining_seconds := deadline - time.monotonic()) <= 0:
                    return None
                request = request._replace(timeout=min(request.timeout, remaining_seconds))
                if (observation := self._examine_run(job, candidate, request)) is not None:
                    return observation
        return None

    def _iterate_runs(
        self, job: ReductionJob, candidate: Candidate, request: RunRequest
    ) -> Iterator[tuple[Candidate, RunRequest]]:
        """Yield the runs that may show a fault of `candidate`. Each is examined before the next is chosen."""
        yield candidate, request
        if request.question is not Question.COUNT:
            return
        output = self._last_output
        if len(output.solutions) > 1 and not output.is_complete:
            yield from self._iterate_restrictions(job, candidate, request, output.solutions[-1])
        if output.count is None:
            yield candidate, request._replace(solution_limit=0)

    def _iterate_restrictions(
        self, job: ReductionJob, candidate: Candidate, request: RunRequest, solution: Assignment
    ) -> Iterator[tuple[Candidate, RunRequest]]:
        """Fix all but a window of the variables to `solution`, so that the engine can list every solution."""
        solution = {**solution, **self._translate_hint(candidate)}
        named, domains = candidate.model.read_instance(), candidate.model.list_domains()
        counted_names = named.variable_names[: named.instance.counted]
        names = [
            name for name in counted_names if name in solution and solution[name] in (domains.get(name) or ())
        ]
        start, size, deadline = 0, INITIAL_WINDOW_SIZE, time.monotonic() + job.settings.witness_seconds
        while start < len(names) and (remaining_seconds := deadline - time.monotonic()) > 0:
            fixed = {name: (solution[name],) for name in (*names[:start], *names[start + size :])}
            restriction = Candidate(candidate.model.restrict_domains(fixed), candidate.engine)
            yield restriction, request._replace(timeout=min(request.timeout, remaining_seconds))
            if not self._last_output.is_complete and size > 1:
                size //= 2
            elif start + size >= len(names):
                return
            else:
                start, size = start + (size + 1) // 2, size + (size + 1) // 2  # the windows overlap

    def _examine_run(
        self, job: ReductionJob, candidate: Candidate, request: RunRequest
    ) -> Observation | None:
        output, seconds = self._runner.run_candidate(job, candidate, request)
        self._last_output = output
        is_known = any(
            other is candidate
            and (other_request.solution_limit, other_output) == (request.solution_limit, output)
            for other, other_request, other_output in self._correct_outputs
        )
        if is_known:
            return None
        detector = FaultDetector(
            output,
            lambda: ModelOracle(job, candidate.model.read_instance(), self._policy),
            self._translate_hint(candidate),
            partial(self._create_case_oracle, job, candidate),
        )
        for symptom in _list_symptoms(request, output):
            if (fault := detector.detect_fault(symptom)) is not None:
                return Observation(candidate, request, fault, seconds)
        self._correct_outputs.append((candidate, request, output))
        return None

    def _create_case_oracle(self, job: ReductionJob, candidate: Candidate) -> ModelOracle | None:
        """Return the oracle of the user's model, for a `candidate` with constraints that only the engine defines."""
        if candidate.translate_solution is None or (case := self._input.find_case()) is None:
            return None
        named = attach_variable_names(case.solver_instance)
        return ModelOracle(job, named, self._policy, candidate.translate_solution)

    def _translate_hint(self, candidate: Candidate) -> Assignment:
        if (solution := self._input.solution) is None:
            return {}
        if candidate.translate_solution is not None:
            return candidate.translate_solution(solution)
        return dict(
            zip(attach_variable_names(self._input.case.instance).variable_names, solution, strict=False)
        )


def _list_symptoms(request: RunRequest, output: EngineOutput) -> Sequence[Symptom]:
    """Return the symptoms that `output` can have, with the cheapest test first."""
    symptoms = [Symptom.CRASH, Symptom.UNSATISFIABLE, Symptom.INVALID]
    if request.question is not Question.COUNT:
        return [*symptoms, Symptom.SUBOPTIMAL]
    symptoms += [Symptom.DUPLICATE, Symptom.MISSING]
    if output.count is None:
        return symptoms
    return [*symptoms, Symptom.UNDERCOUNT, Symptom.OVERCOUNT]
