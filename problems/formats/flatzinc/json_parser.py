"""Parse FlatZinc-JSON (https://www.minizinc.org/schemas/fznjson) into the syntax objects of the text parser."""

from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from ...domains import Bounds, Domain, from_runs
from ...errors import InputError, format_truncated
from ...file_io import read_model_text
from ...limits import MAX_VARIABLES
from .syntax import NO_FLOATS, Call, Declaration, FixedSet, Goal, Model, Value, Variable

_Integer = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_Ranges = list[tuple[_Integer | float, _Integer | float]]
_CONSTANT_TYPES = {bool: "bool", int: "int", FixedSet: "set", float: "float", str: "string"}


class _TaggedLiteral(msgspec.Struct, forbid_unknown_fields=True):
    set: _Ranges | None = None
    string: str | None = None


_Literal = bool | _Integer | float | str | _TaggedLiteral


class _VariableItem(msgspec.Struct):
    type: Literal["bool", "int", "float", "set of int"]
    domain: _Ranges | None = None
    rhs: _Literal | None = None
    introduced: bool = False


class _ArrayItem(msgspec.Struct):
    a: list[_Literal]
    ann: list[Any] = []


class _ConstraintItem(msgspec.Struct):
    id: str
    args: list[_Literal | list[_Literal]]


class _SolveItem(msgspec.Struct):
    method: Literal["satisfy", "minimize", "maximize"]
    objective: _Literal | None = None


class _Document(msgspec.Struct):
    variables: dict[str, _VariableItem]
    constraints: list[_ConstraintItem]
    solve: _SolveItem
    arrays: dict[str, _ArrayItem] = {}
    output: list[str] = []


def parse_json_file(path: Path) -> Model:
    """Parse the file at `path`. An error names the item in place of a line."""
    try:
        document = msgspec.json.decode(read_model_text(path), type=_Document)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid FlatZinc-JSON: {error}") from None
    parser = _JsonParser(path, document)
    try:
        return parser.build_model()
    except InputError as error:
        raise InputError(f"{parser.locations[-1]}: {error}") from None


class _JsonParser:
    """A position is an index in `locations`, whose last element is the current item."""

    def __init__(self, path: Path, document: _Document) -> None:
        self.locations = [str(path)]
        self._document, self._outputs = document, set(document.output)
        self._model = Model(self.locations.__getitem__, [], [], [])
        self._symbols: dict[str, Value] = {}

    def build_model(self) -> Model:
        document = self._document
        if len(document.variables) > MAX_VARIABLES:
            raise InputError(
                f"too many variables: {len(document.variables):,}, and the limit is {MAX_VARIABLES:,}"
            )
        if duplicates := document.variables.keys() & document.arrays.keys():
            raise InputError(f"{min(duplicates)} is declared twice")
        if undeclared := self._outputs - document.variables.keys() - document.arrays.keys():
            raise InputError(f"the output {format_truncated(min(undeclared))} is not declared")
        # Object keys have no order, so an alias may precede its target.
        for name, variable in sorted(document.variables.items(), key=lambda item: item[1].rhs is not None):
            self._add_variable(name, variable)
        for name, array in document.arrays.items():
            self._add_array(name, array)
        for index, constraint in enumerate(document.constraints):
            position = self._start_item(f"constraints[{index}]")
            self._model.calls.append(
                Call(constraint.id, list(map(self._resolve_value, constraint.args)), position)
            )
        if document.solve.method != "satisfy":
            position = self._start_item("solve")
            if document.solve.objective is None:
                raise InputError(f"the method {document.solve.method} needs an objective")
            objective = self._resolve_value(document.solve.objective)
            self._model.goal = Goal(objective, document.solve.method == "maximize", position)
        return self._model

    def _start_item(self, location: str) -> int:
        self.locations.append(f"{self.locations[0]}, {location}")
        return len(self.locations) - 1

    def _add_variable(self, name: str, item: _VariableItem) -> None:
        position, type_name = self._start_item(f"variables.{name}"), item.type.removesuffix(" of int")
        if type_name == "float":
            raise InputError(f"{name} is a float: {NO_FLOATS}")
        domain = None if item.domain is None else _build_domain(item.domain)
        if type_name == "bool" and domain not in (None, (0, 1)):
            raise InputError(f"the Boolean {name} cannot have the domain {format_truncated(item.domain)}")
        if item.rhs is None:
            value = Variable(name, type_name, (0, 1) if type_name == "bool" else domain, position)
            self._model.variables.append(value)
        else:
            value = self._resolve_alias(item.rhs)
            if _get_type_name(value) != type_name:
                raise InputError(f"the rhs of {name} is not of type {item.type}")
            if domain is not None and type_name != "bool":
                relation = "set_subset" if type_name == "set" else "set_in"
                self._model.calls.append(Call(relation, [value, FixedSet(domain)], position))
        self._symbols[name] = value
        is_original = item.rhs is None and not item.introduced
        self._model.declarations.append(
            Declaration(name, type_name, [value], (), name in self._outputs, is_original)
        )

    def _add_array(self, name: str, item: _ArrayItem) -> None:
        self._start_item(f"arrays.{name}")
        elements = self._symbols[name] = self._resolve_value(item.a)
        is_output = name in self._outputs
        if not is_output and not any(isinstance(element, Variable) for element in elements):
            return
        type_name, *other_types = sorted(set(map(_get_type_name, elements))) or ["int"]
        if other_types:
            raise InputError(f"{name} has elements of the types {type_name} and {other_types[0]}")
        if type_name not in ("float", "string"):
            ranges = _parse_index_ranges(item)
            self._model.declarations.append(Declaration(name, type_name, elements, ranges, is_output, False))

    def _resolve_alias(self, rhs: _Literal) -> Value:
        visited = set()
        while isinstance(rhs, str) and rhs not in self._symbols and rhs in self._document.variables:
            if rhs in visited:
                raise InputError(f"the rhs of {rhs} is cyclic")
            visited.add(rhs)
            target = self._document.variables[rhs].rhs
            assert target is not None
            rhs = target
        return self._resolve_value(rhs)

    def _resolve_value(self, value: _Literal | list[_Literal]) -> Value:
        match value:
            case str():
                if value not in self._symbols:
                    raise InputError(f"{format_truncated(value)} is not declared")
                return self._symbols[value]
            case list():
                elements = list(map(self._resolve_value, value))
                if list in map(type, elements):
                    raise InputError("an array cannot contain an array")
                return elements
            case _TaggedLiteral(set=list(ranges)):
                return FixedSet(_build_domain(ranges))
            case _TaggedLiteral(string=None):
                raise InputError('an object literal needs the key "set" or "string"')
            case _TaggedLiteral():
                return value.string
        return value


def _get_type_name(value: Value) -> str:
    return value.type if isinstance(value, Variable) else _CONSTANT_TYPES[type(value)]


def _build_domain(ranges: _Ranges) -> Domain:
    runs: list[Bounds] = []
    for low, high in ranges:
        if isinstance(low, float) or isinstance(high, float):
            raise InputError(f"the range {low}..{high} has a float: {NO_FLOATS}")
        runs.append((low, high))
    return from_runs(runs)


def _parse_index_ranges(item: _ArrayItem) -> tuple[Bounds, ...]:
    """Return the ranges of the `output_array` annotation of `item`, or else 1..n."""
    for annotation in item.ann:
        match annotation:
            case {"id": "output_array", "args": [list(index_sets)]} if item.a:
                ranges = []
                for index_set in index_sets:
                    match index_set:
                        case {"set": [[int(low), int(high)]]} if low <= high:
                            ranges.append((low, high))
                if not ranges or prod(high - low + 1 for low, high in ranges) != len(item.a):
                    raise InputError(f"output_array does not match the {len(item.a)} elements of the array")
                return tuple(ranges)
    return ((1, len(item.a)),)
