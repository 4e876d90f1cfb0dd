"""The verification steps that test solvers on random restrictions, where the full instance is too large."""

from collections.abc import Sequence
from dataclasses import replace

from ...problems import Instance
from ..budgets import PROBE_TIMEOUT, RESTRICTION_SAMPLING
from ..events import Progress
from ..pool.run_policy import estimate_translation_seconds
from ..pool.solver_handle import SolverHandle
from ..results import Run, Status, Witness, WitnessKind, format_answer
from ..solution_validation.sampling import Sampler
from ..solution_validation.solution_set import get_solution_limit
from .bisection import describe_restriction
from .collector import EvidenceCollector
from .counterexample_search import find_counterexample, resolve_dispute
from .evidence import CountEvidence
from .solution_comparison import compare_solutions

SAMPLE_COUNT = 3


def compare_restricted_solutions(collector: EvidenceCollector) -> None:
    """Compare the solutions of a few random restrictions, if the instance has too many to compare."""
    evidence, instance = collector.evidence, collector.evidence.case.instance
    if evidence.estimated_count <= get_solution_limit(instance):
        return
    names = [
        name for name in evidence.unrefuted_counts if collector.supports_restrictions(collector.handles[name])
    ]
    if not names:
        return
    sampler = Sampler(instance, RESTRICTION_SAMPLING, collector.pool.on_event)
    for _ in range(SAMPLE_COUNT):
        if not (neighbourhoods := list(sampler.enumerate_neighbourhoods())):
            if not sampler.has_time:
                return
            continue
        restriction, solutions, _ = neighbourhoods[-1]
        restricted = _count_restriction(collector, restriction, [collector.handles[name] for name in names])
        restricted.solutions.add_solutions(solutions)
        compare_solutions(restricted)
        for name, count in restricted.evidence.unrefuted_counts.items():
            if count != len(restricted.solutions.validated):
                find_counterexample(restricted, name)
        collector.solutions.validated |= restricted.solutions.validated
        evidence.restriction_counts.update(restricted.evidence.counts.keys())
        _merge_proofs(evidence, restricted.evidence)
        names = list(restricted.evidence.unrefuted_counts)
        if not sampler.has_time:  # every further sample would be its first solution alone
            return


def compare_restricted_counts(collector: EvidenceCollector) -> None:
    """Compare an unconfirmed solver with another family on growing restrictions, for as long as both finish."""
    evidence, pool = collector.evidence, collector.pool
    handle = collector.handles[next(iter(evidence.unrefuted_counts))]
    other = pool.references.start_comparator(
        evidence.families[handle.name], must_not_enumerate=True, instance=evidence.case.solver_instance
    )
    if other is None or not (
        collector.supports_restrictions(handle) and collector.supports_restrictions(other)
    ):
        return
    pool.on_event(Progress(f"comparing restrictions of {evidence.case.label} with {other.name}", 0))
    sampler = Sampler(evidence.case.instance, collector.remaining_seconds / 2, pool.on_event)
    agreed_counts: list[int] = []
    for _ in range(SAMPLE_COUNT):
        for restriction in sampler.iterate_neighbourhoods():
            restricted = _count_restriction(collector, restriction, [other, handle])
            counts = restricted.evidence.counts
            if len(counts) < 2:
                break
            if counts[handle.name] != counts[other.name]:
                return _resolve_restricted_dispute(collector, restricted, handle.name, other.name)
            agreed_counts.append(counts[handle.name])
            evidence.agreed_restrictions[handle.name] = other.name, agreed_counts
        if not sampler.has_time or not agreed_counts:  # the first restriction of a sample is the easiest
            return


def _count_restriction(
    collector: EvidenceCollector, restriction: Instance, handles: Sequence[SolverHandle]
) -> EvidenceCollector:
    case = collector.evidence.case.restrict_to(restriction)
    restricted = EvidenceCollector(collector.pool, case, collector.remaining_seconds)
    timeout = PROBE_TIMEOUT + estimate_translation_seconds(restriction)
    runs = collector.pool.map_untimed(lambda handle: handle.count_instance(restriction, timeout), handles)
    for handle, run in zip(handles, runs, strict=True):
        restricted.record_run(handle, run)
    return restricted


def _resolve_restricted_dispute(
    collector: EvidenceCollector, restricted: EvidenceCollector, name: str, other_name: str
) -> None:
    resolve_dispute(restricted)
    if other_name in restricted.evidence.proofs and other_name not in collector.handles:
        collector.record_run(restricted.handles[other_name], Run(Status.SKIPPED))
    _merge_proofs(collector.evidence, restricted.evidence)
    if not restricted.evidence.proofs:
        counts = restricted.evidence.counts
        location = describe_restriction(collector.evidence.case.instance, restricted.evidence.case.instance)
        explanation = (
            f"the solver counts {format_answer(counts[name])}{location}, "
            f"and {other_name} counts {format_answer(counts[other_name])}"
        )
        collector.evidence.disputed_restrictions[name] = Witness(WitnessKind.MISCOUNT, explanation)


def _merge_proofs(evidence: CountEvidence, restricted: CountEvidence) -> None:
    evidence.self_contradicting |= restricted.self_contradicting
    for name in restricted.proofs.keys() & evidence.runs.keys():
        proof = restricted.get_witness(name)
        location = describe_restriction(evidence.case.instance, restricted.case.instance).strip()
        evidence.proofs[name] = replace(proof, explanation=f"{location}, {proof.explanation}")
