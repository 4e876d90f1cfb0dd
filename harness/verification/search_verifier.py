"""Collect the evidence on `exists` and `optimum`, and on the call that a script itself makes."""

from dataclasses import replace

from ..budgets import SCRIPT_CALL_TIMEOUT
from ..cases.case import Case
from ..pool.solver_handle import RunsBySolver
from ..pool.solver_pool import SolverPool
from ..questions import Existence, Question
from ..results import Run, Witness, group_by_seed
from .collector import EvidenceCollector
from .evidence import SearchEvidence
from .model_validation import ModelValidation
from .proof_confirmation import confirm_proofs
from .search_status import find_proof
from .tolerance import get_optimum_tolerance


def collect_search_evidence(
    pool: SolverPool, case: Case, runs_by_solver: RunsBySolver, model: ModelValidation
) -> SearchEvidence:
    """Record the runs of each solver and seed, and then ask other families to confirm the proofs."""
    evidence = SearchEvidence(case, model=model)
    for handle, runs in runs_by_solver.items():
        for seed, rounds in group_by_seed(runs).items():
            key = handle.name if seed is None else f"{handle.name} (seed {seed})"
            evidence.record_runs(key, handle, rounds)
            evidence.tolerances[key] = get_optimum_tolerance(handle.spec, case.solver_instance)
    confirm_proofs(pool, evidence)
    return evidence


def verify_script_call(collector: EvidenceCollector) -> None:
    """Repeat the call of a script that asks for one solution, which `native`'s count does not exercise."""
    origin = collector.evidence.case.instance.origin
    if origin is None or origin.question != Question.EXISTS:
        return
    for name, handle in collector.handles.items():
        if (
            handle.spec.is_native
            and name not in collector.evidence.proofs
            and (proof := _refute_call(collector, name))
        ):
            explanation = f"with the script's own call, {proof.explanation}"
            collector.evidence.proofs[name] = replace(proof, explanation=explanation)


def _refute_call(collector: EvidenceCollector, native_name: str) -> Witness | None:
    case = replace(collector.evidence.case, question=Question.EXISTS, user_answer=None)
    run = collector.handles[native_name].solve_case(case, SCRIPT_CALL_TIMEOUT)
    evidence = SearchEvidence(case, {native_name: [run]})
    if run.answer is not Existence.UNSATISFIABLE:
        return find_proof(evidence, native_name)
    counts = collector.evidence.counts
    for name, handle in collector.handles.items():
        if name != native_name and counts.get(name) != 0 and not find_proof(evidence, native_name):
            validated = next(iter(collector.solutions.validated.values()), None)
            run = Run(solution=validated) if validated else handle.solve_case(case, SCRIPT_CALL_TIMEOUT)
            evidence.record_runs(name, handle, [run])
    return find_proof(evidence, native_name)
