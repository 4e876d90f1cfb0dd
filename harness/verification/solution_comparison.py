"""The verification step that enumerates each solver's solutions, validates them, and compares them."""

from collections import Counter
from typing import NamedTuple

from ...problems import Solution
from ..budgets import MAX_REPEATED_ENUMERATION, PROBE_TIMEOUT
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..results import Run, Status, Witness, WitnessKind, format_answer
from ..solution_validation.solution_set import get_solution_limit
from .collector import EvidenceCollector

FLAKINESS_REPEATS = 3  # of a short, wrong enumeration, to see whether its failure is intermittent

type _Reply = list[Solution | str] | RunError


class _Request(NamedTuple):
    limit: int
    timeout: float | None = None


def compare_solutions(collector: EvidenceCollector, validates_prefix: bool = False) -> None:
    """Compare all solutions if there are few enough. Otherwise validate the first ones, if it `validates_prefix`."""
    evidence, handles = collector.evidence, collector.handles
    max_solutions, estimated_count = get_solution_limit(evidence.case.instance), evidence.estimated_count
    requests: dict[SolverHandle, _Request] = {}
    # `native` comes last, because another solver's solutions often complete its auxiliary variables.
    for name in sorted(evidence.runs, key=lambda name: handles[name].spec.is_native):
        run, handle = evidence.runs[name], handles[name]
        if not handle.info.can_enumerate:
            continue
        if run.count is not None and (estimated_count <= max_solutions or validates_prefix):
            requests[handle] = _Request(min(max_solutions, 2 * max(estimated_count, run.count) + 100) + 1)
        elif run.status is Status.TIMEOUT and handle.info.counts_by_enumeration:
            requests[handle] = _Request(max_solutions + 1, PROBE_TIMEOUT)  # it may repeat solutions forever
    replies = collector.pool.map_untimed(
        lambda handle: _try_enumerate(collector, handle, requests[handle]), list(requests)
    )
    for (handle, request), reply in zip(requests.items(), replies, strict=True):
        _validate_enumeration(collector, handle.name, request.limit, reply)
    record_missing_solutions(collector)
    for handle, (limit, timeout) in requests.items():
        name = handle.name
        if timeout is None and name in collector.enumerations and name not in evidence.intermittent:
            _repeat_enumeration(collector, name, limit)


def record_missing_solutions(collector: EvidenceCollector) -> None:
    evidence = collector.evidence
    for name, solutions in collector.enumerations.items():
        if not evidence.has_concrete_proof(name) and (
            witness := collector.solutions.find_missing_solution(solutions)
        ):
            evidence.proofs[name] = witness


def _try_enumerate(collector: EvidenceCollector, handle: SolverHandle, request: _Request) -> _Reply:
    try:
        return handle.enumerate_solutions(collector.evidence.case.instance, *request)
    except RunError as error:
        return error


def _validate_enumeration(collector: EvidenceCollector, name: str, limit: int, reply: _Reply) -> None:
    """Record what `reply`, the first `limit` solutions of the solver `name` or its error, shows."""
    evidence = collector.evidence
    count = evidence.runs[name].count
    if isinstance(reply, RunError):
        # A count that is already known to be wrong is more informative than the crash.
        if (
            count is not None
            and evidence.case.expected_count in (None, count)
            and reply.status is Status.CRASHED
        ):
            evidence.runs[name] = Run(Status.CRASHED, detail=f"while enumerating solutions:\n{reply.detail}")
        return
    solutions = reply
    if is_complete := len(solutions) < limit:
        collector.enumerations[name] = solutions
        evidence.fully_compared.add(name)
    if witness := collector.solutions.add_solutions(solutions):
        evidence.proofs[name] = witness  # a concrete solution is the best evidence, and replaces any other
        if witness.kind is WitnessKind.DUPLICATE:
            evidence.self_contradicting.add(name)
    elif count is not None and (count < len(solutions) or (is_complete and count > len(solutions))):
        yielded = len(solutions) if is_complete else f"{len(solutions)} or more"
        explanation = f"the solver counts {format_answer(count)}, but yields {yielded} solutions"
        evidence.proofs.setdefault(name, Witness(WitnessKind.MISCOUNT, explanation))
        evidence.self_contradicting.add(name)


def _repeat_enumeration(collector: EvidenceCollector, name: str, limit: int) -> None:
    """Detect solutions that vary while the count does not. Their order and auxiliary values may vary."""
    evidence = collector.evidence

    def count_occurrences(solutions: list[Solution | str]) -> Counter[Solution | str]:
        return Counter(solution[: evidence.case.instance.counted] for solution in solutions)

    original, was_wrong = collector.enumerations[name], name in evidence.proofs
    if was_wrong:
        repeat_count = FLAKINESS_REPEATS if evidence.runs[name].seconds < MAX_REPEATED_ENUMERATION else 0
    else:
        repeat_count = (collector.pool.settings.rounds or 1) - 1
    request = _Request(limit, PROBE_TIMEOUT if was_wrong else None)
    for _ in range(repeat_count):
        _validate_enumeration(
            collector, name, limit, _try_enumerate(collector, collector.handles[name], request)
        )
        has_changed = count_occurrences(collector.enumerations[name]) != count_occurrences(original)
        if has_changed or (name in evidence.proofs) != was_wrong:
            evidence.intermittent.add(name)
            if was_wrong:  # the new enumeration may contain what the wrong one missed
                collector.enumerations[name] = original
            return record_missing_solutions(collector)
        if evidence.runs[name].count is None:
            return
