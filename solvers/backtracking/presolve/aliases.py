"""Eliminate constants, affine aliases and reified unary constraints on small variables.

A counted variable is only replaced by a counted one, so the count is preserved.
"""

from functools import lru_cache
from typing import NamedTuple

from ....problems import Compare, Constraint, Define, In, Instance, Linear
from ....problems.domains import Domain, compute_intersection, from_runs, get_domain_runs
from ...runtime.context import iterate_cancellable
from .bitsets import encode_mask, is_single_word
from .views import AffineView, LinearSum, Literal


class UnsatisfiableError(Exception):
    """The model has no solution."""


class ReducedModel(NamedTuple):
    domains: list[Domain]
    original_indices: list[int]
    """The index in the instance of each retained variable."""
    views: list[LinearSum]
    """Each variable of the instance, in terms of the retained variables."""
    constraints: list[Constraint]
    """The constraints that the views do not imply."""


def eliminate_aliases(instance: Instance, keeps_constants: bool = False) -> ReducedModel:
    """Raise UnsatisfiableError if a domain becomes empty. Only the legacy partition sets `keeps_constants`."""
    if not all(instance.domains):
        raise UnsatisfiableError
    aliases = _AliasTable(instance, keeps_constants)
    constraints = [
        constraint
        for constraint in iterate_cancellable(instance.constraints, 100)
        if not aliases.try_merge_alias(constraint)
    ]
    constraints = [
        constraint
        for constraint in iterate_cancellable(constraints, 100)
        if not aliases.try_replace_by_literal(constraint)
    ]
    retained = [variable for variable in range(len(instance.domains)) if aliases.is_retained(variable)]
    new_indices = {variable: index for index, variable in enumerate(retained)}
    return ReducedModel(
        [aliases.domains[variable] for variable in retained],
        retained,
        [
            aliases.build_view(variable, new_indices)
            for variable in iterate_cancellable(range(len(instance.domains)), 1000)
        ],
        constraints,
    )


@lru_cache(maxsize=4096)
def filter_by_comparison(domain: Domain, factor: int, constant: int, relation: str) -> Domain:
    """Return the values of `domain` for which `factor` * value + `constant` has `relation` to 0."""
    return Compare(Linear.create_unvalidated(((0, factor),), constant), relation).filter_domain(domain)


def compute_preimage(domain: Domain, factor: int, constant: int, targets: Domain) -> Domain:
    """Return the values of `domain` for which `factor` * value + `constant` is in `targets`."""
    runs = (
        (lower - constant, upper - constant)[:: 1 if factor > 0 else -1]
        for lower, upper in get_domain_runs(targets)
    )
    return compute_intersection(
        domain, from_runs((-(-first // factor), last // factor) for first, last in runs)
    )


class _AliasTable:
    def __init__(self, instance: Instance, keeps_constants: bool) -> None:
        self.domains, self._counted = list(instance.domains), instance.counted
        self._drops_constants = not keeps_constants
        self._copies: dict[int, AffineView] = {}
        self._literals: dict[int, Literal] = {}
        """For a two-valued variable, the literal that is true if it takes its higher value."""
        self._literal_variables: set[int] = set()

    def is_retained(self, variable: int) -> bool:
        is_constant = self._drops_constants and len(self.domains[variable]) == 1
        return not (is_constant or variable in self._copies or variable in self._literals)

    def try_merge_alias(self, constraint: Constraint) -> bool:
        if type(constraint) is not Compare or constraint.relation != "==":
            return False
        match constraint.expression:
            case Linear([(first, 1 | -1 as first_sign), (second, 1 | -1 as second_sign)], constant):
                source, alias = sorted(
                    [self._resolve_alias(first, first_sign), self._resolve_alias(second, second_sign)]
                )
            case _:
                return False
        if alias.variable < self._counted or source.variable == alias.variable:
            return False
        sign, offset = -source.sign * alias.sign, -alias.sign * (constant + source.offset + alias.offset)
        self._copies[alias.variable] = AffineView(source.variable, offset, sign)
        source_domain, alias_domain = self.domains[source.variable], self.domains[alias.variable]
        if (sign, offset, source_domain) != (1, 0, alias_domain):
            self.domains[source.variable] = compute_preimage(source_domain, sign, offset, alias_domain)
        if not self.domains[source.variable]:
            raise UnsatisfiableError
        return True

    def try_replace_by_literal(self, constraint: Constraint) -> bool:
        match constraint:
            case Define(
                Linear([(result, 1)], 0),
                Compare(Linear([term], constant)) | In(Linear([term], constant)) as node,
            ):
                boolean, operand = self._resolve_alias(result), self._resolve_alias(term[0])
            case _:
                return False
        domain = self.domains[operand.variable]
        if not (self._can_replace(boolean.variable, operand.variable) and is_single_word(domain)):
            return False
        affine_map = domain, term[1] * operand.sign, constant + term[1] * operand.offset
        values = (
            filter_by_comparison(*affine_map, node.relation)
            if isinstance(node, Compare)
            else compute_preimage(*affine_map, node.values)
        )
        literal = Literal.build(operand.variable, encode_mask(values, domain), self.domains)
        self._literals[boolean.variable] = literal if boolean.sign > 0 else ~literal
        self._literal_variables.add(operand.variable)
        return True

    def build_view(self, variable: int, new_indices: dict[int, int]) -> LinearSum:
        original, offset, sign = self._resolve_alias(variable)
        if original in new_indices:
            return LinearSum(offset, ((new_indices[original], sign),))
        min_value = offset + sign * self.domains[original][0]
        if (literal := self._literals.get(original)) is None:
            return LinearSum(min_value)
        if literal.variable < 0:
            return LinearSum(min_value + sign * literal.true_mask)
        return LinearSum(min_value, (), ((Literal(new_indices[literal.variable], *literal[1:]), sign),))

    def _can_replace(self, boolean: int, operand: int) -> bool:
        is_free = (
            boolean != operand and boolean not in self._literal_variables and len(self.domains[boolean]) == 2
        )
        keeps_count = boolean >= self._counted or operand < self._counted
        return is_free and keeps_count and self.is_retained(boolean) and self.is_retained(operand)

    def _resolve_alias(self, variable: int, sign: int = 1) -> AffineView:
        """Return `sign` * `variable` as a view of a variable that is not an alias."""
        offset = 0
        while (copy := self._copies.get(variable)) is not None:
            variable, offset, sign = copy.variable, offset + sign * copy.offset, sign * copy.sign
        return AffineView(variable, offset, sign)
