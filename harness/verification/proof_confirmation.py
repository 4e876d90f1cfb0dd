"""Confirm a proof of optimality or unsatisfiability: ask another family whether a better solution exists."""

from collections.abc import Iterator
from dataclasses import replace

from ...problems.objective import evaluate_objective, restrict_to_better_solutions
from ...solvers.families import is_independent
from ...solvers.registry import get_built_in
from ..budgets import PROOF_CONFIRMATION
from ..events import Progress
from ..pool.reference_solvers import FALLBACK_PROOF_SOLVER, PROOF_SOLVERS
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Existence
from ..results import LIMIT_STATUSES, Run, Status
from .evidence import SearchEvidence
from .search_status import has_exact_answer, has_unconfirmed_claim

BUDGET_FRACTION = 2 / 3  # of the remaining time, for a solver that has a successor


def confirm_proofs(pool: SolverPool, evidence: SearchEvidence) -> None:
    """Add runs of reference solvers to `evidence`, until no claim rests on one family or the budget is used."""
    remaining_seconds = min(pool.settings.limits.seconds, PROOF_CONFIRMATION)
    for name, is_last in _iterate_candidates(evidence):
        if remaining_seconds <= 0 or not has_unconfirmed_claim(evidence):
            return
        if (handle := pool.references.start_first_available([name])) is None:
            continue
        pool.on_event(Progress(f"{evidence.case.label}: confirming with {name}", 0))
        run = _find_better_solution(handle, evidence, remaining_seconds * (1 if is_last else BUDGET_FRACTION))
        remaining_seconds -= run.seconds
        key = f"{name} (confirmation)"
        evidence.record_runs(key, handle, [run])
        evidence.confirmations.add(key)


def _iterate_candidates(evidence: SearchEvidence) -> Iterator[tuple[str, bool]]:
    """Yield each solver to ask, and whether it is the last. A family that exceeded a limit comes after the others."""
    limited_families = _find_limited_families(evidence)
    names = [name for name in PROOF_SOLVERS if _can_confirm(evidence, name)]
    names.sort(key=lambda name: not is_independent(name, limited_families, evidence.case.solver_instance))
    for name in names:
        yield name, name == names[-1]
    if not _find_limited_families(evidence) and _can_confirm(evidence, FALLBACK_PROOF_SOLVER):
        yield FALLBACK_PROOF_SOLVER, True


def _can_confirm(evidence: SearchEvidence, name: str) -> bool:
    """Return whether the solver `name` is of a family without an answer, and would not repeat a failed run."""
    answering_families = [
        family for key, family in evidence.families.items() if has_exact_answer(evidence, key)
    ]
    instance = evidence.case.solver_instance
    if not (get_built_in(name).is_installed and is_independent(name, answering_families, instance)):
        return False
    runs = [run for key, solver in evidence.solvers.items() if solver == name for run in evidence.runs[key]]
    if not runs:
        return True
    has_bound = instance.objective is not None and evidence.best_solution is not None
    return has_bound and all(run.status in (*LIMIT_STATUSES, Status.SKIPPED) for run in runs)


def _find_limited_families(evidence: SearchEvidence) -> set[str]:
    return {
        family
        for key, family in evidence.families.items()
        if any(run.status in LIMIT_STATUSES for run in evidence.runs[key])
    }


def _find_better_solution(handle: SolverHandle, evidence: SearchEvidence, timeout: float) -> Run:
    """Optimise among the solutions that are better than the best known. If there are none, that one is the answer."""
    case, best = evidence.case, evidence.best_solution
    instance = case.solver_instance
    if best is None or instance.objective is None:
        return handle.solve_case(case, timeout)
    bounded = restrict_to_better_solutions(instance, best)
    run = handle.solve_case(
        replace(case, instance=bounded.replace_unvalidated(objective=instance.objective)), timeout
    )
    if run.answer is Existence.UNSATISFIABLE:
        return replace(run, answer=evaluate_objective(instance, best), solution=best)
    return run
