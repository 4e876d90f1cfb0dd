"""Preserve a model's names through flattening, by passing its variables to marker predicates with no semantics."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ...errors import InputError
from ..flatzinc.syntax import NO_FLOATS, FixedSet, Model
from ..flatzinc.variables import NamedVariable

_MARK_PREFIX = "crosscount_mark_"
TypeDescription = dict[str, Any]
"""A type, as `minizinc --model-types-only` gives it."""


class DeclaredVariable(NamedTuple):
    """A variable, an array, or one field of a record or a tuple."""

    name: str
    description: TypeDescription
    elements_expression: str
    """A MiniZinc expression for the list of its elements."""
    index_sets: tuple[str, ...]
    is_counted: bool
    may_be_parameter: bool

    @property
    def type(self) -> str:
        return "set" if self.description.get("set") else self.description["type"]


def iterate_declared_variables(
    types: dict[str, TypeDescription],
    outputs: Collection[str],
    free_definitions: Collection[str],
    on: Sequence[str],
) -> Iterator[DeclaredVariable]:
    """Yield the `outputs` and `free_definitions`, which are counted by default, and the names that match `on`."""
    for name, description in types.items():
        is_counted = name in outputs or (name in free_definitions and not on)
        for field in _iterate_fields(name, description, f"'{name}'", "", (), is_counted):
            matches_pattern = any(fnmatchcase(field.name, pattern) for pattern in on)
            is_explicit = field.name in on or (field.is_counted and (matches_pattern or not on))
            if field.description["type"] == "float" and is_explicit:
                raise InputError(f"{field.name} is a float: {NO_FLOATS}")
            if field.description["type"] in ("int", "bool") and (field.is_counted or matches_pattern):
                yield field._replace(may_be_parameter=name not in outputs and field.name not in on)


def _iterate_fields(
    name: str,
    description: TypeDescription,
    value: str,
    array: str,
    index_sets: tuple[str, ...],
    is_counted: bool,
) -> Iterator[DeclaredVariable]:
    """Yield the scalar fields of `value`. If `array` is not empty, `value` refers to its `crosscount_cell`."""
    if dimensions := description.get("dim", 0):
        if array or dimensions < 0:
            if is_counted:
                raise InputError(f"{name} is an array inside an array, which cannot be counted")
            return
        suffixes = [f"_{index + 1}of{dimensions}" for index in range(dimensions)] if dimensions > 1 else [""]
        index_sets = tuple(f"index_set{suffix}({value})" for suffix in suffixes)
        value, array = "crosscount_cell", f"array1d({value})"
    if fields := description.get("field_types"):
        for key, field_description in fields.items() if isinstance(fields, dict) else enumerate(fields, 1):
            access = f"({value}).{key!r}"
            yield from _iterate_fields(
                f"{name}.{key}", field_description, access, array, index_sets, is_counted
            )
    else:
        elements = array if value == "crosscount_cell" else f"[{value} | crosscount_cell in {array}]"
        yield DeclaredVariable(
            name, description, elements if array else f"[{value}]", index_sets, is_counted, False
        )


def format_marks(variables: Sequence[DeclaredVariable]) -> str:
    """Return the MiniZinc items that pass `variables` to the marker predicates."""
    items = []
    for index, variable in enumerate(variables):
        marks = " /\\ ".join(
            f"{_MARK_PREFIX}{kind}({index}, {arguments})" for kind, arguments in _iterate_marks(variable)
        )
        if variable.may_be_parameter:
            marks = f"if is_fixed({variable.elements_expression}) then true else {marks} endif"
        items.append(f"constraint {marks};\n")
    return "".join(items)


def _iterate_marks(variable: DeclaredVariable) -> Iterator[tuple[str, str]]:
    elements = variable.elements_expression
    if variable.description.get("optional"):
        yield "occurs", _format_comprehension("occurs(@)", elements)
        default_value = {"int": "0", "bool": "false", "set": "{}"}[variable.type]
        fixed_value = f"if fix(occurs(@)) then deopt(@) else {default_value} endif"  # deopt(<>) is an error
        elements = _format_comprehension(
            f"if is_fixed(occurs(@)) then {fixed_value} else deopt(@) endif", elements
        )
    yield variable.type, elements
    if enum := variable.description.get("enum_type"):
        yield "enum", _format_comprehension("show(@)", f"'{enum}'")
    for axis, index_set in enumerate(variable.index_sets):
        yield "axis", f"{axis}, {_format_comprehension('show(@)', index_set)}"


def _format_comprehension(expression: str, items: str) -> str:
    """Return a comprehension of `expression` over `items`, where @ is the placeholder for an item."""
    return f"[{expression.replace('@', 'crosscount_item')} | crosscount_item in {items}]"


def is_refuted(model: Model) -> bool:
    """Return whether flattening proved `model` unsatisfiable."""
    return any(call[:2] == ("bool_eq", [False, True]) for call in model.calls)


def extract_marks(model: Model, variables: Sequence[DeclaredVariable]) -> Iterator[NamedVariable]:
    """Remove the marker calls from `model`, and yield the `variables` with their flattened elements."""
    marks: defaultdict[int, dict[Any, Any]] = defaultdict(dict)
    for name, (index, *axis, items), *_ in (
        call for call in model.calls if call.name.startswith(_MARK_PREFIX)
    ):
        marks[index][axis[0] if axis else name.removeprefix(_MARK_PREFIX)] = items
    model.calls = [call for call in model.calls if not call.name.startswith(_MARK_PREFIX)]
    is_unsatisfiable = is_refuted(model)
    for index, variable in enumerate(variables):
        variable_marks, dimensions = marks[index], range(len(variable.index_sets))
        if not variable_marks and variable.may_be_parameter and not is_unsatisfiable:
            continue
        if not variable_marks and is_unsatisfiable:  # MiniZinc then omits all other constraints
            default_value = FixedSet(()) if variable.type == "set" else 0
            variable_marks = {
                variable.type: [] if dimensions else [default_value],
                **dict.fromkeys(dimensions, ()),
            }
            if variable.description.get("optional"):
                variable_marks["occurs"] = [] if dimensions else [True]
        axes = tuple(tuple(variable_marks[axis]) for axis in dimensions)
        elements, enum, occurs = (
            variable_marks[variable.type],
            variable_marks.get("enum", ()),
            variable_marks.get("occurs"),
        )
        yield NamedVariable(
            variable.name,
            variable.type,
            elements,
            axes,
            variable.is_counted,
            variable.elements_expression,
            enum,
            occurs,
        )


def collect_enums(
    variables: Sequence[DeclaredVariable], named_variables: Sequence[NamedVariable]
) -> dict[str, Sequence[str]]:
    """Return the members of the enums that `variables` take values from or are indexed by, by the enum's name."""
    descriptions, enums = {variable.name: variable.description for variable in variables}, {}
    for named_variable in named_variables:
        description = descriptions[named_variable.name]
        enums[description.get("enum_type", "")] = named_variable.enum
        enums.update(zip(description.get("dims", ()), named_variable.axes, strict=False))
    return enums
