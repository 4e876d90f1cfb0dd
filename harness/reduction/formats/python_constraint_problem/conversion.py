"""Convert a Problem to terms. A name or a value that is no Python literal becomes the string of its `repr`."""

import ast
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from math import prod
from numbers import Integral
from typing import Any

from .....problems.domains import normalize_domain
from .....problems.formats.python_constraint_problem.constraints import find_defining_class, to_function
from .....problems.formats.python_constraint_problem.functions import ALWAYS_TABULATED
from .....problems.formats.python_constraint_problem.values import ValueEncoding
from .....problems.serialization import pickle_by_value
from ..terms import Call, Term, Variable
from .model import Function, ProblemModel, tabulate_function
from .strings import convert_string

# Where the library's constraints store their constructors' arguments, in the order of the parameters.
ARGUMENT_ATTRIBUTES = (
    *("target_var", "sum_vars", "product_vars", "_exactsum", "_minsum", "_maxsum", "_exactprod", "_minprod"),
    *("_maxprod", "_multipliers", "_set", "_n", "_exact"),
)


class ProblemConverter:
    def __init__(self, problem: Any) -> None:
        self._problem, self._encoding = problem, ValueEncoding(problem._variables)
        self._variables = {
            key: Variable(key if isinstance(key, str) and key.isidentifier() else repr(key))
            for key in problem._variables
        }
        self._literals = {
            key: {code: _to_literal(value) for code, value in values.items()}
            for key, values in self._encoding.values.items()
        }

    def convert_problem(self) -> ProblemModel:
        """Return the model, whose variables are in the order of the Problem's."""
        constraints = [
            self._convert_constraint(constraint, list(scope or self._variables))
            for constraint, scope in self._problem._constraints
        ]
        constraints += (convert_string(text, self._variables) for text in self._problem._str_constraints)
        values = {self._variables[key].name: literals for key, literals in self._literals.items()}
        return ProblemModel(
            {name: normalize_domain(list(literals)) for name, literals in values.items()},
            tuple(constraints),
            keys={variable.name: _to_literal(key) for key, variable in self._variables.items()},
            values=values,
        )

    def _convert_constraint(self, constraint: Any, keys: Sequence[Hashable]) -> Call:
        scope = tuple(self._variables[key] for key in keys)
        if (function := to_function(constraint, keys)) is None:
            attributes = (name for name in ARGUMENT_ATTRIBUTES if getattr(constraint, name, None) is not None)
            arguments = (self._convert_argument(name, getattr(constraint, name)) for name in attributes)
            return Call(find_defining_class(constraint).__name__, (scope, *arguments))
        function = self._adapt_to_literals(function, keys)
        columns = [list(self._literals[key].values()) for key in keys]
        if prod(map(len, columns)) > ALWAYS_TABULATED:
            return Call(Function(pickle_by_value(function)), scope)
        return tabulate_function(function, scope, columns)

    def _convert_argument(self, attribute: str, value: Any) -> Term:
        match attribute:
            case "target_var":
                return self._variables[value]
            case "sum_vars" | "product_vars":
                return tuple(self._variables[key] for key in value)
            case "_multipliers":
                return tuple(map(_to_literal, value))
            case "_set":
                members = (member for member in self._encoding.codes if member in value)
                return tuple(repr(_to_literal(member)) for member in members)
        return _to_literal(value)

    def _adapt_to_literals(
        self, function: Callable[..., Any], keys: Sequence[Hashable]
    ) -> Callable[..., Any]:
        """Return `function` of the literals that stand for the values of the variables `keys`."""
        columns = [
            dict(zip(self._literals[key].values(), self._encoding.values[key].values(), strict=True))
            for key in keys
        ]
        return lambda *row: function(*(column[literal] for column, literal in zip(columns, row, strict=True)))


def _to_literal(value: Any) -> Any:
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(value)) == value:
            return value
    return int(value) if isinstance(value, Integral) else repr(value)
