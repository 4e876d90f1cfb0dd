"""The engines that decide subsets of one model's groups. Any of them may be the fastest by far."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from importlib.util import find_spec
from typing import Any, NamedTuple

from ...problems.domains import Domain
from ...problems.lowering import TooLarge
from ...problems.lowering.guards import GroupedModel
from ...problems.nodes.call import OnlyCallable
from ...solvers.cores import Assignment, Core, CoreEngine, EnumeratingEngine
from ...solvers.registry import get_built_in
from ...solvers.solver import LimitReached
from ..isolation.errors import RunError
from ..portfolio.sequential import run_with_increasing_timeouts
from ..results import Status
lazy from ...solvers.adapters.cpsat.cores import CpSatCoreEngine
lazy from ...solvers.adapters.sat.cores import SatCoreEngine
lazy from ..pool.reference_solvers import FALLBACK_PROOF_SOLVER

INITIAL_BUDGET, BUDGET_GROWTH = 1.0, 3
MAX_SAT_DOMAIN_SIZE = 64  # beyond it, encoding takes longer than CP-SAT's search usually does


class EngineKind(Enum):
    SAT = auto()
    CPSAT_WITH_ASSUMPTIONS = auto()
    CPSAT_WITH_PRESOLVE = auto()


ENGINE_ORDER = tuple(EngineKind)


class Answer(NamedTuple):
    value: Core | Assignment
    family: str


class EnginePortfolio:
    """Tries the engines in sequence with increasing budgets, starting with the one that answered last."""

    def __init__(self, model: GroupedModel) -> None:
        self._kinds, self._budget = list(ENGINE_ORDER), INITIAL_BUDGET
        self.load_model(model)

    def load_model(self, model: GroupedModel) -> None:
        """Replace the model. Each engine translates it when it is first asked."""
        self.model, self._engines = model, dict[EngineKind, CoreEngine | None]()

    def solve_groups(self, required: Collection[int], assumed: Sequence[int]) -> Answer:
        def run_engine(kind: EngineKind, budget: float) -> Answer:
            if (engine := self._get_engine(kind)) is None:
                raise RunError(Status.UNSUPPORTED)
            try:
                value = engine.solve_groups(required, assumed, budget)
            except LimitReached:
                timed_out_kinds.append(kind)
                raise RunError(Status.TIMEOUT) from None
            self._budget = budget
            return Answer(value, "sat" if kind is EngineKind.SAT else "cpsat")

        timed_out_kinds: list[EngineKind] = []
        budgets = [self._budget * BUDGET_GROWTH**exponent for exponent in range(20)]
        for kind, answer in run_with_increasing_timeouts(self._kinds, budgets, run_engine):
            if isinstance(answer, Answer):
                self._kinds.sort(key=lambda other: other is not kind and other in timed_out_kinds)
                return answer
        built_in = get_built_in(FALLBACK_PROOF_SOLVER)
        engine = EnumeratingEngine(self.model, built_in.load()())
        return Answer(engine.solve_groups(required, assumed, self._budget), built_in.family)

    def _get_engine(self, kind: EngineKind) -> Any:
        """Return the engine of `kind`, or None if it is not installed or does not support the model."""
        if kind not in self._engines:
            self._engines[kind] = None
            with suppress(TooLarge, OnlyCallable):
                self._engines[kind] = self._create_engine(kind)
        return self._engines[kind]

    def _create_engine(self, kind: EngineKind) -> CoreEngine | None:
        match kind:
            case EngineKind.SAT:
                domains = (self.model.domains[variable] for variable in self.model.variables)
                return SatCoreEngine(self.model) if _is_sat_applicable(domains) else None
            case EngineKind.CPSAT_WITH_ASSUMPTIONS:
                return CpSatCoreEngine(self.model)
            case EngineKind.CPSAT_WITH_PRESOLVE:
                engine = self._get_engine(EngineKind.CPSAT_WITH_ASSUMPTIONS)
                return engine and engine.copy_without_assumptions()


def predict_family(domains: Iterable[Domain]) -> str:
    """Return the family of the engine that is tried first on variables with `domains`."""
    return "sat" if _is_sat_applicable(domains) else "cpsat"


def _is_sat_applicable(domains: Iterable[Domain]) -> bool:
    return find_spec("pysat") is not None and all(len(domain) <= MAX_SAT_DOMAIN_SIZE for domain in domains)
