"""What each back end is given: its own global constraints, except where it or CPMpy is known to be wrong."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

from ....problems.domains import Domain
from ....problems.lowering import Capacity
from ....problems.nodes import Constraint, Cumulative, Expression, NoOverlap, Regular
from ...takes import Takes
from .script import CORE_KINDS, GLOBALS, REIFIED

MAX_CHOCO_SYMBOL = 65535
# In floating point, a Boolean may be off by the integrality tolerance, and CPMpy multiplies it by a variable's range.
MAX_MIP_MAGNITUDE = 10**4  # at the default tolerances, of at most 1e-5


def _is_safe_for_cpmpy(constraint: Constraint, domains: Sequence[Domain]) -> bool:
    match constraint:
        case NoOverlap(_, durations):  # in CPMpy, a task of duration 0 may lie inside another
            return all(duration.compute_bounds(domains)[0] > 0 for duration in durations)
        case Regular(_, transitions, start, accepting):  # it raises KeyError for a state without a transition
            return {start, *accepting} <= {state for transition in transitions for state in transition[::2]}
    return True


def _is_safe_for_pumpkin(constraint: Constraint, domains: Sequence[Domain]) -> bool:
    match constraint:
        case Cumulative(_, durations, demands, capacity):
            # Pumpkin aborts if every demand is 0, so it gets only a cumulative in which some task has a load.
            return _are_fixed([*durations, *demands, capacity], domains) and any(
                duration.compute_bounds(domains)[0] and demand.compute_bounds(domains)[0]
                for duration, demand in zip(durations, demands, strict=True)
            )
        case NoOverlap(_, durations) if not _are_fixed(durations, domains):
            return False
    return _is_safe_for_cpmpy(constraint, domains)


def _is_safe_for_choco(constraint: Constraint, domains: Sequence[Domain]) -> bool:
    match constraint:
        case Regular(items, transitions):
            symbols = [bound for item in items for bound in item.compute_bounds(domains)]
            symbols += [symbol for _, symbol, _ in transitions]
            if not all(0 <= symbol <= MAX_CHOCO_SYMBOL for symbol in symbols):
                return False
    return _is_safe_for_cpmpy(constraint, domains)


def _are_fixed(expressions: Sequence[Expression], domains: Sequence[Domain]) -> bool:
    return all(len(set(expression.compute_bounds(domains))) == 1 for expression in expressions)


@dataclass(frozen=True)
class Encoding:
    magnitude: int = 10**9
    max_span: float = 1000
    """The widest range that a table or an all-different may have. A linear or a SAT back end lists its values."""
    is_safe: Callable[[Constraint, Sequence[Domain]], bool] = _is_safe_for_cpmpy
    has_enumeration: bool = False
    """The engine enumerates in one search. Otherwise it solves again for each assignment of the counted variables."""
    default_options: Mapping[str, Any] = field(default_factory=dict)

    def build_takes(self, global_constraints: Collection[str]) -> Takes:
        """Return what a back end with `global_constraints`, by CPMpy's names, takes."""
        kinds = [kind for kind, (name, _) in GLOBALS.items() if name in global_constraints]
        return Takes(
            [*CORE_KINDS, *kinds],
            REIFIED,
            self.is_safe,
            not self.has_enumeration,
            Capacity(magnitude=self.magnitude),
        )


# A MIP engine's default gap would call a solution within 0.01% of the bound optimal.
ENCODINGS = {
    "choco": Encoding(max_span=10_000, is_safe=_is_safe_for_choco, has_enumeration=True),
    "cpo": Encoding(max_span=inf, default_options={"RelativeOptimalityTolerance": 0}),
    "cplex": Encoding(MAX_MIP_MAGNITUDE, default_options={"mip.tolerances.mipgap": 0}),
    "exact": Encoding(10**15),
    "gcs": Encoding(max_span=inf, has_enumeration=True),
    "gurobi": Encoding(MAX_MIP_MAGNITUDE, default_options={"MIPGap": 0}),
    "highs": Encoding(10**6, default_options={"mip_rel_gap": 0.0, "mip_feasibility_tolerance": 1e-8}),
    "minizinc": Encoding(max_span=inf, has_enumeration=True),
    "ortools": Encoding(10**15, max_span=inf, has_enumeration=True),
    "pumpkin": Encoding(max_span=inf, is_safe=_is_safe_for_pumpkin),
    "scip": Encoding(10 * MAX_MIP_MAGNITUDE),  # its tolerance is 1e-6
    "z3": Encoding(10**15, max_span=inf),
}
"""By CPMpy's name. Any other back end has the defaults."""
