"""The state that the verification steps share while they add to the evidence on one count."""

from collections.abc import Iterable

from ...problems import Instance, Solution
from ...solvers.runtime.clock import clock
from ...solvers.selection import COUNTING_SOLVERS
from ..cases.case import Case
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..results import Run, Witness, WitnessKind, format_answer
from ..solution_validation.completion import Completer
from ..solution_validation.solution_set import SolutionSet
from .bisection import find_unfixed_variable
from .evidence import CountEvidence

MAX_ENUMERATING_REFERENCE_COUNT = 10**6
MAX_REPORTED_COUNTS = 4


class EvidenceCollector:
    def __init__(self, pool: SolverPool, case: Case, budget_seconds: float) -> None:
        self.pool, self.evidence = pool, CountEvidence(case)
        self.handles: dict[str, SolverHandle] = {}
        self.remaining_seconds = budget_seconds
        """Of the budget for finding witnesses."""
        self.completer = Completer(case.instance, budget_seconds, pool.on_event)
        self.solutions = SolutionSet(case.instance, self.completer)
        self.enumerations: dict[str, list[Solution | str]] = {}
        """Those that ended, by solver."""

    @property
    def is_count_large(self) -> bool:
        """A reference solver should count it without enumerating."""
        return self.evidence.estimated_count > MAX_ENUMERATING_REFERENCE_COUNT

    def record_run(self, handle: SolverHandle, run: Run) -> None:
        name, evidence = handle.name, self.evidence
        self.handles[name], evidence.runs[name] = handle, run
        evidence.families[name] = handle.resolve_family(evidence.case.solver_instance)
        if (
            run.count is not None
            and not evidence.case.has_trusted_model
            and not self.supports_restrictions(handle)
        ):
            evidence.size_only.add(name)

    def record_repeated_counts(self, name: str, counts: Iterable[int | None]) -> None:
        """Record a proof against the solver `name` if the `counts` of its runs differ."""
        evidence = self.evidence
        distinct_counts = list(dict.fromkeys(count for count in counts if count is not None))
        if len(distinct_counts) > 1:
            sequence = ", then ".join(map(format_answer, distinct_counts[:MAX_REPORTED_COUNTS]))
            evidence.count_changes[name] = f"the answer changes between runs: {sequence}"
            evidence.intermittent.add(name)
            evidence.self_contradicting.add(name)
            if not evidence.has_concrete_proof(name):
                evidence.proofs[name] = Witness(WitnessKind.UNSTABLE, evidence.count_changes[name])

    def supports_restrictions(self, handle: SolverHandle) -> bool:
        """Return whether `handle` supports the instance with its first unfixed variable fixed."""
        if handle.spec.built_in is not None and handle.name in COUNTING_SOLVERS:
            return True  # they take any model, and the request would lower it
        instance = self.evidence.case.instance
        if (variable := find_unfixed_variable(instance)) is not None:
            instance = instance.restrict_domains({variable: instance.domains[variable][:1]})
        return handle.supports(instance)

    def count_within_budget(self, handle: SolverHandle, instance: Instance) -> int | None:
        """Run `handle` once more, and charge the run but not a worker's start-up to the budget."""
        if self.remaining_seconds <= 0 or not handle.supports(instance):
            return None
        start = clock()
        count = handle.count_instance(instance, self.remaining_seconds).count
        self.remaining_seconds -= clock() - start
        return count
