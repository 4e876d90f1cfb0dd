"""Infer bounds from the constraints for variables that were declared without any. No solution is removed.

INFINITY is a finite sentinel. Any bound that depends on it stays beyond MAX_MAGNITUDE, as FlatZinc's integers
have 64 bits, and such a bound is discarded.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

from ...domains import Bounds, Domain, build_interval_domain
from ...errors import InputError
from ...limits import MAX_MAGNITUDE
from ...nodes import (
    Abs,
    And,
    Cardinality,
    Circuit,
    Compare,
    Element,
    Expression,
    In,
    Inverse,
    Linear,
    Max,
    Min,
    Product,
    Regular,
    Sum,
    Table,
)

INFINITY = 10**200
UNBOUNDED = build_interval_domain(-INFINITY, INFINITY)
MAX_TIGHTENINGS = 20  # per variable, as x < y < x would not terminate


def infer_domains(domains: Sequence[Domain], constraints: Sequence[Expression]) -> dict[int, Domain | None]:
    """Return a domain for each UNBOUNDED variable, or None if one of its bounds stays infinite."""
    unbounded_variables = {variable for variable, domain in enumerate(domains) if domain is UNBOUNDED}
    if not unbounded_variables:
        return {}
    watch_lists = defaultdict(list)
    for index, constraint in enumerate(constraints):
        for variable in unbounded_variables.intersection(constraint.scope):
            watch_lists[variable].append(index)
    propagator = _BoundPropagator(domains, unbounded_variables)
    queued = {index for indices in watch_lists.values() for index in indices}
    queue = deque(sorted(queued))
    while queue and not propagator.is_infeasible:
        queued.remove(index := queue.popleft())
        with suppress(InputError):  # a power whose operand is still unbounded
            propagator.propagate_constraint(constraints[index])
        while propagator.changed_variables:
            scheduled = [
                watcher
                for watcher in watch_lists[propagator.changed_variables.pop()]
                if watcher not in queued
            ]
            queued.update(scheduled)
            queue += scheduled
    return {variable: propagator.get_domain(variable) for variable in sorted(unbounded_variables)}


class _BoundPropagator:
    def __init__(self, domains: Sequence[Domain], unbounded_variables: set[int]) -> None:
        self.bounds = [(domain[0], domain[-1]) if domain else (0, 0) for domain in domains]
        self.unbounded_variables, self.tightening_counts = unbounded_variables, Counter[int]()
        self.changed_variables: set[int] = set()
        self.is_infeasible = not all(domains)

    def get_domain(self, variable: int) -> Domain | None:
        low, high = self.bounds[variable]
        if self.is_infeasible:
            return ()
        return None if INFINITY in (-low, high) else build_interval_domain(low, high)

    def propagate_constraint(self, constraint: Expression) -> None:
        match constraint:
            case And(operands):
                for operand in operands:
                    self.propagate_constraint(operand)
            case Compare(expression, "==" | "<=" as relation):
                self._restrict_expressions([expression], 0 if relation == "==" else -INFINITY, 0)
            case In(expression, values) if values:
                self._restrict_expressions([expression], values[0], values[-1])
            case Table() if constraint.allowed and constraint.rows:
                for column, column_values in zip(
                    constraint.variables, zip(*constraint.rows, strict=True), strict=True
                ):
                    self._restrict_expressions([column], min(column_values), max(column_values))
            case Regular(items, transitions) if transitions:
                self._restrict_expressions(
                    items, min(arc[1] for arc in transitions), max(arc[1] for arc in transitions)
                )
            case Circuit(successors):
                self._restrict_expressions(successors, 0, len(successors) - 1)
            case Inverse(forward, backward):
                self._restrict_expressions(forward + backward, 0, len(forward) - 1)
            case Cardinality(items, values, counts, closed):
                self._restrict_expressions(counts, 0, len(items))
                if closed and values:
                    self._restrict_expressions(items, min(values), max(values))

    def _restrict_expressions(self, expressions: Sequence[Expression], low: int, high: int) -> None:
        """Propagate that each of `expressions` is defined and between `low` and `high`."""
        for expression in expressions:
            match expression:
                case Linear(((variable, 1),), 0):
                    self._tighten_bounds(variable, low, high)
                case Linear():
                    self._restrict_sum(expression, [], low, high)
                case Sum(Linear() as linear, coefficients, operands):
                    self._restrict_sum(linear, list(zip(coefficients, operands, strict=True)), low, high)
                case Abs(operand):
                    self._restrict_expressions([operand], -high, high)
                case Max(items):
                    self._restrict_expressions(items, -INFINITY, high)
                case Min(items):
                    self._restrict_expressions(items, low, INFINITY)
                case Element(items, index):
                    self._restrict_expressions([index], 0, len(items) - 1)
                case Product(left, right):
                    for factor, other in ((left, right), (right, left)):
                        is_square = factor.key() == other.key()
                        if (
                            is_square
                            or _is_nonzero((low, high))
                            or _is_nonzero(other.compute_bounds(self.bounds))
                        ):
                            self._restrict_expressions([factor], min(low, -high), max(-low, high))

    def _restrict_sum(
        self, linear: Linear, nonlinear_terms: list[tuple[int, Expression]], low: int, high: int
    ) -> None:
        addends = [
            (coefficient, Linear.create_unvalidated(((variable, 1),)))
            for variable, coefficient in linear.terms
        ] + nonlinear_terms
        addend_bounds = [
            sorted(coefficient * bound for bound in addend.compute_bounds(self.bounds))
            for coefficient, addend in addends
        ]
        sum_min, sum_max = (
            linear.constant + sum(bounds[side] for bounds in addend_bounds) for side in (0, 1)
        )
        for (coefficient, addend), (addend_min, addend_max) in zip(addends, addend_bounds, strict=True):
            allowed_min, allowed_max = low - (sum_max - addend_max), high - (sum_min - addend_min)
            if coefficient > 0:
                self._restrict_expressions(
                    [addend], -(-allowed_min // coefficient), allowed_max // coefficient
                )
            elif coefficient < 0:
                self._restrict_expressions(
                    [addend], -(-allowed_max // coefficient), allowed_min // coefficient
                )

    def _tighten_bounds(self, variable: int, low: int, high: int) -> None:
        if variable not in self.unbounded_variables:
            return
        old_low, old_high = old = self.bounds[variable]
        low = max(low, old_low) if abs(low) <= MAX_MAGNITUDE else old_low
        high = min(high, old_high) if abs(high) <= MAX_MAGNITUDE else old_high
        bounds_infinite_side = -old_low == INFINITY != -low or old_high == INFINITY != high
        if low > high:
            self.is_infeasible = True
        elif bounds_infinite_side or (
            (low, high) != old and self.tightening_counts[variable] < MAX_TIGHTENINGS
        ):
            self.bounds[variable] = low, high
            self.tightening_counts[variable] += 1
            self.changed_variables.add(variable)


def _is_nonzero(bounds: Bounds) -> bool:
    return bounds[0] > 0 or bounds[1] < 0
