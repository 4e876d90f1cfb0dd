"""Read CSPLib's `.param` files for queens: completion and excluded diagonals (prob079), and blocked (prob080).

name                  holds                                   numbered from
init                  [row, column] of each placed queen      0
blocks                [row, column] of each blocked square    1
sumdiags, diffdiags   row + column, and column - row          0
diags                 [row + column, 1], or [row - column + n - 1, 0]
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import FilePath, InputError, format_truncated
from .layout import Layout

SUFFIX = ".param"
LIST_PARAMETERS = ("init", "blocks", "diags", "sumdiags", "diffdiags")
# Each of these parameters must equal the length of the longest of its lists.
LENGTH_PARAMETERS = {
    "given_queens": ("init", "blocks"),
    "blocked_squares": ("blocks",),
    "numsum": ("sumdiags",),
    "numdiff": ("diffdiags",),
}
_KNOWN_PARAMETERS = ("n", "numdiags", *LIST_PARAMETERS, *LENGTH_PARAMETERS)
_COMMENT_OR_HEADER = re.compile(r"[$#%].*|(?im:^[ \t]*language[ \t]+essence.*)")
_ASSIGNMENT_TARGET = re.compile(r"(?:\bletting\s+)?\b([A-Za-z]\w{0,60})\s*(?:=|\bbe\b)")
_INDEX_DOMAIN = re.compile(r";\s*int\s*\([-0-9.,\s]*\)")
_TO_SQUARE_BRACKETS = str.maketrans("{(})", "[[]]")


def has_parameter_suffix(path: FilePath) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def has_parameters(text: str) -> bool:
    """Return whether `text` assigns a list to one of LISTS. A grid's title may contain n = 8, or blocks = x."""
    return bool(
        re.search(
            rf"\b(?:{'|'.join(LIST_PARAMETERS)})\s*(?:=|be\b)\s*[\[{{]", _COMMENT_OR_HEADER.sub("", text)
        )
    )


def parse_layout(text: str, defines: Mapping[str, str]) -> Layout:
    values = _parse_parameters(text)
    values |= {name: _parse_value(name, value) for name, value in defines.items()}
    if unknown := [name for name in values if name not in _KNOWN_PARAMETERS]:
        raise InputError(
            f"{unknown[0]} is not a parameter of a queens board, which has n and {', '.join(LIST_PARAMETERS)}"
        )
    if "n" not in values:
        raise InputError("the parameter n is missing: set the size as in letting n = 8")
    n = _require_natural_number(values["n"], "n")
    lists = {name: _require_list(values.get(name, []), name) for name in LIST_PARAMETERS}
    for name, list_names in LENGTH_PARAMETERS.items():
        length = max(len(lists[list_name]) for list_name in list_names)
        if _require_natural_number(values.get(name, length), name) != length:
            raise InputError(f"{name} is {values[name]}, but {' or '.join(list_names)} has {length}")
    diagonals = [_require_pair(item, "diags", range(2 * n - 1), range(2)) for item in lists["diags"]]
    if (diagonal_count := _require_natural_number(values.get("numdiags", len(diagonals)), "numdiags")) > len(
        diagonals
    ):
        raise InputError(f"numdiags is {diagonal_count}, but diags has {len(diagonals)}")
    diagonals = diagonals[:diagonal_count]  # in CSPLib, each prefix is an instance
    sums = {_require_in_range(item, "sumdiags", range(2 * n - 1)) for item in lists["sumdiags"]}
    differences = {-_require_in_range(item, "diffdiags", range(1 - n, n)) for item in lists["diffdiags"]}
    blocks = (_require_pair(item, "blocks", range(1, n + 1), range(1, n + 1)) for item in lists["blocks"])
    return Layout(
        n,
        {_require_pair(item, "init", range(n), range(n)) for item in lists["init"]},
        {(row - 1, column - 1) for row, column in blocks},
        sums | {index for index, is_sum in diagonals if is_sum},
        differences | {index - (n - 1) for index, is_sum in diagonals if not is_sum},
    )


def _parse_parameters(text: str) -> dict[str, Any]:
    prefix, *tokens = _ASSIGNMENT_TARGET.split(_COMMENT_OR_HEADER.sub("", text))
    if prefix.strip():
        raise InputError(
            f"cannot read {format_truncated(prefix.strip())}: a parameter is written as letting n = 8"
        )
    values = {}
    for name, value in zip(tokens[::2], tokens[1::2], strict=True):
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = _parse_value(name, value) if name in _KNOWN_PARAMETERS else None
    return values


def _parse_value(name: str, text: str) -> Any:
    json_text = _INDEX_DOMAIN.sub("", text).translate(_TO_SQUARE_BRACKETS)
    json_text = re.sub(r", ?\]", "]", " ".join(json_text.split())).rstrip(";, ")
    try:
        if re.search(r"[0-9]{19}", json_text):
            raise InputError(f"{name} has a number of more than 18 digits")
        return json.loads(json_text)
    except json.JSONDecodeError as error:
        location = (
            f"at {format_truncated(json_text[error.pos : error.pos + 20])}"
            if json_text[error.pos :]
            else "as it is truncated"
        )
        raise InputError(f"cannot read the value of {name}, {location}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None


def _require_natural_number(value: Any, name: str) -> int:
    if type(value) is not int or value < 0:
        raise InputError(f"{name} must be a non-negative integer, not {format_truncated(value)}")
    return value


def _require_list(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{name} must be a list, not {format_truncated(value)}")
    return [] if value == [[]] else value


def _require_in_range(value: Any, name: str, allowed: range, item: Any = None) -> int:
    """Return `value` if it is in `allowed`. The error shows `item`, the pair that contains it, if there is one."""
    if type(value) is not int or value not in allowed:
        displayed = format_truncated(value if item is None else item)
        raise InputError(
            f"{name} has {displayed}, where a number from {allowed.start} to {allowed.stop - 1} is expected"
        )
    return value


def _require_pair(item: Any, name: str, first_range: range, second_range: range) -> tuple[int, int]:
    if not isinstance(item, list) or len(item) != 2:
        raise InputError(f"{name} has {format_truncated(item)}, which is not a pair such as [1, 2]")
    return _require_in_range(item[0], name, first_range, item), _require_in_range(
        item[1], name, second_range, item
    )
