"""Parse a symmetry such as `rows(a,b)`, and resolve its names among an instance's counted variables."""

import re
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from ..arrays import Name, attach_names, variables
from ..errors import InputError, format_names
from ..instance import Instance
from .declarations import (
    Columns,
    Complement,
    Cycle,
    Positions,
    Reversal,
    Rows,
    SetMembers,
    Square,
    Symmetry,
    Values,
    Vertices,
)
from .optional_values import PLACEHOLDER, is_placeholder_excluded

SYMMETRY_KINDS = {
    kind.__name__.lower(): kind
    for kind in (Rows, Columns, Vertices, Positions, Cycle, Reversal, Values, Complement, Square)
}
DEFAULT_NAME = "x"
ABSENT_LABEL = "<>"


class _Argument(NamedTuple):
    name: Name
    items: Any
    """Its variable, or its nested sequences of variables."""


def parse_symmetry(text: str, instance: Instance) -> Symmetry:
    match = re.fullmatch(r"\s*(\w+)\s*\((.*\S.*)\)\s*", text)
    if match is None or match[1] not in SYMMETRY_KINDS:
        raise InputError(
            f"write KIND(ARRAY) or KIND(ARRAY,ARRAY), where KIND is one of {', '.join(SYMMETRY_KINDS)}"
        )
    if re.search(rf"\)\W*({'|'.join(SYMMETRY_KINDS)})\s*\(", match[2]):
        raise InputError("it names several symmetries: give each its own --symmetry")
    kind = SYMMETRY_KINDS[match[1]]
    names = instance.counted_names or [Name(DEFAULT_NAME, (instance.counted,))]
    items = attach_names(variables(instance.counted), names)
    declared = {name.name: _Argument(name, items[name.name]) for name in names}
    name_list, *exceptions = re.split(r"\s+except\s+", match[2], maxsplit=1)
    arguments = [_resolve_name(word, declared, instance) for word in _split_list(name_list)]
    has_sets = [name.is_set for name, _ in arguments]
    if exceptions and (not issubclass(kind, Values) or any(has_sets)):
        raise InputError("only values(ARRAY) and complement(ARRAY) of integers take `except`")
    if kind is Complement and any(has_sets):
        raise InputError("its arrays must hold integers, not sets")
    if all(has_sets) and (kind is Values or _are_scalar_sets(arguments)):
        _require_same_members(arguments)
        if kind is not Values:
            return kind([argument.items for argument in arguments])
    arrays = [argument.items for argument in arguments if argument.name.shape]
    if scalars := [argument.items for argument in arguments if not argument.name.shape]:
        arrays.append(scalars)
    if not issubclass(kind, Values):
        return kind(*arrays)
    if all(has_sets):
        return SetMembers(*arrays)
    if any(has_sets):
        raise InputError("its arrays must all hold sets, or all hold integers")
    codes = {label: code for name, _ in arguments for code, label in name.labels}
    fixed = []
    if ABSENT_LABEL in codes:
        fixed.append(codes[ABSENT_LABEL])
        if is_placeholder_excluded(instance, Values(*arrays).variables):
            fixed.append(PLACEHOLDER)
    fixed += (_parse_value(word, codes) for text in exceptions for word in _split_list(text))
    return kind(*arrays, fixed=fixed)


def _are_scalar_sets(arguments: Sequence[_Argument]) -> bool:
    """Return whether `arguments` are a sequence of sets. A single set is the sequence of its possible members."""
    return len(arguments) > 1 and all(len(name.shape) == 1 for name, _ in arguments)


def _require_same_members(arguments: Sequence[_Argument]) -> None:
    """Raise InputError unless one index stands for one member in all the sets of `arguments`."""
    for (first, _), (second, _) in pairwise(arguments):
        if first.axes[-1:] != second.axes[-1:]:
            raise InputError(f"the sets {first.name} and {second.name} differ in their possible members")


def _split_list(text: str) -> list[str]:
    """Split `text` at its commas. One inside brackets, as in x[1,2], is part of an item."""
    return [word.strip() for word in re.split(r",(?![^\[(]*[\])])", text)]


def _parse_value(word: str, codes: dict[str, int]) -> int:
    if word in codes:
        return codes[word]
    if re.fullmatch(r"-?[0-9]{1,19}", word) is None:
        raise InputError(f"{word!r} is no integer, and no label of the arrays' values")
    return int(word)


def _resolve_name(word: str, declared: dict[str, _Argument], instance: Instance) -> _Argument:
    if (argument := declared.get(word) or _collect_indexed_scalars(word, declared)) is not None:
        return argument
    if any(name.name == word and name.size for name in instance.names):
        raise InputError(f"{word} is not counted: select the counted variables with --on")
    raise InputError(f"no counted variable is named {word!r}: the model has {format_names(list(declared))}")


def _collect_indexed_scalars(word: str, declared: dict[str, _Argument]) -> _Argument | None:
    """Return the scalars named like `word_1_2` or `word[1,2]` as an array, or None if there are none."""
    pattern = re.compile(rf"{re.escape(word)}((?:[\W_]*\d++)+)[\W_]*")
    elements = {
        tuple(map(int, re.findall(r"\d+", match[1]))): argument
        for name, argument in declared.items()
        if not argument.name.shape and (match := pattern.fullmatch(name))
    }
    if not elements:
        return None
    axes: Sequence[list[int]] = [sorted(set(indices)) for indices in zip(*elements, strict=False)]
    if elements.keys() != set(product(*axes)):
        raise InputError(
            f"the {len(elements):,} variables whose names are {word} and indices do not form a complete array"
        )
    name = next(iter(elements.values())).name._replace(name=word, shape=tuple(map(len, axes)))
    return _Argument(name, attach_names([elements[index].items for index in product(*axes)], [name])[word])
