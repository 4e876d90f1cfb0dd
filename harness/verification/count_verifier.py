"""Collect the evidence on a count: run the verification steps in order."""

from dataclasses import replace

from ..cases.case import Case
from ..events import Progress
from ..pool.solver_handle import RunsBySolver
from ..pool.solver_pool import SolverPool
from ..results import LIMIT_STATUSES, Status
from .collector import EvidenceCollector
from .counterexample_search import find_counterexample, resolve_dispute
from .evidence import CountEvidence, select_deciding_run
from .model_validation import ModelValidator, validate_model_count, validate_solutions
from .restriction_tests import compare_restricted_counts, compare_restricted_solutions
from .search_verifier import verify_script_call
from .solution_comparison import compare_solutions


class CountVerifier:
    def __init__(self, pool: SolverPool, model_validator: ModelValidator, compares_solutions: bool) -> None:
        """Compare solutions if `compares_solutions`, if counts differ, or if the model is the user's problem."""
        self._pool, self._model_validator = pool, model_validator
        self._compares_solutions = compares_solutions
        self._refuted_names: set[str] = set()
        """The solvers that have a witness against a published count. One for each command is enough."""

    def collect_evidence(self, case: Case, runs_by_solver: RunsBySolver) -> CountEvidence:
        collector = EvidenceCollector(self._pool, case, self._pool.settings.witness_seconds)
        evidence = collector.evidence
        for handle, runs in runs_by_solver.items():
            collector.record_run(handle, select_deciding_run(runs))
            collector.record_repeated_counts(handle.name, [run.count for run in runs])
        if evidence.counts:
            evidence.model = self._model_validator.validate_model(case)
        if _needs_reference_count(evidence):
            _try_add_reference_count(collector)
        self._compare_solutions(collector)
        if not case.has_trusted_expected_count:
            resolve_dispute(collector)
            while _needs_reference_count(evidence) and _try_add_reference_count(collector):
                resolve_dispute(collector)
        if self._compares_solutions:
            verify_script_call(collector)
            if case.expected_count is None and evidence.count_families(evidence.unrefuted_counts) == 1:
                compare_restricted_counts(collector)
        _complete_model_validation(collector)
        if case.expected_count is not None and not evidence.model.counterexample:
            for name, count in evidence.counts.items():
                if count != case.expected_count and name not in self._refuted_names:
                    find_counterexample(collector, name)
                    self._refuted_names.add(name)
        return evidence

    def _compare_solutions(self, collector: EvidenceCollector) -> None:
        evidence, case = collector.evidence, collector.evidence.case
        if len({*evidence.counts.values(), case.expected_count} - {None}) > 1:
            compare_solutions(collector, validates_prefix=not self._refuted_names >= evidence.counts.keys())
            self._pool.on_event(Progress(f"looking for a witness at {case.label}", 0))
        elif self._compares_solutions or not case.has_trusted_model:
            compare_solutions(collector)
            compare_restricted_solutions(collector)


def _needs_reference_count(evidence: CountEvidence) -> bool:
    case = evidence.case
    if evidence.model.counterexample:
        return not evidence.model_counts  # some solver has to count the model
    if case.expected_count is None:
        return evidence.count_families(evidence.unrefuted_counts) == 1
    if case.has_trusted_expected_count or evidence.model.model_count is not None:
        return False
    has_mismatch = any(count != case.expected_count for count in evidence.unrefuted_counts.values())
    return has_mismatch and _get_confirmed_model_count(evidence) is None


def _try_add_reference_count(collector: EvidenceCollector) -> bool:
    """Run reference solvers of new families until one gives a count, and return whether one did."""
    evidence, pool = collector.evidence, collector.pool
    while True:
        failed_references = [
            name
            for name, run in evidence.runs.items()
            if run.status in (*LIMIT_STATUSES, Status.SKIPPED) and collector.handles[name].info.is_reference
        ]
        families = [evidence.families[name] for name in [*evidence.counts, *failed_references]]
        # Where one enumerating reference solver exceeded a limit, the next would too.
        must_not_enumerate = collector.is_count_large or bool(failed_references)
        handle = pool.references.start_counter(
            [*pool.names, *evidence.runs, *families], must_not_enumerate, evidence.case.solver_instance
        )
        if handle is None:
            return False
        collector.record_run(handle, handle.run_case(evidence.case))
        if handle.name in evidence.counts:
            return True


def _complete_model_validation(collector: EvidenceCollector) -> None:
    """Validate the model with the solvers' solutions and their confirmed count."""
    evidence, case, model = collector.evidence, collector.evidence.case, collector.evidence.model
    model_count = _get_confirmed_model_count(evidence) if model.model_count is None else model.model_count
    counterexample = model.counterexample or validate_solutions(
        case, sorted(collector.solutions.validated.values())
    )
    if counterexample is None and not case.has_trusted_expected_count:
        counterexample = validate_model_count(case, model_count)
    evidence.model = replace(model, counterexample=counterexample, model_count=model_count)


def _get_confirmed_model_count(evidence: CountEvidence) -> int | None:
    """Return the count on which all that received the model agree, if two families or the expected count give it."""
    counts = set(evidence.model_counts.values())
    is_expected = counts == {evidence.case.expected_count}
    is_confirmed = is_expected or evidence.count_families(evidence.model_counts) > 1
    return counts.pop() if len(counts) == 1 and is_confirmed else None
