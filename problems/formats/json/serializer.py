"""Instances as JSON. Loading one executes nothing.

A model is written in the lowest format version that can hold it, so that its hash stays what it was.
Version 3 adds the scale and the offset of the objective.
"""

import json
from collections import Counter
from functools import cached_property, partial
from typing import Any

from ...domains import Domain, Intervals
from ...errors import FilePath, InputError, format_truncated
from ...file_io import read_text, write_text
from ...instance import Instance
from ...lowering import BASIC_CAPACITY, has_only_basic_kinds
from ...nodes import Expression, Linear, Table
from ...nodes.call import Call
from ...nodes.expression import Rows
from ...nodes.row_set import RowSet
from ...rationals import format_rational
lazy from .schema import decode_document

FORMAT = "crosscount-instance"
VERSION = 3
MAX_CHARACTERS = 1_000_000_000
NAME_KEYS = ("name", "shape", "axes", "labels", "is_set")
"""The JSON key of each field of `Name`, in order."""


class _JsonRows(list[list[int | None]]):
    """The sorted rows of a table. All tables of one document with the same RowSet share it."""

    def __init__(self, rows: RowSet) -> None:
        key = _get_wildcard_sort_key if rows.wildcard_rows else None
        super().__init__(map(list, sorted(rows, key=key)))

    @cached_property
    def _text(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        # The hash of an instance is computed from the repr of its JSON data.
        return self._text


def _get_wildcard_sort_key(row: Any) -> Any:
    return [(cell is None, cell or 0) for cell in row]


def save_instance(instance: Instance, path: FilePath) -> None:
    write_text(path, serialize_instance(instance))


def serialize_instance(instance: Instance) -> str:
    """Serialize `instance` as JSON, with one line for each domain and constraint."""
    fields = []
    for key, value in encode_instance(instance).items():
        if isinstance(value, list) and value:
            items = ",\n".join(f"    {json.dumps(item)}" for item in value)
            fields.append(f'  "{key}": [\n{items}\n  ]')
        else:
            fields.append(f'  "{key}": {json.dumps(value)}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def load_instance(path: FilePath) -> Instance:
    text = read_text(path, MAX_CHARACTERS)
    try:
        return decode_instance(json.loads(text, object_pairs_hook=_build_unique_dict))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def encode_instance(instance: Instance) -> dict[str, Any]:
    convert_node = partial(_encode_node, rows_cache={})
    extras: dict[str, Any] = {}
    if instance.helpers:
        extras["helpers"] = instance.helpers
    if instance.names:
        extras["names"] = [
            {key: value for key, value in zip(NAME_KEYS, name, strict=True) if value}
            for name in instance.names
        ]
    if objective := instance.objective:
        extras["maximize" if objective.is_maximised else "minimize"] = convert_node(objective.expression)
        if objective.is_scaled:
            extras["objective_scale"] = format_rational(objective.scale)
            extras["objective_offset"] = format_rational(objective.offset)
    is_basic = (
        not extras and has_only_basic_kinds(instance) and not BASIC_CAPACITY.find_exceeded_limit(instance)
    )
    return {
        "format": FORMAT,
        "version": 3 if "objective_scale" in extras else 1 if is_basic else 2,
        "problem": instance.problem,
        "n": instance.n,
        "domains": list(map(list if is_basic else _encode_domain, instance.domains)),
        "constraints": list(map(convert_node, instance.constraints)),
        **extras,
    }


def decode_instance(data: Any) -> Instance:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f'not a crosscount instance: it needs "format": "{FORMAT}"')
    if isinstance(version := data.get("version"), int) and not 1 <= version <= VERSION:
        raise InputError(f"format version {format_truncated(version)} is unknown: upgrade crosscount")
    return decode_document(data)


def _encode_domain(domain: Domain) -> list[Any]:
    """Convert `domain` to a list of values and [minimum, maximum] intervals."""
    if not isinstance(domain, Intervals):
        return list(domain)
    return [low if low == high else [low, high] for low, high in domain.runs]


def _encode_node(node: Expression, rows_cache: dict[RowSet, _JsonRows]) -> dict[str, Any]:
    if isinstance(node, Linear):
        return {"terms": list(map(list, node.terms)), "constant": node.constant}
    if isinstance(node, Call):
        node.raise_unsupported("and a saved model cannot hold code: keep the script instead")
    data: dict[str, Any] = {"kind": node.kind}
    convert_child = _encode_column if isinstance(node, Table) else _encode_node
    arguments = node.map_children(lambda child: convert_child(child, rows_cache))
    for (name, hint), argument in zip(node.fields.items(), arguments, strict=True):
        if hint == Rows:
            if argument not in rows_cache:
                rows_cache[argument] = _JsonRows(argument)
            data[name] = rows_cache[argument]
        elif hint != Domain:
            data[name] = list(argument) if isinstance(argument, tuple) else argument
        elif argument or not hasattr(type(node), name):
            data[name] = _encode_domain(argument)
    return data


def _encode_column(column: Expression, rows_cache: dict[RowSet, _JsonRows]) -> Any:
    variable = getattr(column, "variable", None)
    return _encode_node(column, rows_cache) if variable is None else variable


def _build_unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {format_truncated(repeated)} is given twice")
    return fields
