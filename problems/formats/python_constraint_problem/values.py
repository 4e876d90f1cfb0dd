"""Encode values of any type as integers. An integer is its own code, and equal values share one code."""

import ast
import pickle
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from numbers import Integral, Real
from typing import Any

from ...errors import InputError, format_truncated
from ...instance import Instance
from ...limits import MAX_MAGNITUDE
from ..library_support.builder import LibraryVariable


class ValueEncoding:
    def __init__(self, domains: Mapping[Hashable, Any], codes: Mapping[Any, int] | None = None) -> None:
        # An interrupted search leaves some values in `_hidden`.
        self._domain_values = {name: [*domain, *domain._hidden] for name, domain in domains.items()}
        all_values: dict[Hashable, None] = {}
        for name, values in self._domain_values.items():
            try:
                all_values.update(dict.fromkeys(values))
            except TypeError as error:
                raise InputError(
                    f"the values of {format_truncated(name)} must be hashable: {error}"
                ) from None
        self.codes: dict[Any, int] = {value: int(value) for value in all_values if _is_integer_valued(value)}  # pyright: ignore[reportArgumentType]
        self.codes |= codes or {}
        used_codes = set(self.codes.values())
        unused_codes = (code for code in count() if code not in used_codes)
        self.codes |= {value: next(unused_codes) for value in all_values if value not in self.codes}
        self.values = {
            name: {self.codes[value]: value for value in values}
            for name, values in self._domain_values.items()
        }
        """For each variable, its values by code."""
        self.integer_variables = {
            name
            for name, values in self.values.items()
            if all(isinstance(value, Integral) and value == code for code, value in values.items())
        }
        """The variables whose codes equal their values, so that arithmetic on the codes is valid."""

    def build_variables(self) -> list[LibraryVariable]:
        return [
            LibraryVariable(
                str(name),
                list(values),
                (
                    position,
                    repr(name),
                    [(self.codes[value], repr(value)) for value in self._domain_values[name]],
                ),
                tuple((code, str(value)) for code, value in values.items() if str(value) != str(code)),
            )
            for position, (name, values) in enumerate(self.values.items())
        ]


def read_python_values(instance: Instance) -> list[dict[int, Hashable]]:
    """Return the user's values by code for each counted variable of `instance`, except plain integers.

    A label is only `str(value)`, which confuses 1 with "1", so this parses the `repr` in each handle.
    """
    assert instance.origin is not None
    handles = pickle.loads(instance.origin.payload)["handles"]
    variable_values = []
    for name in instance.counted_names:
        for _, variable_name, representations in handles[name.name]:
            texts = dict(representations)
            values = {
                code: _parse_value(text, variable_name) for code, text in texts.items() if text != str(code)
            }
            if len(set(values.values())) < len(values):
                raise InputError(f"the values of {variable_name} cannot be matched: two have the same repr")
            # A number that equals an integer, such as 1.0 or True, has that integer as its code.
            variable_values.append({code: value for code, value in values.items() if value != code})
    return variable_values


def _parse_value(text: str, variable_name: str) -> Hashable:
    """Return a key for the value whose `repr` is `text`. Equal literals and numbers have equal keys."""
    with suppress(ValueError, SyntaxError, TypeError):
        return _evaluate_literal(ast.parse(text, mode="eval").body)
    if re.search(r" at 0x[0-9a-f]+>", text):
        raise InputError(
            f"the value {text} of {variable_name} cannot be matched with another model's: define its __repr__"
        )
    return _Representation(text)


@dataclass(frozen=True)
class _Representation:
    """The key of a value that is not a literal."""

    text: str


def _evaluate_literal(node: ast.expr) -> Hashable:
    """Extend `ast.literal_eval` to a `node` with frozen sets, fractions, decimals and NumPy scalars."""
    match node:
        case ast.Tuple(elements):
            return tuple(map(_evaluate_literal, elements))
        case ast.Call(ast.Name("frozenset"), [ast.Set(elements)]):
            return frozenset(map(_evaluate_literal, elements))
        case ast.Call(ast.Name("Fraction" | "Decimal"), arguments):
            return Fraction(*map(ast.literal_eval, arguments))
        case ast.Call(ast.Attribute(ast.Name("np")), [argument]):
            return ast.literal_eval(argument)
    return ast.literal_eval(node)


def _is_integer_valued(value: Any) -> bool:
    return isinstance(value, Real) and abs(value) <= MAX_MAGNITUDE and value == int(value)  # pyright: ignore
