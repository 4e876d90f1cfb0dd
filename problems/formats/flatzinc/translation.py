"""Translate a parsed FlatZinc model to an instance."""

import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from ...errors import InputError
from ...instance import Instance, Objective
from ...locations import Definition, Location, SourceEntry
from ...nodes import Implies, Linear, Not
from ...provenance import Origin
from ..model_builder import ModelBuilder, create_empty_projection_error
from . import builtins, globals, sets
from .assumed_bounds import assume_bounds
from .bound_inference import infer_domains
from .syntax import NO_FLOATS, Call, Model, Value
from .variables import NamedVariable, VariableMap

PREDICATES = builtins.PREDICATES | sets.PREDICATES | globals.PREDICATES


def translate_model(
    model: Model,
    named_variables: Iterable[NamedVariable],
    origin: Origin,
    locations: Sequence[Location | None] = (),
    removable_calls: Sequence[Call] = (),
) -> Instance:
    """Translate `model`. `locations` is empty, or has the location of each of its calls.

    Each of `removable_calls` becomes one of the last constraints, and no domain is inferred from it.
    """
    sets.infer_set_bounds(model.calls)
    builder = ModelBuilder()
    variables = VariableMap(builder, has_locations=bool(locations))
    named_variables = sorted(named_variables, key=lambda array: not array.is_counted)
    try:
        if (
            model.variables
            and not origin.source.on
            and not any(array.is_counted for array in named_variables)
        ):
            raise create_empty_projection_error()
        counted_count = 0
        for array in named_variables:
            variables.declare_named(array)
            if array.is_counted:
                counted_count = len(builder.domains)
    except InputError as error:
        raise InputError(f"{origin.source.path}: {error}") from None
    named_count = len(builder.domains)
    located_calls = [
        (call, location)
        for call, location in zip_longest(model.calls, locations)
        if not variables.try_substitute_view(call, location)
    ]
    variables.link_optional_variables()
    located_calls += ((_translate_operands(call, variables), None) for call in removable_calls)
    for call, location in located_calls:
        try:
            constraint = _translate_call(call, variables)
            builder.post(
                constraint, location and _create_source_entry(call, location, variables, named_count)
            )
        except InputError as error:
            raise InputError(f"{model.format_location(call.position)}: {call.name}: {error}") from None
    if goal := model.goal:
        try:
            builder.objective = Objective(variables.get_expression(goal.value), goal.is_maximised)
        except InputError as error:
            raise InputError(f"{model.format_location(goal.position)}: the objective: {error}") from None
    for variable in model.variables:
        if variable.domain == () and variable.type == "int":
            variables.get_node(variable)  # the only way that an unused auxiliary variable affects the count
    if removable_calls:
        note = assume_bounds(builder.domains, builder.constraints, len(removable_calls), counted_count)
        origin = origin._replace(note=note)
    _apply_inferred_bounds(model, variables)
    try:
        return builder.assemble_instance(origin._replace(payload=json.dumps(variables.encodings).encode()))
    except InputError as error:
        raise InputError(f"{origin.source.path}: {error}") from None


def _create_source_entry(
    call: Call, location: Location, variables: VariableMap, named_count: int
) -> SourceEntry:
    """Return a Definition if `call` defines a variable after the `named_count` named ones, or else `location`."""
    node = variables.nodes.get(call.defined_variable) if call.defined_variable else None
    variable = getattr(node, "variable", None)
    return location if variable is None or variable < named_count else Definition(location, variable)


def _translate_operands(call: Call, variables: VariableMap) -> Call:
    """Return `call` with a constraint for each call that is nested in its list arguments."""

    def translate_value(value: Value) -> Any:
        if isinstance(value, Call):
            return _translate_call(_translate_operands(value, variables), variables)
        return list(map(translate_value, value)) if isinstance(value, list) else value

    return call._replace(arguments=translate_value(call.arguments))


def _translate_call(call: Call, variables: VariableMap) -> Any:
    name, _, form = call.name.rpartition("_")
    if form not in ("reif", "imp"):
        name, form = call.name, ""
    if (predicate := PREDICATES.get(name)) is None:
        advice = "give the .mzn file, or flatten it with -G std"
        raise InputError(NO_FLOATS if "float" in name else f"unknown constraint: {advice}")
    parameter_count = len(predicate.parameters)
    has_result = bool(form) or (predicate.accepts_result and len(call.arguments) > parameter_count)
    if len(call.arguments) != parameter_count + has_result:
        raise InputError(f"expected {parameter_count + has_result} arguments, not {len(call.arguments)}")
    constraint = predicate.build_constraint(
        *map(variables.convert_argument, predicate.parameters, call.arguments)
    )
    if not has_result or (result := call.arguments[-1]) is True:
        return constraint
    condition = variables.convert_argument("var_bool", result)
    if form == "imp":
        return Implies(condition, constraint)
    return Not(constraint) if result is False else constraint == variables.get_expression(result)


def _apply_inferred_bounds(model: Model, variables: VariableMap) -> None:
    builder = variables.builder
    for index, domain in infer_domains(builder.domains, builder.constraints).items():
        if domain is None:
            nodes = variables.nodes.items()
            variable = next(
                candidate for candidate, node in nodes if isinstance(node, Linear) and node.scope == (index,)
            )
            raise InputError(
                f"{model.format_location(variable.position)}: {variables.describe_variable(variable)} has no bounds, "
                "and none can be inferred from the constraints: declare it with a range"
            )
        builder.domains[index] = domain
