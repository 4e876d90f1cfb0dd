"""The operands of constraints: literals, affine views of one variable, and linear sums of both."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ....problems.domains import Bounds, Domain
from ...jit.decorators import Array
from .bitsets import get_domain_mask, get_value_range, to_value_array, unpack_bits


class Literal(NamedTuple):
    """A unary predicate on a single-word variable. It is a Boolean that needs no variable of its own."""

    variable: int
    true_mask: int
    false_mask: int
    """The masks of the values that satisfy the predicate, and of the other values."""

    @staticmethod
    def build(variable: int, mask: int, domains: Sequence[Domain]) -> Literal:
        complement = get_domain_mask(domains[variable]) & ~mask
        return FALSE if not mask else TRUE if not complement else Literal(variable, mask, complement)

    def __invert__(self) -> Literal:
        return Literal(self.variable, self.false_mask, self.true_mask)


TRUE, FALSE = Literal(-1, 1, 0), Literal(-1, 0, 1)


class AffineView(NamedTuple):
    """sign * variable + offset."""

    variable: int
    offset: int = 0
    sign: int = 1

    def __neg__(self) -> AffineView:
        return AffineView(self.variable, -self.offset, -self.sign)

    @property
    def linear_sum(self) -> LinearSum:
        return LinearSum(self.offset, ((self.variable, self.sign),))


class LinearSum(NamedTuple):
    constant: int = 0
    terms: tuple[tuple[int, int], ...] = ()
    """(variable, coefficient), sorted, with no coefficient 0."""
    literals: tuple[tuple[Literal, int], ...] = ()
    """(literal, weight). The weight is added if the literal is true."""

    @staticmethod
    def build(constant: int, addends: Iterable[tuple[LinearSum, int]]) -> LinearSum:
        """Return `constant` plus `addends`, which are pairs of a sum and its factor."""
        terms: dict[int, int] = {}
        literals: dict[Literal, int] = {}
        for addend, factor in addends:
            constant += factor * addend.constant
            for variable, coefficient in addend.terms:
                terms[variable] = terms.get(variable, 0) + factor * coefficient
            for literal, weight in addend.literals:
                literals[literal] = literals.get(literal, 0) + factor * weight
        nonzero_terms = sorted([term for term in terms.items() if term[1]])
        return LinearSum(
            constant,
            tuple(nonzero_terms),
            tuple([(literal, weight) for literal, weight in literals.items() if weight]),
        )

    @property
    def scope(self) -> tuple[int, ...]:
        variables = [variable for variable, _ in self.terms]
        if self.literals:
            variables = sorted({*variables, *(literal.variable for literal, _ in self.literals)})
        return tuple(variables)

    def scale_by(self, factor: int, constant: int = 0) -> LinearSum:
        return LinearSum.build(constant, [(self, factor)])

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        lower = upper = self.constant
        for variable, coefficient in self.terms:
            at_min, at_max = coefficient * domains[variable][0], coefficient * domains[variable][-1]
            lower, upper = (
                (lower + at_min, upper + at_max) if coefficient > 0 else (lower + at_max, upper + at_min)
            )
        for _, weight in self.literals:
            lower, upper = (lower, upper + weight) if weight > 0 else (lower + weight, upper)
        return lower, upper

    def evaluate_grid(self, scope: Sequence[int], domains: Sequence[Domain]) -> Array:
        """Evaluate the sum on an array with one axis for the value range of each variable of `scope`."""
        value_ranges = {variable: to_value_array(get_value_range(domains[variable])) for variable in scope}
        contributions = {
            variable: np.zeros_like(value_range) for variable, value_range in value_ranges.items()
        }
        for variable, coefficient in self.terms:
            contributions[variable] += coefficient * value_ranges[variable]
        for (variable, true_mask, _), weight in self.literals:
            contributions[variable] += weight * unpack_bits(true_mask, len(contributions[variable]))
        return sum(np.ix_(*contributions.values()), np.int64(self.constant))
