"""The verification steps that search for a proof against a solver whose count differs from another."""

from itertools import combinations

from ..budgets import PROBE_TIMEOUT
from ..isolation.errors import RunError
from ..results import Witness, WitnessKind, format_answer
from .bisection import bisect_counts
from .collector import EvidenceCollector
from .solution_comparison import record_missing_solutions


def find_counterexample(collector: EvidenceCollector, name: str) -> None:
    """Search for a proof against the solver `name`: by repeating its run, from its solutions, and by bisection."""
    evidence = collector.evidence
    if name not in evidence.count_changes:
        _repeat_count(collector, name)
    if name in collector.enumerations and not evidence.has_concrete_proof(name):
        _find_omitted_solutions(collector, name)
    if name not in evidence.proofs and name not in evidence.size_only:
        _bisect_against_other_solver(collector, name)


def resolve_dispute(collector: EvidenceCollector) -> None:
    """Find counterexamples until the unrefuted counts agree, or nothing more can be proved."""
    evidence = collector.evidence
    for pair in combinations(evidence.counts, 2):
        for name, other_name in (pair, pair[::-1]):
            counts = evidence.unrefuted_counts
            if name in counts and other_name in counts and counts[name] != counts[other_name]:
                find_counterexample(collector, name)
    if len(set(evidence.unrefuted_counts.values())) <= 1:
        return
    is_exhaustive = collector.solutions.try_add_all_solutions()
    valid_count = len(collector.solutions.validated)
    source = "brute force gives" if is_exhaustive else "the validated solutions number"
    # `is_solution` validates the model for a size-only solver. If the model is wrong, these proofs are discarded.
    counts = evidence.unrefuted_counts if evidence.case.problem.has_checker else evidence.model_counts
    for name, count in counts.items():
        if count < valid_count or (is_exhaustive and count > valid_count):
            explanation = f"the solver counts {format_answer(count)}, but {source} {valid_count}"
            evidence.proofs[name] = Witness(WitnessKind.MISCOUNT, explanation)


def _repeat_count(collector: EvidenceCollector, name: str) -> None:
    evidence, handle = collector.evidence, collector.handles[name]
    instance, count = evidence.case.instance, evidence.counts[name]
    repeated_count = collector.count_within_budget(handle, instance)
    if repeated_count in (count, None) and collector.remaining_seconds > 0:
        handle.worker.restart()  # state that is retained between calls shows against a new process
        repeated_count = collector.count_within_budget(handle, instance)
    collector.record_repeated_counts(name, [count, repeated_count])


def _find_omitted_solutions(collector: EvidenceCollector, name: str) -> None:
    """Add the solutions that no solver of the pool has yielded, by brute force or from a reference solver."""
    evidence = collector.evidence
    if not collector.solutions.try_add_all_solutions() and (
        reference := collector.pool.references.start_comparator(evidence.families[name])
    ):
        limit = len(collector.enumerations[name]) + 1
        timeout = max(collector.remaining_seconds, PROBE_TIMEOUT)
        try:
            collector.solutions.add_solutions(
                reference.enumerate_solutions(evidence.case.instance, limit, timeout)
            )
        except RunError:
            return
    record_missing_solutions(collector)


def _bisect_against_other_solver(collector: EvidenceCollector, name: str) -> None:
    evidence, handles = collector.evidence, collector.handles
    case, count = evidence.case, evidence.counts[name]
    if not collector.supports_restrictions(handles[name]):
        return
    differing = [
        other_name
        for other_name, other_count in evidence.unrefuted_counts.items()
        if other_count != count and collector.supports_restrictions(handles[other_name])
    ]
    if differing:
        other = handles[min(differing, key=lambda other_name: evidence.runs[other_name].seconds)]
        other_count = evidence.counts[other.name]
    elif other := collector.pool.references.start_comparator(
        evidence.families[name], collector.is_count_large, case.solver_instance
    ):
        is_known = case.has_trusted_expected_count
        other_count = case.expected_count if is_known else collector.count_within_budget(other, case.instance)
    else:
        return
    if other_count is None or other_count == count:
        return
    counts = {handles[name]: count, other: other_count}
    faulty, witness = bisect_counts(case.instance, counts, collector.count_within_budget, collector.completer)
    if witness is None:
        return
    if faulty is None:
        evidence.partial_witnesses[name] = witness
    else:
        evidence.proofs[faulty.name] = witness
        if witness.kind is WitnessKind.SUM:
            evidence.self_contradicting.add(faulty.name)
