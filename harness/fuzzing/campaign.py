"""Run fuzz cases with cheap checks, and pass every suspicious answer to the verifier of `check`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...problems import Instance
from ...solvers.families import count_families
from ..cases.case import Case, create_case
from ..execution.local_executor import map_concurrently
from ..pool.solver_handle import RunsBySolver, SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Answer, Existence, Question
from ..results import Result, Run, Status, Witness, WitnessKind
from ..solution_validation.incumbents import derive_answer, select_best_solution
from ..solution_validation.oracle import enumerate_by_brute_force, is_brute_force_feasible, iterate_solutions
from ..verification.evidence import Decision
from ..verification.verifier import Verifier
from .fuzz_case import FUZZ_FAILURES, FuzzAnswers, FuzzCase, run_fuzz_case
from .generators import MAX_ASSIGNMENTS

type FailureFinder = Callable[[Instance], Result | None]


class Campaign(ABC):
    failure_statuses = FUZZ_FAILURES

    def __init__(self, pool: SolverPool) -> None:
        self._pool = pool
        self.active_handles = list(pool.handles)
        """A solver is removed at its first failure."""
        self.case_counts: Counter[str] = Counter()
        self.unanswered_reasons: dict[str, list[str]] = {}
        """By solver, for each case that it supported and then did not answer."""

    def run_batch(self, fuzz_cases: Sequence[FuzzCase]) -> Mapping[SolverHandle, Sequence[FuzzAnswers]]:
        """Run `fuzz_cases` on the active solvers, verify the answers, and return them."""

        def run_until_failure(handle: SolverHandle) -> list[FuzzAnswers]:
            answers = []
            for fuzz_case in fuzz_cases:
                answers.append(run_fuzz_case(handle, fuzz_case))
                if answers[-1].run.status in FUZZ_FAILURES:
                    break
            return answers

        batches = dict(
            zip(self.active_handles, map_concurrently(run_until_failure, self.active_handles), strict=True)
        )
        for index, fuzz_case in enumerate(fuzz_cases):
            answers = {
                handle: batches[handle][index]
                for handle in self.active_handles
                if index < len(batches[handle])
            }
            for handle, answer in answers.items():
                self._record_run(handle, fuzz_case.instance, answer.run)
            self._verify_counts(fuzz_case, answers)
            self._verify_consistency(fuzz_case.instance, answers)
            if fuzz_case.search_case is not None:
                self._verify_searches(fuzz_case.search_case, answers)
        return batches

    def _record_run(self, handle: SolverHandle, instance: Instance, run: Run) -> None:
        if run.count is not None:
            self.case_counts[handle.name] += 1
        elif run.status is Status.UNSUPPORTED and run.detail and handle.supports(instance):
            self.unanswered_reasons.setdefault(handle.name, []).append(run.detail)

    def _verify_counts(self, fuzz_case: FuzzCase, answers: Mapping[SolverHandle, FuzzAnswers]) -> None:
        counts = {
            handle: answer.run.count for handle, answer in answers.items() if answer.run.count is not None
        }
        expected_count = self._compute_expected_count(fuzz_case.instance, counts) if counts else None
        if len({*counts.values(), expected_count} - {None}) <= 1 and all(
            answer.is_consistent for answer in answers.values()
        ):
            return
        for instance in (fuzz_case.instance, *fuzz_case.related_instances):
            runs = {
                handle: [handle.count_instance(instance)]
                for handle in answers
                if handle in self.active_handles
            }
            if not runs:
                return
            if instance is fuzz_case.instance:
                runs = {handle: [answers[handle].run, *repeated] for handle, repeated in runs.items()}
            for handle, result in zip(runs, self._verify_runs(create_case(instance), runs), strict=False):
                if result.status in self.failure_statuses:
                    self._report_failure(
                        handle, instance, result, partial(self._find_failure, handle, Question.COUNT)
                    )

    def _verify_consistency(self, instance: Instance, answers: Mapping[SolverHandle, FuzzAnswers]) -> None:
        for handle, answer in answers.items():
            if handle not in self.active_handles:
                continue
            if failure := self._verify_partition(handle, instance, answer):
                self._report_failure(
                    handle, instance, failure, partial(self._find_partition_failure, handle), ["-j", "2"]
                )
            elif answer.run.status in self.failure_statuses or not answer.is_consistent:
                witness = Witness(
                    WitnessKind.UNSTABLE, "the solver contradicted itself once, and not on a second try"
                )
                decision = (
                    Decision(answer.run.status)
                    if answer.run.answer is None
                    else Decision(Status.WRONG, witness)
                )
                failure = Verifier(self._pool).create_result(
                    create_case(instance), handle, answer.run, decision
                )
                self._report_failure(
                    handle, instance, failure, partial(self._find_failure, handle, Question.COUNT)
                )

    def _verify_searches(self, case: Case, answers: Mapping[SolverHandle, FuzzAnswers]) -> None:
        """Verify only the runs that differ from another or from brute force, or that nothing confirms."""
        runs = {
            handle: answer.search_run for handle, answer in answers.items() if answer.search_run is not None
        }
        runs = {handle: run for handle, run in runs.items() if handle in self.active_handles}
        if not runs:
            return
        expected_answer = _compute_expected_answer(case)
        is_disputed = len({*(run.answer for run in runs.values()), expected_answer} - {None}) > 1
        for handle, run in runs.items():
            is_unconfirmed = (
                expected_answer is None and len(runs) == 1 and run.answer is not Existence.SATISFIABLE
            )
            is_suspicious = (
                is_disputed or is_unconfirmed or run.counterexample is not None or run.status in FUZZ_FAILURES
            )
            if is_suspicious and (failure := self._find_failure(handle, case.question, case.instance, run)):
                self._report_failure(
                    handle, case.instance, failure, partial(self._find_failure, handle, case.question)
                )

    def _compute_expected_count(self, instance: Instance, handles: Collection[SolverHandle]) -> int | None:
        if (expected_count := create_case(instance).expected_count) is not None:
            return expected_count
        if is_brute_force_feasible(instance, MAX_ASSIGNMENTS):
            return len(enumerate_by_brute_force(instance))
        families = {handle.resolve_family(instance) for handle in handles}
        reference = (
            self._pool.references.start_comparator(families.pop()) if count_families(families) == 1 else None
        )
        return reference.count_instance(instance).count if reference else None

    def _verify_runs(self, case: Case, runs: RunsBySolver) -> list[Result]:
        """Verify `runs` beside a reference solver's, which exposes solvers that agree on a wrong answer."""
        reference = self._pool.references.start_comparator(next(iter(runs)).info.family) if runs else None
        if reference is not None and all(handle.name != reference.name for handle in runs):
            runs = {**runs, reference: [reference.solve_case(case)]}
        return Verifier(self._pool).verify_case(case, runs)

    def _find_failure(
        self, handle: SolverHandle, question: Question, instance: Instance, run: Run | None = None
    ) -> Result | None:
        case = replace(create_case(instance), question=question)
        result = self._verify_runs(case, {handle: [run or handle.solve_case(case)]})[0]
        return result if result.status in FUZZ_FAILURES else None

    def _verify_partition(
        self, handle: SolverHandle, instance: Instance, answer: FuzzAnswers
    ) -> Result | None:
        if answer.parts_total is None:
            return None
        return Verifier(self._pool).verify_subproblem_sum(
            create_case(instance), handle, answer.run, answer.parts_total
        )

    def _find_partition_failure(self, handle: SolverHandle, instance: Instance) -> Result | None:
        return self._verify_partition(
            handle, instance, run_fuzz_case(handle, FuzzCase(instance, checks_partition=True))
        )

    @abstractmethod
    def _report_failure(
        self,
        handle: SolverHandle,
        instance: Instance,
        failure: Result,
        find_failure: FailureFinder,
        options: Sequence[str] = (),
    ) -> None:
        """Record `failure`, and remove `handle` from `active_handles`.

        `find_failure` tests another instance for it, and `options` are those with which `check` reproduces it.
        """


def _compute_expected_answer(case: Case) -> Answer | None:
    instance = case.solver_instance
    if case.expected_answer is not None or not is_brute_force_feasible(instance, MAX_ASSIGNMENTS):
        return case.expected_answer
    return derive_answer(instance, select_best_solution(instance, iterate_solutions(instance)))
