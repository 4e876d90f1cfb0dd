"""The validated solutions of a model, which refute a claim of unsatisfiability or optimality on any of its variants."""

from collections import deque
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from ...problems import Instance, Solution
from ..cases.case import Case
from ..pool.solver_handle import SolverHandle
from ..results import Run, Witness
from ..solution_validation.incumbents import select_best_solution
from ..verification.evidence import SearchEvidence
from ..verification.search_status import find_proof
from ..verification.tolerance import get_optimum_tolerance
from .variants import Variant

MAX_SOLUTIONS = 50


class KnownSolutions:
    """The best solution that any solver has found on any variant, and the latest ones."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._latest: deque[Solution] = deque(maxlen=MAX_SOLUTIONS)
        self.best: Solution | None = None

    def __iter__(self) -> Iterator[Solution]:
        if self.best is not None:
            yield from dict.fromkeys([self.best, *self._latest])

    def add_solution(self, solution: Solution) -> None:
        if solution not in self._latest:
            self._latest.append(solution)
        self.best = select_best_solution(self._instance, [*self, solution])

    def sample_solution(self, random: Random) -> Solution | None:
        """Return the best solution half of the time, as it refutes the most claims, and otherwise any."""
        return self.best if self.best is None or random.random() < 0.5 else random.choice(self._latest)


class Claim(NamedTuple):
    """The answer of a finished run."""

    variant: Variant
    case: Case
    handle: SolverHandle
    run: Run

    def find_refutation(self, model_solution: Solution) -> Witness | None:
        """Return a witness if `model_solution` contradicts the answer, and satisfies the variant's own constraints."""
        instance, solution = self.case.solver_instance, self.variant.convert_from_model(model_solution)
        if not instance.has_assignment(solution):
            return None
        evidence = SearchEvidence(self.case, {"claim": [self.run], "known": [Run(solution=solution)]})
        evidence.tolerances["claim"] = get_optimum_tolerance(self.handle.spec, instance)
        witness = find_proof(evidence, "claim")
        return witness if witness is not None and instance.allows(solution) else None
