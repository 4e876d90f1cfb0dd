"""Keys that are equal for nodes of two models only if the nodes have equal values."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .nodes import AllDifferent, And, Compare, IsTrue, Linear, Max, Min, Or, Product, Sum, Xor
from .nodes.call import Call

COMMUTATIVE_KINDS = {AllDifferent, Max, Min, Product, Xor}

type Indices = Mapping[int, int] | Sequence[int]
type _Terms = frozenset[tuple[Any, int]]
_NO_TERMS: _Terms = frozenset()


def build_key(node: Any, indices: Indices, constants: Mapping[int, int]) -> Hashable:
    """Return the key of `node` with each variable v replaced by `indices[v]`.

    An index in `constants` is replaced by its value. The key ignores the order of commutative operands and of an
    equation's sides.
    """
    kind = type(node)
    if kind is Linear:
        return _build_linear_key(node, indices, constants)
    if kind is IsTrue:
        return node.kind, build_key(node.expression, indices, constants)
    if kind is Or or kind is And:
        return node.kind, frozenset([build_key(operand, indices, constants) for operand in node.operands])
    if kind is Sum:
        return _build_sum_key(node, indices, constants)
    if kind is Compare:
        key = terms, constant, parts = _build_sum_key(node.expression, indices, constants)
        if node.relation == "<=":
            return node.relation, key
        return node.relation, frozenset([key, (_negate_terms(terms), -constant, _negate_terms(parts))])
    if kind in COMMUTATIVE_KINDS:
        operand_counts = Counter(build_key(child, indices, constants) for child in node.children)
        return node.kind, frozenset(operand_counts.items()), getattr(node, "exceptions", None)
    if kind is Call:
        return node.remap_variables(indices).key()
    return node.kind, *node.map_children(lambda child: build_key(child, indices, constants))


def _build_linear_key(node: Any, indices: Indices, constants: Mapping[int, int]) -> tuple[_Terms, int]:
    coefficients, constant = {}, node.constant
    for variable, coefficient in node.terms:
        if (index := indices[variable]) in constants:
            constant += coefficient * constants[index]
        elif total := coefficients.pop(index, 0) + coefficient:
            coefficients[index] = total
    return frozenset(coefficients.items()), constant


def _build_sum_key(node: Any, indices: Indices, constants: Mapping[int, int]) -> tuple[_Terms, int, _Terms]:
    """Return the terms, the constant and the non-linear parts of `node`, which need not be a Sum."""
    if type(node) is Linear:
        return *_build_linear_key(node, indices, constants), _NO_TERMS
    if type(node) is not Sum:
        return _NO_TERMS, 0, frozenset([(build_key(node, indices, constants), 1)])
    coefficients: dict[Hashable, int] = {}
    for coefficient, part in zip(node.coefficients, node.parts, strict=True):
        key = build_key(part, indices, constants)
        coefficients[key] = coefficients.get(key, 0) + coefficient  # kept at 0, as it may be undefined
    return *_build_linear_key(node.linear, indices, constants), frozenset(coefficients.items())


def _negate_terms(terms: _Terms) -> _Terms:
    return frozenset([(operand, -coefficient) for operand, coefficient in terms]) if terms else terms
