"""The test of `reduce`: run candidates on all cores, and accept one in which the same fault remains."""

import hashlib
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ...problems import InputError
from ..budgets import (
    CANDIDATE_REFERENCE_TIMEOUT,
    FLAKINESS_MEASUREMENT,
    FLAKINESS_PROBE,
    MIN_CANDIDATE_TIMEOUT,
)
from ..execution.executor import Executor
from ..questions import Question
from .crash_signature import compute_crash_signature
from .engine import Candidate, EngineOutput, RunRequest
from .faults import Fault, FaultDetector, Symptom, get_stated_count, has_repetition, reapply_witness
from .job import ReductionJob
from .model import Assignment, ReducibleModel
from .model_oracle import ModelOracle, ReferencePolicy
from .passes import BudgetExhausted, Guidance
from .runner import Observation, Runner
from .subset_search import minimize_subset

TIMEOUT_FACTOR = 3  # times the duration of the last run that showed the fault
MIN_SOLUTION_LIMIT = 100
MAX_PROBE_RUN_COUNT, MAX_MEASUREMENT_RUN_COUNT = 10, 40
MISS_PROBABILITY = 0.02  # that all the attempts on a candidate miss an intermittent fault
MAX_ATTEMPT_COUNT = 50
MAX_SEARCHED_VARIABLE_COUNT = 12  # a larger model gets no reference solver until the witness stops helping
OMISSION_SYMPTOMS = (Symptom.UNSATISFIABLE, Symptom.SUBOPTIMAL, Symptom.MISSING)


class _TestResult(NamedTuple):
    observation: Observation | None
    is_conclusive: bool = True
    """False after a timeout, which may be due to the machine's load."""


class FaultTest:
    def __init__(
        self,
        executor: Executor[ReductionJob],
        runner: Runner,
        policy: ReferencePolicy,
        first: Observation,
        deadline: float,
        on_progress: Callable[[Observation], None],
    ) -> None:
        """Start from `first`. Call `on_progress` with the best observation after each test, until `deadline`."""
        self._executor, self._runner, self._policy = executor, runner, policy
        self._deadline, self._on_progress = deadline, on_progress
        self.best = self._first = first
        self.attempt_count = 1
        """How often a candidate is run before it is rejected. More than 1 if the fault is intermittent."""
        self._searches_witnesses = False
        self._rejected_digests: set[bytes] = set()
        self.variable_names = {
            word for name in self.model.list_domains() for word in re.findall(r"\w+", name)
        }
        """The words that a crash's message may take from the model."""

    @property
    def model(self) -> ReducibleModel:
        return self.best.candidate.model

    @property
    def slot_count(self) -> int:
        return self._executor.get_slot_count()

    @property
    def guidance(self) -> Guidance:
        fault = self.best.fault
        has_incumbent = fault.symptom is Symptom.SUBOPTIMAL and fault.output.solutions
        incumbent = fault.output.solutions[-1] if has_incumbent else {}
        return Guidance(fault.witness, incumbent, fault.focus, fault.symptom is not Symptom.UNSATISFIABLE)

    def accept_first(
        self, models: Sequence[ReducibleModel], retained_witness: Assignment | None
    ) -> int | None:
        candidates = [Candidate(model, self.best.candidate.engine) for model in models]
        return self._accept_candidate(candidates, retained_witness is self.best.fault.witness)

    def remove_options(self) -> None:
        """Remove the engine's options that do not affect its answer."""
        model, engine = self.model, self.best.candidate.engine

        def test_subsets(subsets: Sequence[Sequence[int]]) -> int | None:
            candidates = [Candidate(model, engine.keep_options(subset)) for subset in subsets]
            return self._accept_candidate(candidates, has_witness=True)

        minimize_subset([()] * len(engine.options), test_subsets, self.slot_count, expects_none=True)

    def try_enable_witness_search(self) -> bool:
        """Ask a reference solver whenever the witness does not refute an answer. Return whether that can help."""
        if self._can_search_witness(self.model) or self.best.fault.symptom not in (
            Symptom.SUBOPTIMAL,
            Symptom.MISSING,
        ):
            return False
        self._searches_witnesses = True
        self._rejected_digests.clear()
        return True

    def try_detect_flakiness(self) -> bool:
        """Repeat the best candidate, and return whether a run missed the fault for the first time."""
        if self.attempt_count > 1 or all(self._repeat_best(MAX_PROBE_RUN_COUNT, FLAKINESS_PROBE)):
            return False
        self.measure_flakiness()
        return True

    def measure_flakiness(self) -> None:
        """Set `attempt_count` from the frequency of a fault that is known to be intermittent."""
        results = [True, False, *self._repeat_best(MAX_MEASUREMENT_RUN_COUNT, FLAKINESS_MEASUREMENT)]
        attempt_count = math.log(MISS_PROBABILITY) / math.log(results.count(False) / len(results))
        self.attempt_count = min(max(math.ceil(attempt_count), 2), MAX_ATTEMPT_COUNT)
        self._rejected_digests.clear()

    def build_request(self) -> RunRequest:
        """Return a request whose limits are just enough for the fault of the best candidate."""
        first_request, output = self._first.request, self.best.fault.output
        timeout = min(MIN_CANDIDATE_TIMEOUT + TIMEOUT_FACTOR * self.best.seconds, first_request.timeout)
        if first_request.question is not Question.COUNT or not first_request.solution_limit:
            return first_request._replace(timeout=timeout)
        match self.best.fault.symptom:
            case Symptom.UNSATISFIABLE:
                solution_limit = 1
            case Symptom.INVALID | Symptom.DUPLICATE | Symptom.MISSING:
                solution_limit = max(2 * _count_solutions_until_fault(self.best.fault), MIN_SOLUTION_LIMIT)
            case _:
                solution_limit = max(first_request.solution_limit, len(output.solutions))
        return RunRequest(Question.COUNT, timeout, solution_limit)

    def _accept_candidate(self, candidates: Sequence[Candidate], has_witness: bool) -> int | None:
        if time.monotonic() > self._deadline:
            raise BudgetExhausted
        best_digest, request = _compute_digest(self.best.candidate), self.build_request()
        futures = {}
        unchanged_index = None
        for index, candidate in enumerate(candidates):
            if (digest := _compute_digest(candidate)) == best_digest:
                unchanged_index = index
                break
            if digest not in self._rejected_digests:
                arguments = candidate, request, self.best, has_witness, self.attempt_count
                futures[index] = digest, self._executor.submit_task(self._test_candidate, *arguments)
        for index, (digest, future) in futures.items():
            observation, is_conclusive = future.result()
            self.best = observation or self.best
            self._on_progress(self.best)
            if observation is not None:
                for _, other_future in futures.values():
                    other_future.cancel()
                return index
            if is_conclusive:
                self._rejected_digests.add(digest)
        return unchanged_index

    def _repeat_best(self, max_run_count: int, seconds: float) -> Iterator[bool]:
        """Yield whether each further run shows the fault, for `seconds` but at least once in each slot."""
        deadline, best = time.monotonic() + seconds, self.best
        request = self.build_request()._replace(timeout=self._first.request.timeout)
        for _ in range(math.ceil(max_run_count / self.slot_count)):
            arguments = best.candidate, request, best, True, 1
            futures = [
                self._executor.submit_task(self._test_candidate, *arguments) for _ in range(self.slot_count)
            ]
            yield from (future.result().observation is not None for future in futures)
            if time.monotonic() > deadline:
                return

    def _test_candidate(
        self,
        job: ReductionJob,
        candidate: Candidate,
        request: RunRequest,
        parent: Observation,
        has_witness: bool,
        attempt_count: int,
    ) -> _TestResult:
        """Run `candidate`, an edit of `parent`. If it `has_witness`, it is well formed and has the parent's witness."""
        policy = replace(self._policy, timeout=min(self._policy.timeout, CANDIDATE_REFERENCE_TIMEOUT))
        get_oracle = cache(lambda: ModelOracle(job, candidate.model.read_instance(), policy))
        has_same_options, rejected_outputs = candidate.engine is parent.candidate.engine, []
        with suppress(InputError):  # the candidate is malformed
            if not has_witness:
                get_oracle()
            for _ in range(attempt_count):
                output, seconds = self._runner.run_candidate(job, candidate, request)
                if (has_same_options or _has_same_answer(output, parent)) and output not in rejected_outputs:
                    if fault := self._find_same_fault(
                        candidate.model, output, parent.fault, has_witness, get_oracle
                    ):
                        return _TestResult(Observation(candidate, request, fault, seconds))
                    rejected_outputs.append(output)
                if seconds >= request.timeout:
                    return _TestResult(None, is_conclusive=False)
        return _TestResult(None)

    def _find_same_fault(
        self,
        model: ReducibleModel,
        output: EngineOutput,
        fault: Fault,
        has_witness: bool,
        get_oracle: Callable[[], ModelOracle],
    ) -> Fault | None:
        if fault.symptom is Symptom.CRASH:
            return (
                replace(fault, output=output) if output.crash and self._is_same_crash(output.crash) else None
            )
        if fault.symptom is Symptom.DUPLICATE and not has_repetition(output, fault.counted_names):
            return None
        if fault.symptom in OMISSION_SYMPTOMS and has_witness:
            same_fault = reapply_witness(fault, output)
            if same_fault is not None or not self._can_search_witness(model):
                return same_fault
        return FaultDetector(output, get_oracle, fault.witness).detect_fault(fault.symptom)

    def _can_search_witness(self, model: ReducibleModel) -> bool:
        return self._searches_witnesses or len(model.list_domains()) <= MAX_SEARCHED_VARIABLE_COUNT

    def _is_same_crash(self, crash: str) -> bool:
        names = self.variable_names
        return compute_crash_signature(crash, names) == compute_crash_signature(
            self._first.fault.output.crash, names
        )


def _compute_digest(candidate: Candidate) -> bytes:
    digest = hashlib.sha256(repr(list(candidate.engine.options)).encode())
    for content in candidate.model.serialize().values():
        digest.update(content)
    return digest.digest()


def _count_solutions_until_fault(fault: Fault) -> int:
    """Return how many solutions the engine yielded before `fault` was evident."""
    solutions = fault.output.solutions
    return next(
        (index + 1 for index, solution in enumerate(solutions) if solution is fault.witness), len(solutions)
    )


def _has_same_answer(output: EngineOutput, parent: Observation) -> bool:
    """Return whether other options leave the answer of `parent` unchanged. Some change the question."""
    previous = parent.fault.output
    if not previous.is_complete or parent.fault.symptom in (Symptom.INVALID, Symptom.DUPLICATE):
        return True
    if previous.objective is not None:
        return output.objective == previous.objective
    return get_stated_count(output) == get_stated_count(previous)
