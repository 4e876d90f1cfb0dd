"""Recover the user's constraints from the flat model of a source that `constraint_marks` has rewritten."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from ...instance import Instance
from ...locations import DECLARATION, Location
from ..flatzinc.syntax import Call, Model, Value, Variable
from .constraint_marks import CONSTRAINT_MARK, MarkSite

MAX_NESTING_DEPTH = 12
_CONNECTIVES = ("array_bool_and", "array_bool_or", "bool_clause_reif")


def extract_constraints(model: Model, sites: Sequence[MarkSite]) -> dict[Location, Call]:
    """Remove the markers from `model`, and the reifications that only they use.

    Return a call for each marked constraint, by location and in source order. A connective's operands may be calls.
    """
    marks, reifications, other_calls = [], {}, []
    for call in model.calls:
        if call.name.startswith(CONSTRAINT_MARK):
            marks.append(call)
        elif _is_reification(call) and call.arguments[-1] not in reifications:
            reifications[call.arguments[-1]] = call
        else:
            other_calls.append(call)
    use_counts = Counter(_list_variables([*other_calls, *marks, *reifications.values()]))

    def inline_reification(value: Value, depth: int) -> Value:
        """Return the call that `value` reifies, or `value` if inlining would copy a connective or nest too deeply."""
        if (call := reifications.get(value)) is None:
            return value
        *operands, _ = call.arguments
        if call.name in _CONNECTIVES:
            if depth > MAX_NESTING_DEPTH or (depth and use_counts[value] > 2):
                return value
            operands = [[inline_reification(item, depth + 1) for item in items] for items in operands]
        return call._replace(arguments=[*operands, True])

    calls: dict[Location, Call] = {}
    for mark in sorted(marks, key=lambda mark: mark.arguments[0]):
        site_index, (name, *loop_values), condition, *requirements = mark.arguments
        if condition is True:
            continue
        call = inline_reification(condition, 0)
        if requirements or not isinstance(call, Call):
            call = Call("bool_clause", [[call], requirements], mark.position)
        location, loop_names = sites[site_index]
        loop_indices = tuple(
            (loop_name, value)
            for loop_name, value in zip(loop_names, loop_values, strict=True)
            if "X_INTRODUCED" not in value  # a loop over an array of variables
        )
        calls[location._replace(name=name, loop_indices=loop_indices, ordinal=len(calls))] = call
    pending = [*_list_variables([*other_calls, *calls.values()]), model.goal and model.goal.value]
    while pending:
        if (call := reifications.pop(pending.pop(), None)) is not None:
            other_calls.append(call)
            pending += _list_variables([call])
    retained_ids = set(map(id, other_calls))
    model.calls = [call for call in model.calls if id(call) in retained_ids]
    return calls


def locate_constraints(instance: Instance, locations: Sequence[Location]) -> Instance:
    """Give `locations` to the last constraints of `instance`. The others exclude only what the declarations do."""
    declarations = [DECLARATION] * (len(instance.constraints) - len(locations))
    return instance.attach_locations(partial(list, [*declarations, *locations]))


def _is_reification(call: Call) -> bool:
    """Return whether `call` only makes its last argument, an unfixed variable, equal to a constraint's truth value."""
    if not (call.name.endswith("_reif") or call.name in _CONNECTIVES):
        return False
    result = call.arguments[-1]
    return isinstance(result, Variable) and len(result.domain or ()) == 2


def _list_variables(values: list[Value]) -> list[Variable]:
    """Return each occurrence of a variable in `values`, and in their nested calls and lists."""
    variables = []
    for value in values:
        if type(value) is Variable:
            variables.append(value)
        elif type(value) is list:
            variables += _list_variables(value)
        elif type(value) is Call:
            variables += _list_variables(value.arguments)
    return variables
