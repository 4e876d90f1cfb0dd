"""The library's constraint classes, and the user's subclasses of them.

A Call pickles `_compare_total` and `_call_subclass` by name, so renaming either changes the hash of a model.
"""

import operator
import re
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import pairwise
from math import prod
from numbers import Integral
from typing import Any

import constraint as library

from ...errors import InputError
from ...nodes import AllDifferent, And, Not
from ...nodes.sums import sum_expressions
from .functions import FunctionTranslator

_ARITHMETIC = re.compile(r"(Variable)?(Exact|Min|Max)(Sum|Prod)Constraint")
_RELATIONS = {"Exact": operator.eq, "Min": operator.ge, "Max": operator.le}
DECIMALS = 10  # the library rounds a sum or a product of floats


def find_defining_class(constraint: Any) -> type:
    """Return the class that defines the behaviour of `constraint`."""
    return next(base for base in type(constraint).__mro__ if {"__call__", "preProcess"} & vars(base).keys())


def translate_constraint(constraint: Any, scope: Sequence[Hashable], translator: FunctionTranslator) -> Any:
    defining_class = find_defining_class(constraint)
    name, items = defining_class.__name__, translator.get_items(scope)
    if defining_class.__module__.partition(".")[0] != "constraint":
        return _translate_subclass(constraint, scope, translator)
    if arithmetic := _ARITHMETIC.fullmatch(name):
        return _translate_arithmetic(constraint, arithmetic, scope, translator)
    match name:
        case "FunctionConstraint":
            label = getattr(constraint._func, "__name__", "function").strip("<>")
            return translator.translate_function(constraint._func, scope, label)
        case "AllDifferentConstraint":
            return AllDifferent(items)
        case "AllEqualConstraint":
            return And(first == second for first, second in pairwise(items))
        case "InSetConstraint" | "NotInSetConstraint" | "SomeInSetConstraint" | "SomeNotInSetConstraint":
            return _translate_membership(constraint, name, scope, translator)
    raise InputError(f"{name} is not supported")


def _translate_membership(
    constraint: Any, name: str, scope: Sequence[Hashable], translator: FunctionTranslator
) -> Any:
    memberships = []
    for variable, item in zip(scope, translator.get_items(scope), strict=True):
        values = translator.encoding.values[variable].items()
        is_member = item.is_in(code for code, value in values if value in constraint._set)
        memberships.append(Not(is_member) if "Not" in name else is_member)
    if not name.startswith("Some"):
        return And(memberships)
    return (
        sum_expressions(memberships) == constraint._n
        if constraint._exact
        else sum_expressions(memberships) >= constraint._n
    )


def _translate_arithmetic(
    constraint: Any, name: re.Match[str], scope: Sequence[Hashable], translator: FunctionTranslator
) -> Any:
    has_target, relation, operation = name.groups()
    multipliers = list(getattr(constraint, "_multipliers", None) or ())
    if has_target:
        operands = constraint.sum_vars if operation == "Sum" else constraint.product_vars
        scope, bounds = [*operands, constraint.target_var], []
    else:
        bounds = [getattr(constraint, f"_{relation}{operation}".lower())]
    predicate = partial(
        _compare_total, _RELATIONS[relation], sum if operation == "Sum" else prod, multipliers, bounds
    )
    is_integer = all(isinstance(number, Integral) for number in (*multipliers, *bounds))
    if is_integer and translator.encoding.integer_variables.issuperset(scope):
        return predicate(*translator.get_items(scope))
    return translator.translate_function(predicate, scope, name[0])


def _compare_total(
    relation: Any, combine: Any, multipliers: list[Any], bounds: list[Any], *arguments: Any
) -> Any:
    """Compare `arguments`, which are numbers or expressions. If `bounds` is empty, the last one is the bound."""
    *operands, bound = *arguments, *bounds
    result = combine(map(operator.mul, operands, multipliers) if multipliers else operands)
    return relation(round(result, DECIMALS) if isinstance(result, float) else result, bound)


def to_function(constraint: Any, scope: Sequence[Hashable]) -> Callable[..., Any] | None:
    """Return the user's code in `constraint` as a function of the values of `scope`, or None if it has none."""
    defining_class = find_defining_class(constraint)
    if defining_class.__module__.partition(".")[0] != "constraint":
        return partial(_call_subclass, constraint, scope)
    return constraint._func if defining_class is library.FunctionConstraint else None


def _translate_subclass(constraint: Any, scope: Sequence[Hashable], translator: FunctionTranslator) -> Any:
    name = type(constraint).__name__
    if type(constraint).preProcess is not library.Constraint.preProcess:
        raise InputError(f"{name} is not supported, as its preProcess may change the problem")
    return translator.translate_function(partial(_call_subclass, constraint, scope), scope, name)


def _call_subclass(constraint: Any, scope: Sequence[Hashable], *values: Any) -> Any:
    """Call `constraint` on the complete assignment of `values` to `scope`, with singleton domains."""
    assignments = dict(zip(scope, values, strict=True))
    domains = {variable: library.Domain([value]) for variable, value in assignments.items()}
    return constraint(scope, domains, assignments, False)
