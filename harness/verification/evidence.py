"""The evidence on one case, as plain data keyed by solver name. Steps add to it, and statuses are derived from it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...problems import Solution
from ...solvers.families import count_families
from ..cases.case import Case
from ..pool.solver_handle import SolverHandle
from ..results import Run, Status, Witness, WitnessKind
from ..solution_validation.incumbents import select_best_solution
from .model_validation import ModelValidation


class Decision(NamedTuple):
    status: Status
    witness: Witness | None = None
    reason: str = ""


@dataclass
class CountEvidence:
    case: Case
    runs: dict[str, Run] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    model: ModelValidation = field(default_factory=ModelValidation)
    size_only: set[str] = field(default_factory=set)
    """These count a user's problem from N alone, so a difference from the model need not be their error."""
    proofs: dict[str, Witness] = field(default_factory=dict)
    """A proof makes a solver wrong, whatever its count."""
    self_contradicting: set[str] = field(default_factory=set)
    """Their proof holds even if the model is wrong."""
    count_changes: dict[str, str] = field(default_factory=dict)
    """Describes the different counts of repeated runs."""
    intermittent: set[str] = field(default_factory=set)
    """Their count or their solutions varied between runs."""
    partial_witnesses: dict[str, Witness] = field(default_factory=dict)
    """The smallest restriction with differing counts that an unfinished bisection reached."""
    disputed_restrictions: dict[str, Witness] = field(default_factory=dict)
    """For an unconfirmed count, a restriction on which another family differs, with no proof against either."""
    agreed_restrictions: dict[str, tuple[str, list[int]]] = field(default_factory=dict)
    """For an unconfirmed count, the solver that agrees on restrictions, and their counts."""
    fully_compared: set[str] = field(default_factory=set)
    """All their solutions were compared."""
    restriction_counts: Counter[str] = field(default_factory=Counter)
    """On how many random restrictions each solver's solutions were compared."""

    @property
    def counts(self) -> dict[str, int]:
        return {name: run.count for name, run in self.runs.items() if run.count is not None}

    @property
    def unrefuted_counts(self) -> dict[str, int]:
        return {name: count for name, count in self.counts.items() if name not in self.proofs}

    @property
    def model_counts(self) -> dict[str, int]:
        """The unrefuted counts of the solvers that received the model."""
        return {name: count for name, count in self.unrefuted_counts.items() if name not in self.size_only}

    @property
    def estimated_count(self) -> int:
        expected_count = self.case.expected_count
        return max(self.counts.values(), default=0) if expected_count is None else expected_count

    def count_families(self, names: Iterable[str]) -> int:
        return count_families(self.families[name] for name in names)

    def has_concrete_proof(self, name: str) -> bool:
        return name in self.proofs and self.proofs[name].solution is not None

    def get_witness(self, name: str) -> Witness:
        """Return the proof against `name`, with any variation between its runs."""
        proof = self.proofs[name]
        if name in self.intermittent:
            proof = replace(proof, is_intermittent=True)
        if name in self.count_changes and proof.kind is not WitnessKind.UNSTABLE:
            return replace(proof, explanation=f"{proof.explanation}; {self.count_changes[name]}")
        return proof


@dataclass
class SearchEvidence:
    """For `exists` and `optimum`, with a key for each solver and seed. The solution of each run has been validated."""

    case: Case
    runs: dict[str, list[Run]] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    model: ModelValidation = field(default_factory=ModelValidation)
    tolerances: dict[str, float] = field(default_factory=dict)
    """The gap from the exact optimum at which a solver that optimises in floats may stop."""
    solvers: dict[str, str] = field(default_factory=dict)
    """The name of the solver of each key."""
    confirmations: set[str] = field(default_factory=set)
    """The keys of the runs that were only asked to confirm a proof."""
    best_solution: Solution | None = field(init=False)
    """The best solution in `runs`, which the status of every run is compared with."""

    def __post_init__(self) -> None:
        self.best_solution = select_best_solution(self.case.solver_instance, self.list_solutions(self.runs))

    def record_runs(self, key: str, handle: SolverHandle, runs: list[Run]) -> None:
        self.runs[key], self.solvers[key] = runs, handle.name
        self.families[key] = handle.resolve_family(self.case.solver_instance)
        previous_best = [] if self.best_solution is None else [self.best_solution]
        solutions = [*previous_best, *self.list_solutions([key])]
        self.best_solution = select_best_solution(self.case.solver_instance, solutions)

    def list_solutions(self, keys: Iterable[str]) -> list[Solution]:
        return [run.solution for key in keys for run in self.runs[key] if run.solution is not None]


def select_deciding_run(runs: list[Run]) -> Run:
    """Return the first run without an answer, since a failure in any round counts, or else the first run."""
    return next((run for run in runs if run.answer is None), runs[0])
