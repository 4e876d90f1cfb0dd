"""Fuzz every solver on one of the user's models: find solutions first, and then run a campaign for each solver."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..cases.case import Case
from ..events import Progress
from ..pool.reference_solvers import PROOF_SOLVERS
from ..pool.solver_pool import SolverPool
from ..questions import Question
from ..reduction.session import Reduction
from ..results import Result, Run
from ..verification.model_validation import ModelValidation
from ..verification.search_verifier import collect_search_evidence
from .alarms import report_alarm
from .claims import KnownSolutions
from .model_campaign import ModelCampaign


@dataclass(frozen=True)
class ModelResult:
    """One solver on the variants of one model."""

    solver: str
    case: str
    """The model's label."""
    variant_count: int
    answered_count: int
    limit_count: int
    """The variants on which the solver exceeded the timeout or the memory limit."""
    declined: tuple[str, ...]
    """The reason for each variant that the solver refused with one."""
    is_settled: bool
    """The model has a known solution, or some solver finds it unsatisfiable. Otherwise it has no variants."""
    failure: Result | None = None
    variant: str = ""
    """How the variant of `failure` differs from the model."""
    reduction: Reduction | None = None
    file: Path | None = None
    """The model of `reduction` or, if `failure` was not reduced, its variant."""

    @property
    def is_tested(self) -> bool:
        return self.answered_count > len(self.declined)


def fuzz_model(
    pool: SolverPool, case: Case, seed: int, variant_count: int, output_directory: Path
) -> list[ModelResult]:
    """Run each solver of `pool` on `variant_count` variants of `case`, or until its first failure."""
    case = replace(case, question=Question.EXISTS if case.instance.objective is None else Question.OPTIMUM)
    known_solutions = KnownSolutions(case.instance)
    campaigns = [
        ModelCampaign(pool, case, handle, known_solutions, seed, variant_count)
        for handle in pool.get_handles(case.instance)
    ]
    runs = _solve_original(pool, case, campaigns)
    for run in runs:
        if run.solution is not None:
            known_solutions.add_solution(run.solution)
    is_settled = any(run.solution is not None or run.answer is not None for run in runs)
    if is_settled:
        for campaign in campaigns:
            campaign.run_variants()
    return [_conclude_campaign(campaign, pool, is_settled, output_directory) for campaign in campaigns]


def _solve_original(pool: SolverPool, case: Case, campaigns: list[ModelCampaign]) -> list[Run]:
    """Return the solvers' runs on `case`, and those of the reference solvers that a proof or a solution needs."""
    runs_by_solver = {campaign.handle: [campaign.run_original()] for campaign in campaigns}
    evidence = collect_search_evidence(pool, case, runs_by_solver, ModelValidation())
    runs = [run for solver_runs in evidence.runs.values() for run in solver_runs]
    needs_solution = any(campaign.alarm is None for campaign in campaigns)
    if needs_solution and all(run.solution is None and run.answer is None for run in runs):
        names = [handle.name for handle in runs_by_solver]
        if (reference := pool.references.start_first_available(PROOF_SOLVERS, names)) is not None:
            pool.on_event(Progress(f"{case.label}: finding a solution with {reference.name}", 0))
            runs.append(reference.solve_case(replace(case, question=Question.EXISTS)))
    return runs


def _conclude_campaign(
    campaign: ModelCampaign, pool: SolverPool, is_settled: bool, output_directory: Path
) -> ModelResult:
    campaign.verify_claims()
    name = campaign.handle.name
    result = ModelResult(
        name,
        campaign.case.label,
        campaign.variant_count,
        campaign.case_counts[name],
        campaign.limit_count,
        tuple(campaign.unanswered_reasons.get(name, ())),
        is_settled,
    )
    if (alarm := campaign.alarm) is None:
        return result
    failure, reduction, path = report_alarm(alarm, campaign.case.label, pool.settings, output_directory)
    return replace(result, failure=failure, variant=alarm.variant.description, reduction=reduction, file=path)
