"""Translate CPMpy's expressions. In both systems, an undefined integer makes the nearest Boolean expression false."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from cpmpy.expressions.core import BoolVal, Expression
from cpmpy.expressions.globalconstraints import DirectConstraint
from cpmpy.expressions.variables import NegBoolView, _NumVarImpl
from cpmpy.solvers.ortools import CPM_ortools

from ...arrays import Array
from ...errors import InputError, format_truncated
from ...nodes import (
    And,
    Compare,
    Constraint,
    DistinctValues,
    Element,
    Implies,
    Linear,
    Max,
    Min,
    Not,
    Occurrences,
    Or,
    Quotient,
    Remainder,
)
from ...nodes.comparison import RELATIONS
from ...nodes.expression import to_expression, walk_nodes
from ...nodes.sums import sum_expressions
from ..model_builder import ModelBuilder
from .constraints import GLOBAL_BUILDERS, GLOBAL_TRANSLATORS
lazy from ..cpsat_proto import translate_submodel


def _build_comparison(relation: str, left: Any, right: Any) -> Any:
    return Compare(left, relation, right)


def _build_nd_element(array: Any, *indices: Any) -> Any:
    """Build `array[indices]`. Each index must be in range, not only the flat index."""
    flat_index, rows = 0, array
    for index in indices:
        flat_index, rows = flat_index * len(rows) + Element(range(len(rows)), index), rows[0]
    return Element(Array(array).flat, flat_index)


_OPERATORS: Mapping[str, Callable[..., Any]] = {
    **{relation: partial(_build_comparison, relation) for relation in RELATIONS},
    "and": lambda *operands: And(operands),
    "or": lambda *operands: Or(operands),
    "->": Implies,
    "not": Not,
    "sum": lambda *terms: sum_expressions(terms),
    "wsum": lambda weights, terms: sum_expressions(
        weight * term for weight, term in zip(weights, terms, strict=True)
    ),
    "sub": lambda left, right: left - right,
    "-": lambda operand: -operand,
    "mul": lambda left, right: left * right,
    "div": Quotient,
    "mod": Remainder,
    "pow": pow,
    "abs": abs,
    "min": lambda *items: Min(items),
    "max": lambda *items: Max(items),
    "element": Element,
    "nd_element": _build_nd_element,
    "count": Occurrences,
    "nvalue": lambda *items: DistinctValues(items),
    "nvalue_except": lambda items, excepted: DistinctValues([*items, excepted]) - 1,
}


class Translator:
    def __init__(self, variables: Mapping[str, Linear], builder: ModelBuilder) -> None:
        self.variables, self.builder = variables, builder
        self._cache: dict[int, Any] = {}

    def __call__(self, item: Any) -> Any:
        """Translate `item`, which is an expression, a constant or a nested list of them."""
        if isinstance(item, NegBoolView):
            return 1 - self(item._bv)
        if isinstance(item, _NumVarImpl):
            return self.variables[item.name]
        if isinstance(item, BoolVal):
            return to_expression(item.value())
        if isinstance(item, Expression):
            if id(item) not in self._cache:
                self._cache[id(item)] = to_expression(self._translate_expression(item))
            return self._cache[id(item)]
        if isinstance(item, np.ndarray):
            return self(item.tolist())
        if isinstance(item, list | tuple | range):
            return list(map(self, item))
        return to_expression(_convert_to_integer(item))

    def _translate_expression(self, item: Any) -> Any:
        item_type = type(item)
        name = "indomain" if item.name == "InDomain" else item.name  # its name in CPMpy 0.9, under --python
        if item_type is DirectConstraint:
            return self._translate_direct_constraint(item)
        if not item_type.__module__.startswith("cpmpy.") or name not in {
            *_OPERATORS,
            *GLOBAL_BUILDERS,
            *GLOBAL_TRANSLATORS,
        }:
            raise InputError(
                f"{item_type.__name__} ({name}) is not supported: post its decomposition instead"
            )
        if name in _OPERATORS:
            return _OPERATORS[name](*self(item.args))
        arguments: list[Any] = []

        def translate_argument(argument: Any) -> Any:
            arguments.append(self(argument))
            return arguments[-1]

        has_builder = name in GLOBAL_BUILDERS
        node = (
            GLOBAL_BUILDERS[name](*translate_argument(item.args))
            if has_builder
            else GLOBAL_TRANSLATORS[name](item, translate_argument, self.builder.domains)
        )
        return _propagate_undefinedness(Array(arguments).flat, node)

    def _translate_direct_constraint(self, constraint: Any) -> Any:
        """Translate a DirectConstraint by calling its CpModel method and reading the resulting proto."""
        solver = CPM_ortools()
        try:
            constraint.callSolver(solver, solver.ort_model)
        except Exception as error:
            raise InputError(
                f"the DirectConstraint {constraint.name} is not one for OR-Tools: {error}"
            ) from None
        proto_variables = enumerate(solver.ort_model.proto.variables)
        variables = {
            index: self.variables[variable.name] for index, variable in proto_variables if variable.name
        }
        constraints = translate_submodel(solver.ort_model, self.builder, variables)
        if not constraints or not constraint.name.lower().startswith("add"):
            raise InputError(f"the DirectConstraint {constraint.name} adds no constraint")
        return And(constraints)


def _propagate_undefinedness(arguments: Sequence[Any], node: Any) -> Any:
    """Make `node` undefined wherever one of `arguments` is, which a decomposition into Booleans could hide."""
    partial_terms = [
        0 * argument
        for argument in arguments
        if not isinstance(argument, Constraint)
        and any(
            isinstance(subexpression, Element | Quotient | Remainder)
            for subexpression in walk_nodes(argument)
        )
    ]
    if not partial_terms:
        return node
    return (
        And([sum_expressions(partial_terms) == 0, node])
        if isinstance(node, Constraint)
        else sum_expressions([*partial_terms, node])
    )


def _convert_to_integer(constant: Any) -> Any:
    if isinstance(constant, float | np.floating):
        if not float(constant).is_integer():
            raise InputError(f"the float {constant} is not supported: scale it to whole numbers")
        return int(constant)
    if not isinstance(constant, int | np.integer | np.bool_):
        raise InputError(f"{type(constant).__name__} is not supported: {format_truncated(constant)}")
    return constant
