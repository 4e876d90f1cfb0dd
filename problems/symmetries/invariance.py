"""Prove from its constraints alone that a permutation maps a model's solutions to solutions.

A constraint holds on the image if its image, in a normal form, is one of the constraints. Otherwise it may be small
enough to compare by nogoods: the combinations of literals that it forbids. The test is sound but incomplete.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..domains import MAX_TUPLE_SIZE, Domain
from ..nodes import (
    Abs,
    AllDifferent,
    And,
    Cardinality,
    Compare,
    Constraint,
    Cumulative,
    DistinctValues,
    Expression,
    In,
    IsTrue,
    Linear,
    Max,
    Min,
    NoOverlap,
    Occurrences,
    Or,
    Packing,
    Product,
    Sum,
    Xor,
)
from ..nodes.comparison import RELATIONS
from ..union_find import find_roots
from .nogoods import NogoodIndex
from .permutations import Permutation, find_variable_images

TRUE = "true"

type ValueMap = dict[int, int] | None
type Substitution = Mapping[int, tuple[int, ValueMap]]
"""For a variable, the one whose value replaces it, and the map that is applied to that value."""


class InvarianceProver:
    def __init__(self, domains: Sequence[Domain], constraints: Iterable[Constraint]) -> None:
        """Prepare the model with `domains`, of which none is empty, and `constraints`."""
        self._domains, self._constraints = domains, list(_iterate_conjuncts(constraints))
        self._aliases = find_roots(_iterate_equal_pairs(self._constraints, domains))
        self._nogoods = NogoodIndex(domains, self._constraints)

    def is_invariant(self, permutation: Permutation) -> bool:
        """Return True if `permutation` is a symmetry. False means that it is not proved."""
        if not self._preserves_domains(permutation):
            return False
        images = find_variable_images(permutation, self._domains)
        if images is None:
            return self._nogoods.is_assignment_preserved(permutation) and self._nogoods.are_images_implied(
                self._constraints, permutation
            )
        substitution = {target: (source, values) for source, (target, values) in images.items()}
        normalizer = _Normalizer(self._domains, self._aliases, substitution)
        unmatched = [
            constraint
            for constraint in self._constraints
            if not substitution.keys().isdisjoint(constraint.scope)
            and normalizer.compute_key(constraint) not in self._keys
        ]
        return self._nogoods.are_images_implied(unmatched, permutation)

    @cached_property
    def _keys(self) -> set[Hashable]:
        return {TRUE, *map(_Normalizer(self._domains, self._aliases, {}).compute_key, self._constraints)}

    def _preserves_domains(self, permutation: Permutation) -> bool:
        domains = self._domains
        return all(
            domains[variable] == domains[target]
            if value is None
            else (value in domains[variable]) == (image in domains[target])
            for (variable, value), (target, image) in permutation.items()
        )


def _iterate_conjuncts(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    for constraint in constraints:
        match constraint:
            case And(operands):
                yield from _iterate_conjuncts(operands)
            case Cardinality(items, values, counts, closed) if all(type(item) is Linear for item in items):
                yield from (
                    Occurrences(items, value) == count for value, count in zip(values, counts, strict=True)
                )
                if closed:
                    yield from (item.is_in(values) for item in items)
            case _:
                yield constraint


def _iterate_equal_pairs(
    constraints: Iterable[Constraint], domains: Sequence[Domain]
) -> Iterator[tuple[int, int]]:
    for constraint in constraints:
        match constraint:
            case Compare(Linear(((left, coefficient), (right, opposite)), 0), "==") if (
                coefficient == -opposite and domains[left] == domains[right]
            ):
                yield left, right


class _Normalizer:
    """Computes keys of nodes after a substitution. Nodes with equal keys have equal values in every solution."""

    def __init__(
        self, domains: Sequence[Domain], aliases: Mapping[int, int], substitution: Substitution
    ) -> None:
        self._domains, self._aliases, self._substitution = domains, aliases, substitution
        self._cache: dict[int, tuple[Expression, Hashable]] = {}  # inlined definitions are shared

    def compute_key(self, node: Expression) -> Hashable:
        if id(node) not in self._cache:
            self._cache[id(node)] = node, self._compute_uncached(node)
        return self._cache[id(node)][1]

    def _compute_uncached(self, node: Any) -> Hashable:
        match node:
            case (
                Compare(Linear(((variable, _),)))
                | In(Linear(((variable, _),)))
                | IsTrue(Linear(((variable, _),)))
            ) if len(self._domains[variable]) <= MAX_TUPLE_SIZE:
                return self._compute_unary_key(node, variable)
            case Compare(expression, relation):
                return self._compute_comparison_key(expression, relation)
            case Linear() | Sum():
                return self._compute_linear_key(node, 1)
            case Occurrences(items, Linear(())) if all(type(item) is Linear for item in items):
                return self._compute_linear_key(node, 1)
            case Abs(operand):
                return node.kind, frozenset(self._compute_linear_key(operand, sign) for sign in (1, -1))
            case AllDifferent(items) | DistinctValues(items) if not getattr(node, "exceptions", ()) and (
                variables := self._find_renamed_variables(items)
            ):
                return node.kind, _to_multiset(variables)
            case AllDifferent(items):
                return node.kind, _to_multiset(map(self.compute_key, items)), node.exceptions
            case And() | Or() | Xor() | Min() | Max() | Product() | DistinctValues():
                return node.kind, _to_multiset(map(self.compute_key, node.children))
            case NoOverlap() | Cumulative() | Packing():
                fields = dict(zip(node.fields, node.map_children(self.compute_key), strict=True))
                columns = [fields.pop(name) for name in node.fields if type(getattr(node, name)) is tuple]
                return node.kind, _to_multiset(zip(*columns, strict=True)), *fields.values()
        return node.kind, *node.map_children(self.compute_key)

    def _substitute_variable(self, variable: int) -> tuple[int, ValueMap]:
        source, values = self._substitution.get(variable, (variable, None))
        return self._aliases.get(source, source), values

    def _compute_unary_key(self, constraint: Constraint, variable: int) -> Hashable:
        source, values = self._substitute_variable(variable)
        domain, allowed = self._domains[source], []
        for value in domain:
            assignment: Any = {variable: value if values is None else values[value]}
            if constraint.is_satisfied(assignment):
                allowed.append(value)
        return (
            TRUE if len(allowed) == len(domain) else ("literal", source if allowed else None, tuple(allowed))
        )

    def _compute_comparison_key(self, expression: Expression, relation: str) -> Hashable:
        key = terms, constant = self._compute_linear_key(expression, 1)
        if not terms and RELATIONS[relation](constant, 0):
            return TRUE
        if relation == "<=":
            return relation, key
        match expression:
            case Linear(((left, coefficient), (right, opposite)), 0) if coefficient == -opposite and (
                variables := self._find_renamed_variables([Linear([(left, 1)]), Linear([(right, 1)])])
            ):
                return (
                    TRUE
                    if relation == "==" and len(set(variables)) == 1
                    else (relation, _to_multiset(variables))
                )
        return relation, frozenset([key, self._compute_linear_key(expression, -1)])

    def _compute_linear_key(self, expression: Expression, sign: int) -> tuple[frozenset[Hashable], int]:
        coefficients: dict[Hashable, int] = {}
        constant = self._collect_terms(expression, sign, coefficients)
        # A variable may cancel. Any other term stays, as it may be undefined.
        return frozenset(
            item for item in coefficients.items() if item[1] or type(item[0]) is not int
        ), constant

    def _collect_terms(self, node: Expression, factor: int, coefficients: dict[Hashable, int]) -> int:
        """Add the terms of `factor` * `node` to `coefficients`, and return its constant."""

        def add_term(key: Hashable, coefficient: int) -> None:
            coefficients[key] = coefficients.get(key, 0) + factor * coefficient

        match node:
            case Sum(linear, weights, parts):
                addends = zip((1, *weights), (linear, *parts), strict=True)
                return sum(
                    self._collect_terms(part, factor * weight, coefficients) for weight, part in addends
                )
            case Occurrences(items, Linear((), value)) if all(type(item) is Linear for item in items):
                return sum(self._collect_terms(item == value, factor, coefficients) for item in items)
            case Linear(terms, constant):
                for variable, coefficient in terms:
                    source, values = self._substitute_variable(variable)
                    if len(domain := self._domains[source]) == 1:
                        constant += coefficient * (domain[0] if values is None else values[domain[0]])
                    elif values is None:
                        add_term(source, coefficient)
                    elif (line := _fit_line(values)) is not None:
                        add_term(source, coefficient * line[0])
                        constant += coefficient * line[1]
                    else:
                        add_term((source, frozenset(values.items())), coefficient)
                return factor * constant
        add_term(self.compute_key(node), 1)
        return 0

    def _find_renamed_variables(self, items: Sequence[Expression]) -> list[int] | None:
        """Return the substitutes of `items`, if those are variables whose values one injective map renames."""
        variables: list[Any] = [getattr(item, "variable", None) for item in items]
        if None in variables:
            return None
        substitutes = list(map(self._substitute_variable, variables))
        if any(values for _, values in substitutes):
            if any(len(self._domains[source]) > MAX_TUPLE_SIZE for source, _ in substitutes):
                return None
            pairs = {
                (value, value if values is None else values[value])
                for source, values in substitutes
                for value in self._domains[source]
            }
            if not len(pairs) == len(dict(pairs)) == len({image for _, image in pairs}):
                return None
        return [source for source, _ in substitutes]


def _fit_line(values: dict[int, int]) -> tuple[int, int] | None:
    """Return the slope and the intercept of `values`, which has at least two items, if both are integers."""
    (first, first_image), (second, second_image), *_ = values.items()
    slope = (second_image - first_image) // (second - first)
    intercept = first_image - slope * first
    return (slope, intercept) if all(slope * old + intercept == new for old, new in values.items()) else None


def _to_multiset(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())
