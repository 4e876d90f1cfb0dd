"""Read a CP-SAT model from a `CpModel`, its proto, or an exported proto file."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ortools
from google.protobuf import json_format, message, text_format
from ortools.sat import cp_model_pb2
from ortools.sat.python import cp_model_helper

from ...errors import InputError
from ...file_io import COMPRESSIONS, read_bytes
from ...instance import Instance, Objective
from ...locations import Location
from ...nodes import In, Linear
from ...objective import build_weighted_objective
from ...provenance import Origin, Source
from ...rationals import rationalize_float, rationalize_floats
from ..model_builder import ModelBuilder
from .constraints import translate_constraint
from .fields import check_fields
from .references import ReferenceResolver, declare_variables, parse_domain

MAX_MESSAGE_LENGTH = 300
JSON_SUFFIXES = (".json", *(f".json{suffix}" for suffix in COMPRESSIONS))


def read(source: Source) -> Instance:
    assert source.path is not None
    content = read_bytes(source.path)
    is_json = source.path.name.lower().endswith(JSON_SUFFIXES)
    try:
        proto = (
            _parse_json(content.decode("utf-8-sig", "replace")) if is_json else _parse_binary_or_text(content)
        )
        return _build_instance(proto, str(proto), source)
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None


def read_object(model: Any, source: Source) -> Instance:
    proto = getattr(model, "proto", model)
    if type(proto).__name__ != "CpModelProto":
        raise InputError(f"of OR-Tools' objects, only a CpModel can be read, not a {type(model).__name__}")
    return _build_instance(convert_to_message(proto), str(proto), source)


def translate_submodel(model: Any, builder: ModelBuilder, variables: Mapping[int, Linear]) -> list[Any]:
    """Translate the constraints of the CpModel `model`. `variables` maps its indices to variables of `builder`."""
    proto = convert_to_message(model.proto)
    check_fields(proto)
    _validate_model(str(proto))
    resolver = ReferenceResolver(proto, builder, variables)
    return [translate_constraint(constraint, resolver) for constraint in proto.constraints]


def convert_to_message(proto: Any) -> Any:
    """Return `proto` as a message. Copy a C++ wrapper, as reading its fields can change a constraint's kind."""
    if isinstance(proto, message.Message):
        return proto
    with TemporaryDirectory() as directory:  # the wrapper serializes to binary only through a file
        path = Path(directory, "model.pb")
        if not cp_model_helper.CpSatHelper.write_model_to_file(proto, str(path)):
            raise InputError(f"cannot write {path}")
        return cp_model_pb2.CpModelProto.FromString(path.read_bytes())


def _parse_json(text: str) -> Any:
    """Parse `text` in protobuf's JSON mapping, with field names in camelCase or snake_case."""
    try:
        return json_format.Parse(text, cp_model_pb2.CpModelProto())
    except json_format.ParseError as error:
        raise InputError(f"not a CP-SAT model: {_format_single_line(str(error))}") from None


def _parse_binary_or_text(content: bytes) -> Any:
    try:
        if not re.search(rb"[\x00-\x08\x0e-\x19]", content):  # a binary model has such bytes among its tags
            return _parse_text(content)
        return cp_model_pb2.CpModelProto.FromString(content)
    except message.DecodeError:
        raise InputError("not a CP-SAT model, or a damaged one: invalid protobuf data") from None


def _parse_text(content: bytes) -> Any:
    """Parse `content` in protobuf's text format."""
    native_proto: Any = cp_model_helper.CpModelProto()
    if content.isascii() and native_proto.parse_text_format(content):
        return convert_to_message(native_proto)
    # The far slower Python parser reports errors. It streams, as a list of lines costs 8 bytes for each.
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace", newline="\n")
    try:
        # The tokenizer's regular expression allocates memory for each whitespace character that it skips.
        return text_format.ParseLines(map(str.strip, stream), cp_model_pb2.CpModelProto())  # pyright: ignore[reportAttributeAccessIssue]
    except text_format.ParseError as error:
        reason = re.sub(r"^\d+:\d+ : ('.*': )?", "", str(error))
        raise InputError(
            f"line {error.GetLine()}: not a CP-SAT model: {_format_single_line(reason)}"
        ) from None


def _build_instance(proto: Any, text: str, source: Source) -> Instance:
    check_fields(proto)
    if not proto.variables and not proto.constraints:
        raise InputError("the CP-SAT model is empty")
    _validate_model(text)
    builder, variables = declare_variables(proto)
    resolver = ReferenceResolver(proto, builder, variables)
    file = str(source.path or "")
    for index, constraint in enumerate(proto.constraints):
        try:
            builder.post(
                translate_constraint(constraint, resolver),
                Location(file, name=constraint.name, ordinal=index),
            )
        except InputError as error:
            raise InputError(f"constraint {index}: {error}") from None
    for literal in resolver.get_literals(proto.assumptions):
        builder.post(literal)
    if proto.objective.domain:
        builder.post(In(resolver.build_weighted_sum(proto.objective), parse_domain(proto.objective.domain)))
    builder.objective = _read_objective(proto, resolver)
    return builder.build_with_original(Origin("ortools", source), text.encode(), ortools.__version__)


def _validate_model(text: str) -> None:
    native_proto = cp_model_helper.CpModelProto()
    if not native_proto.parse_text_format(text):
        raise InputError("OR-Tools cannot parse the model")
    if reason := cp_model_helper.CpSatHelper.validate_model(native_proto):
        raise InputError(f"OR-Tools calls the model invalid: {_format_single_line(reason)}")


def _read_objective(proto: Any, resolver: ReferenceResolver) -> Objective | None:
    """Read the objective of `proto`, whose value is `scaling_factor * (sum(coeffs * vars) + offset)`."""
    if proto.HasField("floating_point_objective"):
        fields = proto.floating_point_objective
        scale, is_maximised = 1, fields.maximize
        weights = rationalize_floats(fields.coeffs)
    elif proto.HasField("objective"):
        fields = proto.objective
        scale, is_maximised = rationalize_float(fields.scaling_factor) or 1, fields.scaling_factor < 0
        weights = [scale * coefficient for coefficient in fields.coeffs]
    else:
        return None
    if len(fields.vars) != len(weights):
        raise InputError(f"the objective has {len(fields.vars)} vars and {len(weights)} coeffs")
    terms = list(zip(resolver.get_variables(fields.vars), weights, strict=True))
    return build_weighted_objective(terms, scale * rationalize_float(fields.offset), is_maximised)


def _format_single_line(text: str) -> str:
    return " ".join(text.split())[:MAX_MESSAGE_LENGTH]
