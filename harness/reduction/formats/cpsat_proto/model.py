"""A CpModelProto as terms.

A message is a Call of a `Message`, and any other field is a Call of its name with one argument. A reference to a
variable is a Variable. One to an interval is that constraint itself, so that no edit leaves an index dangling.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ortools.sat.python import cp_model_helper

from .....problems import InputError, Instance
from .....problems.domains import get_domain_runs
from .....problems.formats.cpsat_proto import read_object
from .....problems.formats.cpsat_proto.reader import convert_to_message
from .....problems.formats.cpsat_proto.references import parse_domain
from .....problems.provenance import Source
from ..term_model import TermModel, create_identifiers
from ..terms import Call, Term, Variable, map_children

FILE_NAME = "model.pb.txt"
VARIABLE_FIELDS = {
    *("vars", "variables", "index", "target", "f_direct", "f_inverse"),
    *("literals", "enforcement_literal", "active_literals"),
}
INTERVAL_FIELDS = {"intervals", "x_intervals", "y_intervals"}
UNBOUNDED = 2**62  # a bound of this magnitude stands for infinity, so it is neither shifted nor simplified
# By message: its list of literals, and the value of a literal that has no effect in it.
NEUTRAL_LITERALS = {
    "constraints": ("enforcement_literal", 1),
    "bool_and": ("literals", 1),
    **dict.fromkeys(["bool_or", "bool_xor", "at_most_one", "exactly_one"], ("literals", 0)),
}
NEGATION, PAIR = "not", "pair"


class Message(NamedTuple):
    field_name: str
    interval_index: int | None = None
    """For an interval, its original index, which tells equal ones apart."""


@dataclass(frozen=True)
class ProtoModel(TermModel):
    min_list_length = 0

    def write_files(self) -> Mapping[str, bytes]:
        writer = _TextWriter(self)
        for constraint in self.constraints:
            writer.write_constraint(constraint)
        for term in filter(None, [self.objective, *self.written_annotations]):
            writer.lines.append(writer.format_field(term))
        return {FILE_NAME: "".join(f"{line}\n" for line in writer.lines).encode()}

    def build_instance(self) -> Instance:
        return read_object(parse_text(self.serialize()[FILE_NAME].decode()), Source(None))

    def substitute_values(self, constraint: Term, values: Mapping[str, int]) -> Term:
        """Fold `values` into linear expressions, and drop the literals that they make neutral."""
        term = map_children(constraint, lambda child: self.substitute_values(child, values))
        if not isinstance(term, Call) or not isinstance(term.function, Message):
            return term
        fields = {field.function: field for field in term.arguments}
        updates = {}
        if "vars" in fields and "coeffs" in fields:
            updates = _fold_linear_terms({key: field.arguments for key, field in fields.items()}, values)
        name, neutral_value = NEUTRAL_LITERALS.get(term.function.field_name, (None, 0))
        if name in fields:
            updates[name] = tuple(
                literal
                for literal in fields[name].arguments[0]
                if _evaluate_literal(literal, values) != neutral_value
            )
        fields |= {name: Call(name, (value,)) for name, value in updates.items()}
        return term.replace_arguments(*fields.values())


def _evaluate_literal(literal: Term, values: Mapping[str, int]) -> int | None:
    if isinstance(literal, Variable):
        return values.get(literal.name)
    value = values.get(literal.scope[0])
    return None if value is None else 1 - value


def _fold_linear_terms(fields: Mapping[Any, Sequence[Term]], values: Mapping[str, int]) -> dict[str, Term]:
    """Return the fields that change when `values` move into the `offset` or the `domain` of a weighted sum."""
    variables, coefficients, constant = [], [], 0
    for variable, coefficient in zip(fields["vars"][0], fields["coeffs"][0], strict=True):
        if isinstance(variable, Variable) and variable.name in values:
            constant += coefficient * values[variable.name]
        else:
            variables.append(variable)
            coefficients.append(coefficient)
    updates: dict[str, Term] = {"vars": tuple(variables), "coeffs": tuple(coefficients)}
    if "domain" in fields:
        updates["domain"] = tuple(
            map_children(pair, lambda bound: bound - constant if isinstance(bound, int) else bound)
            for pair in fields["domain"][0]
        )
    elif constant:
        updates["offset"] = fields.get("offset", [0])[0] + constant
    return updates


def parse_text(text: str) -> Any:
    proto = cp_model_helper.CpModelProto()
    if not proto.parse_text_format(text):
        raise InputError("OR-Tools cannot parse the model")
    return convert_to_message(proto)


def convert_proto(proto: Any, has_objective: bool) -> ProtoModel:
    """Convert the message `proto`, with its objective if `has_objective`. Its variables stay in order."""
    names = create_identifiers(variable.name for variable in proto.variables)
    variables = list(map(Variable, names))

    def convert_reference(reference: int) -> Term:
        if reference >= 0:
            return variables[reference]
        return Call(NEGATION, (variables[~reference],), is_expression=True)

    def convert_constraint(index: int) -> Call:
        constraint = proto.constraints[index]
        interval_index = index if constraint.HasField("interval") else None
        return Call(Message("constraints", interval_index), convert_fields(constraint))

    def convert_fields(message: Any) -> tuple[Call, ...]:
        values = {field.name: value for field, value in message.ListFields() if field.name != "name"}
        if message.DESCRIPTOR.name == "ElementConstraintProto" and message.vars:
            values |= {"index": message.index, "target": message.target}  # variable 0 is not listed
        return tuple(convert_field(message, name, value) for name, value in values.items())

    def convert_field(message: Any, name: str, value: Any) -> Call:
        field = message.DESCRIPTOR.fields_by_name[name]
        if not field.is_repeated:
            item = convert_value(field, value)
            return item if field.message_type else Call(name, (item,))
        items = tuple(convert_value(field, item) for item in value)
        if name == "domain":
            bounds = [str(bound) if abs(bound) >= UNBOUNDED else bound for bound in items]
            items = tuple(Call(PAIR, pair) for pair in zip(bounds[::2], bounds[1::2], strict=True))
        elif name == "values" and (width := len(message.vars) or len(message.exprs)):
            items = tuple(items[start : start + width] for start in range(0, len(items), width))
        return Call(name, (items,))

    def convert_value(field: Any, value: Any) -> Term:
        if field.message_type:
            return Call(Message(field.name), convert_fields(value))
        if field.name in VARIABLE_FIELDS:
            return convert_reference(value)
        if field.name in INTERVAL_FIELDS:
            return convert_constraint(value)
        return field.enum_type.values_by_number[value].name if field.enum_type else value

    constraints = list(map(convert_constraint, range(len(proto.constraints))))
    constraints += (Call("assumptions", (convert_reference(literal),)) for literal in proto.assumptions)
    objective = None
    for name in filter(proto.HasField, ("objective", "floating_point_objective")):
        objective = convert_field(proto, name, getattr(proto, name))
        if proto.objective.domain and not has_objective:  # it constrains the solutions
            fields = (
                field for field in objective.arguments if field.function in ("vars", "coeffs", "domain")
            )
            constraints.append(Call(Message("constraints"), (Call(Message("linear"), tuple(fields)),)))
    annotations = [Call(Message("search_strategy"), convert_fields(item)) for item in proto.search_strategy]
    if (hint := proto.solution_hint).vars:
        pairs = zip(map(convert_reference, hint.vars), hint.values, strict=True)
        annotations.append(Call("solution_hint", (tuple(Call(PAIR, pair) for pair in pairs),)))
    domains = {name: parse_domain(item.domain) for name, item in zip(names, proto.variables, strict=True)}
    return ProtoModel(domains, tuple(constraints), objective if has_objective else None, tuple(annotations))


class _TextWriter:
    """Writes protobuf's text format, with one line for each variable and constraint."""

    def __init__(self, model: ProtoModel) -> None:
        self.lines = [
            f'variables {{ name: "{name}" domain: {[bound for run in get_domain_runs(domain) for bound in run]} }}'
            for name, domain in model.domains.items()
        ]
        self._variable_indices = {name: index for index, name in enumerate(model.domains)}
        self._interval_indices: dict[Call, int] = {}
        self._constraint_count = 0

    def write_constraint(self, constraint: Call) -> int:
        """Write `constraint` after its intervals, unless it is an interval that is written. Return its index."""
        if not isinstance(constraint.function, Message):  # an assumption
            self.lines.append(self.format_field(constraint))
            return -1
        is_interval = constraint.function.interval_index is not None
        if is_interval and constraint in self._interval_indices:
            return self._interval_indices[constraint]
        line = self.format_field(constraint)
        self.lines.append(line)
        if is_interval:
            self._interval_indices[constraint] = self._constraint_count
        self._constraint_count += 1
        return self._constraint_count - 1

    def format_field(self, field: Call) -> str:
        """Return the text of `field`, which is empty for a zero or an empty list."""
        if isinstance(field.function, Message):
            texts = filter(None, map(self.format_field, field.arguments))
            return " ".join([field.function.field_name, "{", *texts, "}"])
        name, (value,) = str(field.function), field.arguments
        if name == "solution_hint":
            variables, values = (tuple(pair.arguments[side] for pair in value) for side in (0, 1))
            return self.format_field(
                Call(Message(name), (Call("vars", (variables,)), Call("values", (values,))))
            )
        if not isinstance(value, tuple):
            return "" if value == 0 else f"{name}: {next(self._iterate_scalars(value))}"
        if name in INTERVAL_FIELDS:
            return f"{name}: {list(map(self.write_constraint, value))}"
        if all(isinstance(item, Call) and isinstance(item.function, Message) for item in value):
            return " ".join(map(self.format_field, value))
        return f"{name}: [{', '.join(self._iterate_scalars(value))}]"

    def _iterate_scalars(self, term: Term) -> Iterator[str]:
        match term:
            case Variable(name):
                yield str(self._variable_indices[name])
            case Call(function, (Variable(name),)) if function == NEGATION:
                yield str(~self._variable_indices[name])
            case Call(_, items) | tuple(items):
                for item in items:
                    yield from self._iterate_scalars(item)
            case bool():
                yield json.dumps(term)
            case _:
                yield str(term)
