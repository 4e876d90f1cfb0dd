"""Evaluate function nodes in Python, which python-constraint accepts without a decomposition."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ....problems import (
    Abs,
    And,
    Compare,
    DistinctValues,
    Element,
    Expression,
    FloorDivide,
    IfThenElse,
    In,
    Max,
    Min,
    Modulo,
    Occurrences,
    Or,
    Power,
    Product,
    Xor,
)
from ....problems.lowering import as_linears
from ....problems.nodes.call import Call

RELATIONS = {"==": operator.eq, "!=": operator.ne, "<=": operator.le}

# Each evaluator takes the node, and the values of its children in order.
_FUNCTIONS: Mapping[Any, Callable[[Any, Sequence[int]], int]] = {
    Abs: lambda _, values: abs(values[0]),
    DistinctValues: lambda _, values: len(set(values)),
    Element: lambda _, values: values[values[-1]],
    FloorDivide: lambda _, values: values[0] // values[1],
    IfThenElse: lambda _, values: values[2 - values[0]],
    Max: lambda _, values: max(values),
    Min: lambda _, values: min(values),
    Modulo: lambda _, values: values[0] % values[1],
    Occurrences: lambda _, values: values[:-1].count(values[-1]),
    Power: lambda _, values: values[0] ** values[1],
    Product: lambda _, values: values[0] * values[1],
}
_PREDICATES: Mapping[Any, Callable[[Any, Sequence[int]], int]] = {
    And: lambda _, values: all(values),
    Call: lambda node, values: bool(node.function(*values)),
    Compare: lambda node, values: RELATIONS[node.relation](values[0], 0),
    In: lambda node, values: values[0] in node.values,
    Or: lambda _, values: any(values),
    Xor: lambda _, values: sum(values) % 2,
}
NATIVE, REIFIED = (*_FUNCTIONS, Call), tuple(_PREDICATES)


def build_evaluator(node: Expression) -> Callable[[Mapping[int, int]], int]:
    """Return a function that evaluates `node` on an assignment, which maps variable indices to values."""
    function = {**_FUNCTIONS, **_PREDICATES}[type(node)]
    children = [(child.constant, child.terms) for child in as_linears(node.children)]
    return lambda assignment: int(
        function(
            node,
            [
                constant + sum([coefficient * assignment[variable] for variable, coefficient in terms])
                for constant, terms in children
            ],
        )
    )
