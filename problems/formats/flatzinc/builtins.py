"""FlatZinc's integer and Boolean predicates. One that is undefined for its arguments is false."""

from functools import partial
from typing import Any

from ...nodes import (
    And,
    Compare,
    Element,
    IfThenElse,
    Linear,
    Max,
    Min,
    Not,
    Or,
    Power,
    Quotient,
    Remainder,
    Xor,
)
from ...nodes.sums import get_constant_value, merge_terms
from .predicates import define_predicates, zip_arguments

_RELATIONS = {"eq": "==", "ne": "!=", "le": "<=", "lt": "<", "ge": ">=", "gt": ">"}


def _build_comparison(relation: str, left: Linear, right: Linear) -> Compare:
    return Compare(left, relation, right if right.terms else right.constant)


def _build_linear_comparison(
    relation: str, coefficients: list[int], items: list[Linear], bound: Linear
) -> Compare:
    terms, constant = [], 0
    for coefficient, item in (*zip_arguments(coefficients, items), (-1, bound)):
        constant += coefficient * item.constant
        for variable, term_coefficient in item.terms:
            terms.append((variable, coefficient * term_coefficient))
    return Compare(Linear.create_unvalidated(merge_terms(terms), constant), relation)


def _build_power(base: Linear, exponent: Linear, result: Linear) -> Any:
    """Return result == base ** exponent. A negative `exponent` gives 1 div base ** -exponent."""
    if (constant := get_constant_value(exponent)) is not None and constant >= 0:
        return result == Power(base, exponent)
    power = Power(base, abs(exponent))
    return result == IfThenElse(exponent >= 0, power, Quotient(1, power))


_ELEMENT_NAMES = "array_int_element array_bool_element array_var_int_element array_var_bool_element"

PREDICATES = define_predicates(
    *(
        (f"int_{name} bool_{name}", "var_int var_int", partial(_build_comparison, relation))
        for name, relation in _RELATIONS.items()
    ),
    *(
        (
            f"int_lin_{name} bool_lin_{name}",
            "par_int[] var_int[] var_int",
            partial(_build_linear_comparison, relation),
        )
        for name, relation in _RELATIONS.items()
    ),
    ("bool2int", "var_int var_int", lambda a, b: a == b),
    ("bool_not", "var_int var_int", lambda a, b: a + b == 1),
    ("bool_clause", "var_bool[] var_bool[]", lambda positive, negated: Or([*positive, *map(Not, negated)])),
    ("int_abs", "var_int var_int", lambda a, result: result == abs(a)),
    ("int_negate", "var_int var_int", lambda a, result: result == -a),
    ("int_plus", "var_int var_int var_int", lambda a, b, result: result == a + b),
    ("int_minus", "var_int var_int var_int", lambda a, b, result: result == a - b),
    ("int_times", "var_int var_int var_int", lambda a, b, result: result == a * b),
    ("int_div", "var_int var_int var_int", lambda a, b, result: result == Quotient(a, b)),
    ("int_mod", "var_int var_int var_int", lambda a, b, result: result == Remainder(a, b)),
    ("int_min", "var_int var_int var_int", lambda a, b, result: result == Min([a, b])),
    ("int_max", "var_int var_int var_int", lambda a, b, result: result == Max([a, b])),
    ("int_pow int_pow_fixed gecode_int_pow", "var_int var_int var_int", _build_power),
    ("array_int_minimum minimum_int", "var_int var_int[]", lambda result, items: result == Min(items)),
    ("array_int_maximum maximum_int", "var_int var_int[]", lambda result, items: result == Max(items)),
    (
        f"{_ELEMENT_NAMES} array_var_int_element_nonshifted array_var_bool_element_nonshifted",
        "var_int var_int[] var_int",
        lambda index, items, result: result == Element(items, index - 1),
    ),
    (
        "gecode_int_element gecode_bool_element",
        "var_int par_int var_int[] var_int",
        lambda index, first, items, result: result == Element(items, index - first),
    ),
) | define_predicates(
    ("bool_and", "var_bool var_bool", lambda a, b: And([a, b])),
    ("bool_or", "var_bool var_bool", lambda a, b: Or([a, b])),
    ("bool_xor", "var_bool var_bool", lambda a, b: Xor([a, b])),
    ("array_bool_and", "var_bool[]", And),
    ("array_bool_or", "var_bool[]", Or),
    ("array_bool_xor", "var_bool[]", Xor),
    accepts_result=True,
)
