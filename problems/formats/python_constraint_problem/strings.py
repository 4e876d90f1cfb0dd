"""Constraints that are strings. Each becomes an expression if that keeps its Python meaning, or else a function."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from ...errors import InputError, format_truncated
from ...limits import MAX_DEPTH, MAX_LISTED, MAX_MAGNITUDE
from ...nodes import And, Constraint, Expression, IfThenElse, Max, Min, Not, Or
from ...nodes.expression import to_constraint, to_expression
from ...nodes.sums import get_constant_value, sum_expressions
from .functions import FunctionTranslator

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_AGGREGATES: dict[str, Callable[[Any], Any]] = {
    "min": Min,
    "max": Max,
    "sum": sum_expressions,
    "all": And,
    "any": Or,
}


class _Untranslatable(Exception):
    """No expression node has exactly the meaning of the syntax node, exceptions included."""


def translate_string(text: str, translator: FunctionTranslator) -> Any:
    """Translate `text`, a Python expression in the names of `translator.variables`."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError, ValueError:
        raise InputError(f"the constraint {format_truncated(text)} is not a Python expression") from None
    names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    scope = [name for name in dict.fromkeys(names) if name in translator.variables]
    try:
        if all(map(translator.has_int_values, scope)):
            constraint = _Translator(translator).translate_condition(tree.body)
            if _measure_depth(constraint) < MAX_DEPTH:
                return constraint
    except _Untranslatable, InputError, RecursionError:
        pass
    function = eval(f"lambda {', '.join(scope)}: ({ast.unparse(tree)})", {})
    return translator.translate_function(function, scope, repr(text))


def _measure_depth(node: Expression) -> int:
    return 1 + max(map(_measure_depth, node.children), default=0)


class _Translator:
    def __init__(self, translator: FunctionTranslator) -> None:
        self._variables, self._domains = translator.variables, translator.domains

    def translate_condition(self, node: ast.expr) -> Constraint:
        """Return the constraint `bool(node)`."""
        if isinstance(node, ast.BoolOp):
            return (And if isinstance(node.op, ast.And) else Or)(map(self.translate_condition, node.values))
        value = self._translate_value(node)
        return value if isinstance(value, Constraint) else to_constraint(value != 0)

    def _translate_value(self, node: ast.expr) -> Expression:
        value = to_expression(self._build_value(node))
        if max(map(abs, value.compute_bounds(self._domains))) > MAX_MAGNITUDE:
            raise _Untranslatable
        return value

    def _build_value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.Name(name) if name in self._variables:
                return self._variables[name]
            case ast.UnaryOp(ast.Not(), operand):
                return Not(self.translate_condition(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._translate_value(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._translate_value(operand)
            case ast.BinOp(left, symbol, right) if type(symbol) in _OPERATORS:
                return self._build_arithmetic(
                    self._translate_value(left), symbol, self._translate_value(right)
                )
            case ast.BoolOp(symbol, operands):  # its value is that of the last operand that Python evaluates
                values: list[Any] = [self._translate_value(operand) for operand in reversed(operands)]
                if isinstance(symbol, ast.And):
                    return reduce(lambda result, value: IfThenElse(value != 0, result, 0), values)
                return reduce(lambda result, value: IfThenElse(value != 0, value, result), values)
            case ast.IfExp(condition, if_true, if_false):
                branches = map(self._translate_value, (if_true, if_false))
                return IfThenElse(self.translate_condition(condition), *branches)
            case ast.Compare(left, symbols, operands):
                comparisons = list(map(self._build_comparison, symbols, pairwise([left, *operands])))
                return comparisons[0] if len(comparisons) == 1 else And(comparisons)
            case ast.Call(ast.Name(name), arguments, []) if name not in self._variables:
                return self._build_builtin_call(name, arguments)
        raise _Untranslatable

    def _build_arithmetic(self, left: Expression, symbol: ast.operator, right: Expression) -> Any:
        low, high = right.compute_bounds(self._domains)
        if isinstance(symbol, ast.FloorDiv | ast.Mod) and low <= 0 <= high:
            variable = getattr(right, "variable", None)
            if variable is None or 0 in self._domains[variable]:
                raise _Untranslatable  # the operation may raise ZeroDivisionError
        if isinstance(symbol, ast.Pow) and low < 0:
            raise _Untranslatable  # the result may be a float
        return _OPERATORS[type(symbol)](left, right)

    def _build_comparison(self, symbol: ast.cmpop, operands: tuple[ast.expr, ast.expr]) -> Constraint:
        left = self._translate_value(operands[0])
        if type(symbol) in _OPERATORS:
            return _OPERATORS[type(symbol)](left, self._translate_value(operands[1]))
        match symbol, operands[1]:
            case ast.In() | ast.NotIn(), ast.Tuple(elements) | ast.List(elements) | ast.Set(elements):
                is_member = Or(left == self._translate_value(element) for element in elements)
            case ast.In() | ast.NotIn(), ast.Call(ast.Name("range"), arguments, []):
                limits: list[Any] = [
                    get_constant_value(self._translate_value(argument)) for argument in arguments
                ]
                if "range" in self._variables or None in limits or not 0 < len(limits) < 4 or 0 in limits[2:]:
                    raise _Untranslatable
                if len(range(*limits)) > MAX_LISTED:
                    raise _Untranslatable
                is_member = left.is_in(range(*limits))
            case _:
                raise _Untranslatable
        return is_member if isinstance(symbol, ast.In) else Not(is_member)

    def _build_builtin_call(self, name: str, arguments: list[ast.expr]) -> Any:
        match name, arguments:
            case "abs", [operand]:
                return abs(self._translate_value(operand))
            case "all" | "any", [ast.Tuple(elements) | ast.List(elements)]:
                return _AGGREGATES[name](list(map(self.translate_condition, elements)))
            case "min" | "max" | "sum", [ast.Tuple(elements) | ast.List(elements)] if elements:
                return _AGGREGATES[name](list(map(self._translate_value, elements)))
            case "min" | "max", [_, _, *_]:
                return _AGGREGATES[name](list(map(self._translate_value, arguments)))
        raise _Untranslatable
