"""A linear sum is <= 0, == 0 or, on two variables, != 0. Each is posted as other constraints."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array
from ..engine.layout import Layout
from ..presolve.bitsets import get_value_range, is_single_word
from ..presolve.views import LinearSum, Literal
from .binary_table import BinaryTable
from .clause import Clause
from .linear_le import LinearLessEqual
from .table import TableConstraint
from .ternary_sum import TernarySum

MAX_BINARY_ASSIGNMENTS = 1 << 13
MAX_TERNARY_ASSIGNMENTS = 1 << 18


class LinearConstraint(NamedTuple):
    linear_sum: LinearSum
    relation: str

    @property
    def scope(self) -> Sequence[int]:
        return self.linear_sum.scope

    def is_satisfied_by(self, value: Array) -> Array:
        return value <= 0 if self.relation == "<=" else value == 0 if self.relation == "==" else value != 0

    def is_small_binary(self, domains: Sequence[Domain]) -> bool:
        return (
            len(scope := self.scope) == 2
            and len(domains[scope[0]]) * len(domains[scope[1]]) <= MAX_BINARY_ASSIGNMENTS
        )

    def to_binary_table(self, layout: Layout) -> BinaryTable:
        scope, domains, (constant, terms, literals) = self.scope, layout.domains, self.linear_sum
        shape = [(scope.index(variable), coefficient) for variable, coefficient in terms]
        shape += [(scope.index(literal.variable), literal.true_mask, weight) for literal, weight in literals]
        key = self.relation, constant, *shape, *(domains[variable] for variable in scope)
        template = layout.get_shared(
            key,
            lambda: BinaryTable.build(
                scope, ~self.is_satisfied_by(self.linear_sum.evaluate_grid(scope, domains)), domains
            ),
        )
        return BinaryTable(scope, template.conflict_masks)

    def to_less_equal(self, domains: Sequence[Domain], sign: int = 1) -> LinearLessEqual:
        """Return `sign` * sum <= 0, with each two-valued single-word variable converted to a literal."""
        literals, terms = [(literal, sign * weight) for literal, weight in self.linear_sum.literals], []
        for variable, coefficient in self.linear_sum.terms:
            domain = domains[variable]
            if len(domain) == 2 and is_single_word(domain):
                gap = domain[1] - domain[0]
                literals.append((Literal(variable, 1 << gap, 1), sign * coefficient * gap))
            elif len(domain) > 1:
                terms.append((variable, sign * coefficient))
        sum_min, sum_max = self.linear_sum.compute_bounds(domains)
        positive_literals = [
            (literal, weight) if weight > 0 else (~literal, -weight) for literal, weight in literals
        ]
        return LinearLessEqual(positive_literals, terms, -sum_min if sign > 0 else sum_max)

    def post_propagators(self, layout: Layout) -> None:
        domains = layout.domains
        is_domain_consistent = self.relation == "==" and not layout.propagators_only and len(self.scope) <= 3
        is_domain_consistent = is_domain_consistent and any(
            len(domains[variable]) > 2 for variable, _ in self.linear_sum.terms
        )
        if self.relation == "!=" or (is_domain_consistent and self.is_small_binary(domains)):
            self.to_binary_table(layout).post_propagators(layout)
        elif is_domain_consistent and (constraint := self._to_domain_consistent(domains)):
            constraint.post_propagators(layout)
        else:
            sum_min, sum_max = self.linear_sum.compute_bounds(domains)
            for sign in (1, -1) if self.relation == "==" else (1,):
                if (sum_max if sign > 0 else -sum_min) > 0:
                    _simplify_to_clause(self.to_less_equal(domains, sign)).post_propagators(layout)

    def _to_domain_consistent(self, domains: Sequence[Domain]) -> TernarySum | TableConstraint | None:
        scope, (constant, terms, literals) = self.scope, self.linear_sum
        is_unit = not literals and all(
            abs(coefficient) == 1 and is_single_word(domains[variable]) for variable, coefficient in terms
        )
        if is_unit and len(terms) == 3 and abs(sign := sum(coefficient for _, coefficient in terms)) == 1:
            return TernarySum(
                [variable for variable, _ in sorted(terms, key=lambda term: term[1] != sign)], sign * constant
            )
        if prod(len(get_value_range(domains[variable])) for variable in scope) > MAX_TERNARY_ASSIGNMENTS:
            return None
        table = TableConstraint.from_bit_indices(
            scope, np.argwhere(self.linear_sum.evaluate_grid(scope, domains) == 0), True, domains
        )
        return table if len(table.rows) else None


def _simplify_to_clause(inequality: LinearLessEqual) -> LinearLessEqual | Clause:
    weights = [weight for _, weight in inequality.literals]
    if inequality.terms or not weights or not 0 < sum(weights) - inequality.slack <= min(weights):
        return inequality
    return Clause([~literal for literal, _ in inequality.literals])
