"""Encode a short linear inequality over *order literals*, each of which states a lower bound of one variable.

`x <= y` then needs one clause for each value, where an MDD has an edge for each pair of values.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ...domains import Domain
from ...lowering import as_linear
from ...nodes import Compare, Expression
from .clauses import TRUE, Clauses

MIN_DOMAIN_SIZE = 6  # of some variable; below it, the clauses over values are as few


class OrderedTerm(NamedTuple):
    values: Sequence[int]
    """In ascending order."""
    order_literals: Sequence[int]
    """Literal i is true exactly when the term is at least values[i]."""

    def multiply_by(self, factor: int) -> OrderedTerm:
        values = [factor * value for value in self.values]
        if factor > 0:
            return OrderedTerm(values, self.order_literals)
        return OrderedTerm(values[::-1], [TRUE, *(-literal for literal in self.order_literals[:0:-1])])


def is_short_inequality(node: Expression, domains: Sequence[Domain]) -> bool:
    """Return whether the flat `node` is an inequality on at most two integer variables and one Boolean."""
    if type(node) is not Compare or node.relation != "<=":
        return False
    sizes = sorted(len(domains[variable]) for variable, _ in as_linear(node.expression).terms)
    return 0 < len(sizes) <= 3 and sizes[-1] >= MIN_DOMAIN_SIZE and (len(sizes) < 3 or sizes[0] <= 2)


def enforce_inequality(clauses: Clauses, terms: Sequence[OrderedTerm], bound: int, *exemptions: int) -> None:
    """Require that the sum of `terms` is at most `bound`, unless one of the literals `exemptions` is true."""
    (values, order_literals), *other_terms = sorted(terms, key=lambda term: len(term.values))
    first_index = bisect_right(values, bound - sum(term.values[-1] for term in other_terms))
    violating_index = bisect_right(values, bound - sum(term.values[0] for term in other_terms))
    for index in range(first_index, violating_index):
        enforce_inequality(clauses, other_terms, bound - values[index], *exemptions, -order_literals[index])
    if violating_index < len(values):
        clauses.add_clause(*exemptions, -order_literals[violating_index])


def reify_inequality(clauses: Clauses, terms: Sequence[OrderedTerm], bound: int) -> int:
    """Return a literal that is true exactly when the sum of `terms` is at most `bound`."""
    result = clauses.create_variable()
    enforce_inequality(clauses, terms, bound, -result)
    enforce_inequality(clauses, [term.multiply_by(-1) for term in terms], -bound - 1, result)
    return result
