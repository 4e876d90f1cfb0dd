"""The operators of XCSP3's functional notation, such as `eq(add(x,y),z)`."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ...nodes import (
    Abs,
    AllDifferent,
    And,
    Compare,
    Constraint,
    IfThenElse,
    Implies,
    Max,
    Min,
    Not,
    Or,
    Power,
    Quotient,
    Remainder,
    Xor,
)
from ...nodes.sums import sum_expressions

RELATIONS = {"lt": "<", "le": "<=", "ge": ">=", "gt": ">", "eq": "==", "ne": "!="}


class Operator(NamedTuple):
    build: Callable[..., Any]
    min_arity: int
    max_arity: float
    boolean_count: int | None = 0
    """The number of leading operands that are Boolean, or None if all are."""


def build_product(*factors: Any) -> Any:
    """Multiply `factors` as a balanced tree, to limit the expression depth."""
    half = len(factors) // 2
    return build_product(*factors[:half]) * build_product(*factors[half:]) if half else factors[0]


def _make_relation_builder(relation: str) -> Callable[..., Constraint]:
    def build_node(*operands: Any) -> Constraint:
        if len(operands) == 2:
            return Compare(operands[0], relation, operands[1])
        return AllDifferent(operands) if relation == "!=" else And(build_comparison_chain(operands, relation))

    return build_node


def build_comparison_chain(items: Sequence[Any], relation: str) -> list[Constraint]:
    return [Compare(left, relation, right) for left, right in pairwise(items)]


def _make_variadic_operator(build_node: Callable[[Any], Any], boolean_count: int | None = 0) -> Operator:
    return Operator(lambda *operands: build_node(operands), 1, math.inf, boolean_count)


OPERATORS = {
    "neg": Operator(lambda a: -a, 1, 1),
    "abs": Operator(Abs, 1, 1),
    "sqr": Operator(lambda a: Power(a, 2), 1, 1),
    "add": _make_variadic_operator(sum_expressions),
    "sub": Operator(lambda a, b: sum_expressions([a, -b]), 2, 2),
    "mul": Operator(build_product, 1, math.inf),
    "div": Operator(Quotient, 2, 2),
    "mod": Operator(Remainder, 2, 2),
    "pow": Operator(Power, 2, 2),
    "dist": Operator(lambda a, b: Abs(a - b), 2, 2),
    "min": _make_variadic_operator(Min),
    "max": _make_variadic_operator(Max),
    **{name: Operator(_make_relation_builder(relation), 2, math.inf) for name, relation in RELATIONS.items()},
    "not": Operator(Not, 1, 1, None),
    "and": _make_variadic_operator(And, None),
    "or": _make_variadic_operator(Or, None),
    "xor": _make_variadic_operator(Xor, None),
    "iff": Operator(_make_relation_builder("=="), 2, math.inf, None),
    "imp": Operator(Implies, 2, 2, None),
    "if": Operator(IfThenElse, 3, 3, 1),
}
