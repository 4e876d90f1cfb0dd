"""What an instance's JSON may hold. msgspec checks it, and an unknown key is an error: it could change the count."""

from functools import cache
from typing import Annotated, Any

import msgspec

from ...domains import Domain, from_runs
from ...errors import InputError, format_truncated
from ...instance import CUSTOM, Instance, Objective
from ...nodes import Constraint, Expression, Linear
from ...nodes.expression import KINDS, Constraints, Expressions, Rows, to_expression
from ...rationals import parse_rational

type _Values = list[int | tuple[int, int]]
type _Child = dict[str, Any] | int
type _RationalText = Annotated[str, msgspec.Meta(pattern=r"\A-?[0-9]+(\.[0-9]+|/[1-9][0-9]*)?\Z")]
_JSON_TYPES = {
    Expression: _Child,
    Constraint: _Child,
    Expressions: list[_Child],
    Constraints: list[_Child],
    Domain: _Values,
    Rows: list[list[int | None]],
}


class _Name(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    shape: tuple[int, ...] = ()
    axes: tuple[tuple[str, ...], ...] = ()
    labels: tuple[tuple[int, str], ...] = ()
    is_set: bool = False


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    domains: list[_Values]
    constraints: list[dict[str, Any]]
    problem: Any = CUSTOM
    n: int | None = None
    helpers: int = 0
    names: tuple[_Name, ...] = ()
    minimize: _Child | None = None
    maximize: _Child | None = None
    objective_scale: _RationalText = "1"
    objective_offset: _RationalText = "0"


def decode_document(data: dict[str, Any]) -> Instance:
    document = _convert_to_schema(data, _Document)
    constraints = []
    for index, entry in enumerate(document.constraints):
        try:
            constraints.append(_decode_node(entry))
        except InputError as error:
            raise InputError(f"constraint {index}: {error}") from None
    scale, offset = parse_rational(document.objective_scale), parse_rational(document.objective_offset)
    objectives = [
        Objective(to_expression(_decode_node(entry_data)), is_maximised, scale, offset)
        for entry_data, is_maximised in ((document.minimize, False), (document.maximize, True))
        if entry_data is not None
    ]
    if len(objectives) > 1:
        raise InputError("give minimize or maximize, not both")
    if not objectives and (scale, offset) != (1, 0):
        raise InputError("objective_scale and objective_offset require minimize or maximize")
    return Instance(
        document.problem,
        len(document.domains) if document.n is None else document.n,
        tuple(map(_decode_domain, document.domains)),
        tuple(constraints),
        document.helpers,
        tuple(map(msgspec.structs.astuple, document.names)),  # pyright: ignore[reportArgumentType]
        next(iter(objectives), None),
    )


def _decode_node(data: _Child) -> Any:
    if isinstance(data, int):
        return data
    name = data.get("kind", Linear.kind)
    kind = KINDS.get(name) if isinstance(name, str) else None
    if kind is None:
        raise InputError(f"unknown kind {format_truncated(name)}: use one of {', '.join(sorted(KINDS))}")
    fields, arguments = _convert_to_schema(data, _build_schema(kind)), []
    for field, hint in kind.fields.items():
        argument = getattr(fields, field)
        if hint in (Expression, Constraint):
            argument = _decode_node(argument)
        elif hint in (Expressions, Constraints):
            argument = list(map(_decode_node, argument))
        arguments.append(_decode_domain(argument) if hint == Domain else argument)
    return kind(*arguments)


@cache
def _build_schema(kind: Any) -> Any:
    """Build the struct for the node class `kind`. A field with a default is optional, except for `Linear.terms`."""
    fields: list[Any] = [("kind", str, kind.kind)]
    for name, hint in kind.fields.items():
        default = [getattr(kind, name)] if hasattr(kind, name) and name != "terms" else []
        fields.append((name, _JSON_TYPES.get(hint, hint), *default))
    return msgspec.defstruct(kind.__name__, fields, kw_only=True, forbid_unknown_fields=True)


def _decode_domain(values: _Values) -> Domain:
    return from_runs((value, value) if isinstance(value, int) else value for value in values)


def _convert_to_schema(data: Any, schema: Any) -> Any:
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("Object contains unknown field", "unknown key")) from None
