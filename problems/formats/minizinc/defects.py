"""Detect the models whose solutions an old MiniZinc release changes in flattening."""

import re
from collections.abc import Collection

from ...errors import InputError
from ..flatzinc.syntax import Call, Model, Value, Variable
from .instrumentation import CONDITION_MARK, DEFINEDNESS_MARK

# Before this release, a predicate call that is a common subexpression requires its arguments to be defined in
# the root context. `p(a[i]) \/ b` then loses the solutions in which i is out of range.
PARTIAL_ARGUMENT_FIX = "2.7.1"
# Before this release, an optional variable whose domain is or becomes empty fails, instead of being absent.
EMPTY_OPTIONAL_DOMAIN_FIX = "2.8.0"
# Before this release, a product with a constant drops the definedness of its other factor.
# `b <-> a[i] * 3 = 3` then reads a[1] when i is out of range.
PARTIAL_FACTOR_FIX = "2.8.3"

# These overloads are flattened as calls, which keep the definedness of their arguments.
PRODUCT_OVERLOADS = """
function var int: '*'(var int: x, int: c) :: promise_total = lin_exp([c], [x], 0);
function var int: '*'(int: c, var int: x) :: promise_total = lin_exp([c], [x], 0);
"""
_UNDEFINED_VALUE = (
    "a possibly undefined value (an index out of range, a division by 0 or a `let` with a constraint)"
)


def is_older_than(version: str, release: str) -> bool:
    """Compare `version`, such as "MiniZinc 2.6.4", with `release`, such as "2.7.1"."""
    return list(map(int, re.findall(r"\d+", version))) < list(map(int, release.split(".")))


def find_definedness_marks(model: Model) -> list[Value]:
    return [call.arguments[0] for call in model.calls if call.name == DEFINEDNESS_MARK]


def check_partial_arguments(instrumented_model: Model, version: str) -> None:
    """Raise InputError if `instrumented_model` requires a precondition from outside the root context to hold."""
    if is_older_than(version, PARTIAL_ARGUMENT_FIX) and _is_definedness_required(instrumented_model):
        raise InputError(
            f"{version} can lose solutions of this model, which passes {_UNDEFINED_VALUE} to a predicate: "
            f"install MiniZinc {PARTIAL_ARGUMENT_FIX} or newer"
        )


def check_partial_factors(instrumented_model: Model, control_model: Model, version: str) -> None:
    """Raise InputError if `instrumented_model` omits a precondition.

    `control_model` is the same model flattened with PRODUCT_OVERLOADS.
    """
    if _count_mark_uses(instrumented_model) < _count_mark_uses(control_model):
        raise InputError(
            f"{version} can lose or add solutions of this model, which multiplies {_UNDEFINED_VALUE} by a "
            f"constant: install MiniZinc {PARTIAL_FACTOR_FIX} or newer"
        )


def _map_to_marks(model: Model) -> dict[Variable, set[Variable]]:
    """Map each marked variable to itself, and each conjunction of marked variables to those variables."""
    marks = {}
    for call in model.calls:
        if call.name in (DEFINEDNESS_MARK, CONDITION_MARK) and isinstance(call.arguments[0], Variable):
            marks[call.arguments[0]] = {call.arguments[0]}
    for call in model.calls:
        if _is_conjunction_of_marks(call, marks) and isinstance(call.arguments[1], Variable):
            marks[call.arguments[1]] = {mark for operand in call.arguments[0] for mark in marks[operand]}
    return marks


def _is_conjunction_of_marks(call: Call, marks: Collection[Variable]) -> bool:
    return call.name == "array_bool_and" and all(operand in marks for operand in call.arguments[0])


def _is_definedness_required(model: Model) -> bool:
    """Return whether a marked variable, or a conjunction of nothing but marked variables, is fixed to true."""
    marks = _map_to_marks(model)
    return True in find_definedness_marks(model) or any(
        _is_conjunction_of_marks(call, marks) and call.arguments[1] is True for call in model.calls
    )


def _count_mark_uses(model: Model) -> int:
    """Count the uses of marked variables in the other constraints, directly or through a conjunction."""
    marks, use_count = _map_to_marks(model), 0
    for call in model.calls:
        if call.name in (DEFINEDNESS_MARK, CONDITION_MARK) or _is_conjunction_of_marks(call, marks):
            continue
        for argument in call.arguments:
            values = argument if isinstance(argument, list) else [argument]
            use_count += sum(len(marks.get(value, ())) for value in values if isinstance(value, Variable))
    return use_count


def check_optional_domains(warnings: str, optional_names: Collection[str], version: str) -> None:
    """Raise InputError if `warnings` attribute an inconsistency to the declaration of an optional variable."""
    _, _, inconsistency = warnings.partition("model inconsistency detected")
    if not inconsistency or not is_older_than(version, EMPTY_OPTIONAL_DOMAIN_FIX):
        return
    declared_names = re.findall(r"in variable declaration (?:for )?'?([^'\n]+)", inconsistency)
    if "var opt" in inconsistency or any(name in optional_names for name in declared_names):
        raise InputError(
            f"{version} loses the solutions in which an optional variable with an empty domain is absent: "
            f"install MiniZinc {EMPTY_OPTIONAL_DOMAIN_FIX} or newer"
        )
