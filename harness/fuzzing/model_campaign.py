"""Run one solver on variants of one of the user's models. A run that exceeds a limit is never a failure."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from random import Random

from ...problems import Instance, Solution
from ...problems.provenance import Rewrite
from ..cases.case import Case, create_case
from ..events import Progress
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Existence, Question
from ..results import FAILURE_STATUSES, LIMIT_STATUSES, Result, Run, Status, Witness
from ..workers.solver_service import SolverService
from .alarms import Alarm
from .campaign import Campaign, FailureFinder
from .claims import Claim, KnownSolutions
from .fuzz_case import FuzzCase
from .restrictions import RestrictionSampler
from .variants import Variant, rewrite_variant

RESTRICTIONS_PER_ROUND = 3  # each round starts a worker, for its options
COUNT_ROUND_INTERVAL = 3
MAX_VARIED_OPTIONS = 4
MAX_SOLVER_SEED = 16  # `check --seeds K`, which reproduces an alarm, runs every seed up to K
MAX_CLAIMS = 200
MAX_CONSECUTIVE_LIMITS = 12  # each halves the restrictions, so by then the solver cannot even load the model


class ModelCampaign(Campaign):
    failure_statuses = FAILURE_STATUSES

    def __init__(
        self,
        pool: SolverPool,
        case: Case,
        handle: SolverHandle,
        known_solutions: KnownSolutions,
        seed: int,
        max_variant_count: int,
    ) -> None:
        """Prepare to test `handle` on `case`. The campaigns of all solvers on it share `known_solutions`."""
        super().__init__(pool)
        self.case, self.handle, self._known_solutions = case, handle, known_solutions
        self.variant_count = self.limit_count = self._consecutive_limit_count = 0
        self._max_variant_count = max_variant_count
        self.alarm: Alarm | None = None
        """The first failure, which ends the campaign."""
        self._random = Random(f"{seed}/{case.label}/{handle.name}")
        self._sampler = RestrictionSampler(case.instance, handle.spec.is_native, pool.settings.limits.seconds)
        self._claims: deque[Claim] = deque(maxlen=MAX_CLAIMS)
        self._counted_variants: list[Variant] = []
        self._rewrites: Sequence[Rewrite] = ()

    def run_original(self) -> Run:
        if not self.handle.info.can_enumerate and self.handle.load_error is None:  # it only counts
            return Run(Status.UNSUPPORTED)
        self._pool.on_event(Progress(f"{self.case.label}: {self.handle.name}", 0))
        run = self._run_search(self.handle, Variant(self.case.instance), self.case.question, seed=None)
        self._sampler.record_run(run)
        return run

    def run_variants(self) -> None:
        """Run rounds, each with other options, until a failure or until `max_variant_count` variants have run."""
        self.verify_claims()
        if self.alarm or not self.handle.supports(self.case.instance):
            return
        with suppress(RunError):
            self._rewrites = self.handle.worker.call_service(SolverService.list_rewrites)
        round_index = 0
        while self._is_running():
            is_counting = not self.handle.info.can_enumerate or (
                round_index % COUNT_ROUND_INTERVAL == 1 and not self.handle.info.hazard
            )
            with self._vary_options(is_counting) as varied_handle:
                for _ in range(RESTRICTIONS_PER_ROUND):
                    if self._is_running():
                        self._test_restriction(varied_handle, is_counting)
            round_index += 1

    def verify_claims(self) -> None:
        """Verify the claims against all known solutions, which may come from the campaigns of other solvers."""
        self._refute_claims(self._claims, self._known_solutions)

    @contextmanager
    def _vary_options(self, is_counting: bool) -> Generator[SolverHandle]:
        """Start the solver with some more options that are safe for the question, if it has any."""
        spec, choices = self.handle.spec, {}
        with suppress(RunError):
            choices = self.handle.worker.call_service(SolverService.list_safe_options, is_counting)
        if not (names := spec.list_unset_options(choices)):
            yield self.handle
            return
        names = self._random.sample(names, min(len(names), self._random.randint(1, MAX_VARIED_OPTIONS)))
        with self._pool.open_handle(
            spec.add_options({name: self._random.choice(choices[name]) for name in names})
        ) as handle:
            yield handle

    def _is_running(self) -> bool:
        return (
            self.alarm is None
            and self.variant_count < self._max_variant_count
            and self._consecutive_limit_count < MAX_CONSECUTIVE_LIMITS
        )

    def _test_restriction(self, varied_handle: SolverHandle, is_counting: bool) -> None:
        """Run one restriction in two statements. The second search has the user's options, so it tests the first."""
        text = f"{self.case.label}: fuzzing {self.handle.name}"
        self._pool.on_event(Progress(text, self.variant_count, self._max_variant_count))
        solution = self._known_solutions.sample_solution(self._random)
        restriction = self._sampler.sample_restriction(solution, is_counting, self._random)
        if is_counting:
            self._sampler.record_run(self._run_count(varied_handle, restriction))
            return
        question = self._random.choices([self.case.question, Question.EXISTS], [4, 1])[0]
        for handle in (varied_handle, self.handle):
            seed = self._random.randint(1, MAX_SOLVER_SEED) if handle.info.is_seeded else None
            run = self._run_search(handle, self._rewrite_randomly(restriction), question, seed)
            self._sampler.record_run(run)
            if run.status in LIMIT_STATUSES or not self._is_running():
                return

    def _rewrite_randomly(self, restriction: Variant) -> Variant:
        rewrites = [rewrite for rewrite in self._rewrites if self._random.random() < 0.5]
        return rewrite_variant(restriction, rewrites, self.handle.spec.is_native, self._random)

    def _run_search(
        self, handle: SolverHandle, variant: Variant, question: Question, seed: int | None
    ) -> Run:
        case = replace(create_case(variant.instance), question=question)
        run = handle.solve_case(case, seed=seed)
        self._record_run(handle, variant.instance, run)
        self._verify_claim(Claim(variant, case, handle, run))
        return run

    def _run_count(self, handle: SolverHandle, restriction: Variant) -> Run:
        """Count two statements of `restriction`, and verify the counts and the solutions as for a random model."""
        variant, related = self._counted_variants = [self._rewrite_randomly(restriction) for _ in range(2)]
        self.active_handles = [handle]
        fuzz_case = FuzzCase(variant.instance, [related.instance], checks_solutions=True, allows_limits=True)
        run = self.run_batch([fuzz_case])[handle][0].run
        if run.count == 0:  # no reference solver needs to finish to refute that
            case = create_case(variant.instance)
            self._verify_claim(Claim(variant, case, handle, replace(run, answer=Existence.UNSATISFIABLE)))
        return run

    def _record_run(self, handle: SolverHandle, instance: Instance, run: Run) -> None:
        self.variant_count += 1
        if run.status in LIMIT_STATUSES:
            self.limit_count += 1
            self._consecutive_limit_count += 1
        else:
            self._consecutive_limit_count = 0
        if run.answer is not None:
            self.case_counts[self.handle.name] += 1
        elif run.status in (Status.UNSUPPORTED, Status.UNAVAILABLE) and run.detail:
            self.unanswered_reasons.setdefault(self.handle.name, []).append(run.detail)

    def _verify_claim(self, claim: Claim) -> None:
        run = claim.run
        if run.counterexample is not None or run.status in FAILURE_STATUSES:
            self._report_claim(claim, run.counterexample)
        if run.solution is not None:
            self._known_solutions.add_solution(solution := claim.variant.convert_to_model(run.solution))
            self._refute_claims(self._claims, [solution])
        if run.answer not in (None, Existence.SATISFIABLE):
            self._claims.append(claim)
            self._refute_claims([claim], self._known_solutions)

    def _refute_claims(self, claims: Iterable[Claim], solutions: Iterable[Solution]) -> None:
        for claim in claims:
            for solution in solutions:
                if not self.alarm and (witness := claim.find_refutation(solution)):
                    self._report_claim(claim, witness)

    def _report_claim(self, claim: Claim, witness: Witness | None) -> None:
        run = claim.run
        result = Result(
            claim.handle.name,
            self.case.problem.name,
            self.case.size,
            Status.WRONG if witness else run.status,
            detail="" if witness else run.detail,
            witness=witness,
            question=claim.case.question,
            seed=run.seed,
        )
        answer = 0 if claim.case.question is Question.COUNT else run.answer
        self.alarm = self.alarm or Alarm(claim.handle.spec, claim.variant, result.replace_answer(answer))

    def _report_failure(
        self,
        handle: SolverHandle,
        instance: Instance,
        failure: Result,
        find_failure: FailureFinder,
        options: Sequence[str] = (),
    ) -> None:
        self.active_handles.remove(handle)
        variant = next(variant for variant in self._counted_variants if variant.instance is instance)
        self.alarm = Alarm(handle.spec, variant, failure)
