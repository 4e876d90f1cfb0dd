"""Parse `--assume`: values for some variables, with the names, indices and labels that the model uses."""

import re
from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple
lazy from difflib import get_close_matches

from ...problems import And, Constraint, InputError, Instance, Linear
from ...problems.arrays import Name
from ...problems.errors import format_truncated

_BOOLEANS = {"false": 0, "true": 1}
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_QUOTES = "'\""

type Assumptions = str | Mapping[str, object]


class Assumption(NamedTuple):
    text: str
    constraint: Constraint


class _Target(NamedTuple):
    """One element of an array, or a scalar. A set has a 0/1 variable for each possible member."""

    text: str
    name: Name
    first_variable: int


def parse_assumptions(assumptions: Assumptions, instance: Instance) -> list[Assumption]:
    """Parse `assumptions`, such as "x[1]=2,y=0" or {"x[1]": 2, "y": 0}. Raise InputError for a bad name or value."""
    if isinstance(assumptions, str):
        pairs = [_split_assignment(item) for item in _split_items(assumptions)]
    elif isinstance(assumptions, Mapping):
        pairs = [(str(name), _format_value(value)) for name, value in assumptions.items()]
    else:
        raise InputError(
            f"assume is a text such as 'x[1]=2,y=0' or a dict, not {format_truncated(assumptions)}"
        )
    targets_by_name = _index_targets(instance)
    return [
        Assumption(f"{target.text} = {element_value}", _build_constraint(target, element_value))
        for name, value in pairs
        for target, element_value in _expand_values(name, _find_targets(name, targets_by_name), value)
    ]


def _format_value(value: object) -> str:
    if isinstance(value, set | frozenset):
        return f"{{{','.join(sorted(map(_format_value, value)))}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_format_value, value))}]"
    return str(value)


def _split_items(text: str) -> list[str]:
    """Split `text` at the commas and semicolons outside brackets and quotes."""
    items, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += _NESTING.get(token, 0)
        if token in ",;" and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


def _split_assignment(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(.*[^\s=<>!])\s*==?\s*([^\s=].*)", text, re.DOTALL)):
        raise InputError(
            f"--assume takes NAME=VALUE pairs such as 'x[1]=2,y=0', not {format_truncated(text)}"
        )
    return match[1], match[2]


def _normalize_name(text: str) -> str:
    """Return one spelling for x[1, 2], x[1][2] and x[(1,2)], and for a name with and without quotes."""
    return re.sub(r"""[\s'"]|(?<=\[)\(|\)(?=\])""", "", text.replace("][", ","))


def _index_targets(instance: Instance) -> dict[str, _Target | list[_Target]]:
    """Map each element and each array, by its exact and by its normalized name."""
    named_count = sum(name.size for name in instance.names)
    unnamed = (Name(instance.get_variable_name(index)) for index in range(named_count, instance.counted))
    targets_by_name: dict[str, _Target | list[_Target]] = {}
    start = 0
    for name in (*instance.names, *unnamed):
        array, width = name, 1
        if name.is_set:
            array, width = Name(name.name, name.shape[:-1], name.axes[:-1]), name.shape[-1]
        targets = [_Target(array.format_element(i), name, start + i * width) for i in range(array.size)]
        targets_by_name.setdefault(name.name, targets)
        targets_by_name.update((target.text, target) for target in targets)
        start += name.size
    return {_normalize_name(text): value for text, value in targets_by_name.items()} | targets_by_name


def _find_targets(
    name: str, targets_by_name: Mapping[str, _Target | list[_Target]]
) -> _Target | list[_Target]:
    for spelling in (name, _normalize_name(name)):
        if spelling in targets_by_name:
            return targets_by_name[spelling]
    if isinstance(array := targets_by_name.get(name.partition("[")[0]), list) and array:
        advice = f"the elements run from {array[0].text} to {array[-1].text}"
    else:
        array_names = dict.fromkeys(text.partition("[")[0] for text in targets_by_name)
        suggestions = get_close_matches(name, array_names, n=5, cutoff=0)
        advice = f"the closest names are {', '.join(suggestions)}" if suggestions else "it has no variables"
    raise InputError(f"--assume: the model has no variable {format_truncated(name)}: {advice}")


def _expand_values(name: str, targets: _Target | list[_Target], value: str) -> Iterator[tuple[_Target, str]]:
    """Yield each of `targets` with its part of `value`. For an array that is a list, in which `_` is any value."""
    if isinstance(targets, _Target):
        yield targets, value
        return
    values = list(_flatten_list(value))
    if not value.startswith("[") or len(values) != len(targets):
        raise InputError(
            f"--assume: {name} is an array, so it takes a list of {len(targets):,} values or _, "
            f"not {format_truncated(value)}"
        )
    array = targets[0].name if targets else Name(name)
    shape = array.shape[:-1] if array.is_set else array.shape
    if not _has_shape(value, shape):
        raise InputError(
            f"--assume: {name} has the shape {' x '.join(map(str, shape))}, "
            f"unlike the rows of {format_truncated(value)}"
        )
    yield from (pair for pair in zip(targets, values, strict=True) if pair[1] != "_")


def _has_shape(text: str, shape: tuple[int, ...]) -> bool:
    """Return whether the list `text` has the rows of an array of `shape`, or is flat and has all its elements."""
    if text.startswith("[|"):
        rows = [row for row in text[1:-1].split("|") if row.strip()]
        return all(len(_split_items(row)) == shape[-1] for row in rows)
    items = _split_items(text[1:-1])
    if not any(item.startswith("[") for item in items):
        return len(list(_flatten_list(text))) == prod(shape)
    return shape[:1] == (len(items),) and all(_has_shape(item, shape[1:]) for item in items)


def _flatten_list(text: str) -> Iterator[str]:
    if text.startswith("[") and text.endswith("]"):
        for item in _split_items(text[1:-1].replace("|", ",")):
            yield from _flatten_list(item)
    else:
        yield text


def _build_constraint(target: _Target, value: str) -> Constraint:
    name, start = target.name, target.first_variable
    if not name.is_set:
        return Linear([(start, 1)]) == _parse_value(target, value)
    possible_members = name.axes[-1] if name.axes else tuple(map(str, range(name.shape[-1])))
    if not re.fullmatch(r"\{.*\}|<>", value):
        raise InputError(f"--assume: {target.text} is a set such as {{1,3}}, not {format_truncated(value)}")
    members = set(_split_items(value.strip("{}")))
    if unknown_members := members.difference(possible_members):
        raise InputError(f"--assume: {target.text} cannot contain {format_truncated(min(unknown_members))}")
    return And(
        Linear([(variable, 1)]) == int(member in members)
        for variable, member in enumerate(possible_members, start)
    )


def _parse_value(target: _Target, text: str) -> int:
    """Return the code of `text`. An integer that is the code of a label is refused, unless that is a Boolean."""
    labels = dict(target.name.labels)
    codes = {label.strip(_QUOTES): code for code, label in labels.items()}
    if text.strip(_QUOTES) in codes:
        return codes[text.strip(_QUOTES)]
    code = int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else _BOOLEANS.get(text.lower())
    if code is not None and labels.get(code, "true").lower() in _BOOLEANS:
        return code
    expected = f"one of {format_truncated(list(labels.values()))}" if labels else "an integer"
    raise InputError(f"--assume: {target.text} takes {expected}, not {format_truncated(text)}")
