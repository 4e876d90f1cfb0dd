"""Map a FlatZinc model's variables to the instance's, and a call's arguments to nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...arrays import Name
from ...domains import Domain, build_interval_domain, compute_intersection, from_runs, get_domain_runs
from ...errors import InputError
from ...locations import DECLARATION, Location
from ...nodes import Constraint, Implies, Linear
from ...nodes.expression import to_constraint
from ..model_builder import ModelBuilder
from .bound_inference import UNBOUNDED
from .sets import SetEncoding, merge_members
from .syntax import NO_FLOATS, Call, FixedSet, Value, Variable

_KIND_DESCRIPTIONS = {
    "var_int": "a number",
    "var_bool": "a Boolean",
    "var_set": "a set",
    "par_int": "a fixed number",
    "par_set": "a fixed set",
}


class NamedVariable(NamedTuple):
    """An array that keeps its name in the instance. A scalar variable is an array with no axes."""

    name: str
    type: str
    elements: list[Value]
    axes: tuple[tuple[str, ...], ...]
    is_counted: bool
    elements_expression: str
    """A MiniZinc expression for the list of its elements."""
    enum: Sequence[str] = ()
    """The names of the values from 1."""
    occurs: list[Value] | None = None
    """If it is optional, whether each element has a value."""


class VariableMap:
    def __init__(self, builder: ModelBuilder, has_locations: bool = False) -> None:
        self.builder = builder
        self._declaration_entry = DECLARATION if has_locations else None
        self.encodings: dict[str, dict[str, Any]] = {}
        """For each name, what `native` needs to find its values and encode them as the instance does."""
        self.nodes: dict[Variable, Any] = {}
        """Each is a Linear or a SetEncoding."""
        self._literals: dict[Variable | bool, Any] = {}
        self._optional: list[tuple[int, Linear, Value, Value]] = []
        self._optional_sets: list[tuple[Linear, Value]] = []
        self._names: list[tuple[Name, list[Value]]] = []

    def declare_named(self, array: NamedVariable) -> None:
        labels = {0: "false", 1: "true"} if array.type == "bool" else dict(enumerate(array.enum, 1))
        self.encodings[array.name] = {
            "address": array.elements_expression,
            "type": array.type,
        }
        if array.type == "set":
            self._declare_sets(array, labels)
        elif array.occurs is not None:
            self._declare_optional(array, array.occurs, labels)
        else:
            expressions = self._declare_array(array, list(map(_get_domain, array.elements)), labels)
            for value, expression in zip(array.elements, expressions, strict=True):
                if isinstance(value, Variable) and self.nodes.setdefault(value, expression) is not expression:
                    self.builder.post(expression == self.nodes[value], self._declaration_entry)

    def _declare_array(
        self, array: NamedVariable, domains: list[Domain], labels: dict[int, str]
    ) -> list[Linear]:
        shape, is_set = tuple(map(len, array.axes)), array.type == "set"
        name = Name(array.name, shape, array.axes, tuple(labels.items()), is_set)
        self._names.append((name, array.elements))
        return self.builder.declare(name, domains, array.is_counted)

    def describe_variable(self, variable: Variable) -> str:
        element_names = (
            name.format_element(elements.index(variable))
            for name, elements in self._names
            if variable in elements
        )
        if variable.name.startswith("X_INTRODUCED"):
            return next(element_names, f"{variable.name} (a local variable or a subexpression)")
        return next(element_names, variable.name)

    def _declare_sets(self, array: NamedVariable, labels: dict[int, str]) -> None:
        possible_members = list(map(_get_possible_members, array.elements))
        members = merge_members(*possible_members)
        self.encodings[array.name]["members"] = list(members)
        axis = tuple(labels.get(member, str(member)) for member in members)
        if array.occurs is not None:  # an absent set has no members, and its leading bit is 1
            self.encodings[array.name]["is_optional"] = True
            axis = ("<>", *axis)
        domains: list[Domain] = []
        for value, value_members in zip(array.elements, possible_members, strict=True):
            if array.occurs is not None:
                domains.append((0, 1))
            member_domain = (1,) if isinstance(value, FixedSet) else (0, 1)
            domains += (member_domain if member in value_members else (0,) for member in members)
        expressions = iter(self._declare_array(array._replace(axes=(*array.axes, axis)), domains, {}))
        for index, (value, value_members) in enumerate(zip(array.elements, possible_members, strict=True)):
            if array.occurs is not None:
                self._optional_sets.append((next(expressions), array.occurs[index]))
            bits = {
                member: bit
                for member, bit in zip(members, expressions, strict=False)
                if member in value_members
            }
            if isinstance(value, Variable) and value in self.nodes:
                for member, bit in bits.items():
                    self.builder.post(bit == self.nodes[value].get_bit(member), self._declaration_entry)
            elif isinstance(value, Variable):
                self.nodes[value] = SetEncoding(value_members, bits)

    def _declare_optional(self, array: NamedVariable, occurs: list[Value], labels: dict[int, str]) -> None:
        """Encode absence as one more value, below the others. `link_optional_variables` posts its constraints."""
        domains = list(map(_get_domain, array.elements))
        if any(domain is UNBOUNDED for domain in domains):
            raise InputError(f"{array.name} has no bounds: declare it with a range")
        absent = min([0, *(domain[0] for domain in domains if domain)]) - 1
        self.encodings[array.name]["absent"] = absent
        domains = [from_runs([(absent, absent), *get_domain_runs(domain)]) for domain in domains]
        expressions = self._declare_array(array, domains, {absent: "<>", **labels})
        self._optional += [
            (absent, *fields) for fields in zip(expressions, occurs, array.elements, strict=True)
        ]

    def link_optional_variables(self) -> None:
        for absence_bit, occurs in self._optional_sets:
            self.builder.post(absence_bit + self.get_expression(occurs) == 1, self._declaration_entry)
        for absent, expression, occurs, value in self._optional:
            self.builder.post(self.get_expression(occurs) == (expression != absent), self._declaration_entry)
            self.builder.post(
                Implies(expression != absent, expression == self.get_expression(value)),
                self._declaration_entry,
            )

    def try_substitute_view(self, call: Call, location: Location | None) -> bool:
        """Substitute a view if `call` only defines a new auxiliary variable as a * x + b. Return whether it does."""
        match call.name, call.arguments:
            case "bool2int", [Variable(type="bool") as source, Variable() as auxiliary]:
                candidates = [(auxiliary, 1, source, -1, 0)]
            case "int_lin_eq", [[int(a), int(b)], [Variable() as x, Variable() as y], int(total)]:
                candidates = [(y, b, x, a, total), (x, a, y, b, total)]
            case _:
                return False
        for auxiliary, sign, source, factor, total in candidates:
            is_free = auxiliary.type == "int" and auxiliary not in self.nodes and auxiliary is not source
            if is_free and abs(sign) == 1 and source.type != "set":
                view = (total - self.get_expression(source) * factor) * sign
                if not all(
                    abs(constant) < 2**63
                    for constant in (view.constant, *(coefficient for _, coefficient in view.terms))
                ):
                    return False
                self.nodes[auxiliary] = view
                self._restrict_view(view, auxiliary.domain, location)
                return True
        return False

    def _restrict_view(self, view: Linear, domain: Domain | None, location: Location | None) -> None:
        if domain is not None and all(self.builder.domains[variable] for variable in view.scope):
            value_range = build_interval_domain(*view.compute_bounds(self.builder.domains))
            if compute_intersection(value_range, domain) != value_range:
                self.builder.post(view.is_in(domain), location)

    def get_node(self, variable: Variable) -> Any:
        if variable not in self.nodes:
            if variable.type == "set":
                members = merge_members(_get_possible_members(variable))
                self.nodes[variable] = SetEncoding(
                    members, {member: self.builder.add_auxiliary_variable((0, 1)) for member in members}
                )
            else:
                self.nodes[variable] = self.builder.add_auxiliary_variable(_get_domain(variable))
        return self.nodes[variable]

    def get_expression(self, value: Value) -> Linear:
        return self.convert_argument("var_int", value)

    def convert_argument(self, kind: str, value: Value) -> Any:
        """Convert `value` to the parameter `kind`, one of those in `Predicate.parameters`."""
        actual_type = type(value)
        if actual_type is Variable:
            actual_type = value.type
        elif actual_type is list and kind.endswith("[]"):
            if kind == "par_int[]" and set(map(type, value)) == {int}:
                return list(value)
            element_kind = kind[:-2]
            return [self.convert_argument(element_kind, element) for element in value]
        match kind:
            case "var_int" if actual_type in ("int", "bool"):
                return self.get_node(value)
            case "var_int" if actual_type in (int, bool):
                return Linear.create_unvalidated((), int(value))
            case "par_int" if actual_type in (int, bool):
                return int(value)
            case "var_bool" if actual_type in ("bool", bool):
                if value not in self._literals:
                    self._literals[value] = to_constraint(self.get_expression(value))
                return self._literals[value]
            case "var_bool" if isinstance(value, Constraint):
                return value
            case "var_set" if actual_type == "set":
                return self.get_node(value)
            case "var_set" | "par_set" if actual_type is FixedSet:
                return SetEncoding(value.members) if kind == "var_set" else value.members
        if actual_type is float:
            raise InputError(f"an argument is a float: {NO_FLOATS}")
        raise InputError(f"expected {_KIND_DESCRIPTIONS.get(kind, 'a list')}, not {_describe_value(value)}")


def _get_domain(value: Value) -> Domain:
    if isinstance(value, Variable):
        return UNBOUNDED if value.domain is None else value.domain
    return (int(value),)


def _get_possible_members(value: Value) -> Domain:
    if isinstance(value, FixedSet):
        return value.members
    if value.domain is None:
        raise InputError(f"the set {value.name} has no bounds: declare its possible members")
    return value.domain


def _describe_value(value: Value) -> str:
    if isinstance(value, Variable):
        return f"the {value.type} variable {value.name}"
    return {list: "a list", FixedSet: "a set", str: "a string"}.get(type(value)) or str(value).lower()
