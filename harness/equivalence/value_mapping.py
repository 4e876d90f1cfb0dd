"""Match the integer codes of two variables by the values that they represent in the user's models."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ...problems import InputError, Instance
from ...problems.arrays import Name
lazy from ...problems.formats.python_constraint_problem.values import read_python_values

type CodeOverrides = Mapping[int, int | None]
"""The target's code for a source code, or None if it has no equal value. Any other code maps to itself."""

ABSENT_LABEL = "<>"
MINIZINC_BOOLEANS = {(0, "false"), (1, "true")}
PYTHON_BOOLEANS = {(0, "False"), (1, "True")}


class Codebook(NamedTuple):
    """The values of one variable."""

    values: Mapping[int, Hashable]
    """By code. Any other code represents that integer."""
    is_enum: bool = False
    """Whether the type is a MiniZinc enum, whose codes are the ordinals that the language defines."""

    @property
    def is_integer(self) -> bool:
        return set(self.values.values()) <= {ABSENT_LABEL}

    def drop_enum_labels(self) -> Codebook:
        """Return the codebook in which each enum member represents its ordinal."""
        return Codebook({code: value for code, value in self.values.items() if value == ABSENT_LABEL})


def build_codebooks(instance: Instance, other_instance: Instance) -> list[Codebook]:
    """Return a codebook for each counted variable of `instance`, for comparison with `other_instance`."""
    tool = get_tool(instance)
    # An instance file stores only the text of a value, so both sides must then be compared as text.
    if not get_tool(other_instance) and any(name.labels for name in other_instance.names):
        tool = ""
    if tool == "python-constraint":
        return [Codebook(values) for values in read_python_values(instance)]
    codebooks = []
    for name in instance.counted_names:
        codebooks += [_parse_labels(name, tool)] * name.size
    return codebooks or [Codebook({})] * instance.counted


def get_tool(instance: Instance) -> str:
    """Return the tool that `instance` was written for, or "" if there is none."""
    return instance.origin.tool if instance.origin else ""


def map_codes(source: Codebook, target: Codebook) -> CodeOverrides:
    """Return the codes of `source` that represent another value in `target`, each with its replacement."""
    if source.values == target.values:
        return {}
    target_codes = {value: code for code, value in target.values.items()}
    overrides = {}
    for code in {*source.values, *target.values, *(value for value in target_codes if type(value) is int)}:
        value = source.values.get(code, code)
        target_code = target_codes.get(value)
        if target_code is None and type(value) is int and value not in target.values:
            target_code = value
        if target_code != code:
            overrides[code] = target_code
    return overrides


def _parse_labels(name: Name, tool: str) -> Codebook:
    """Return the codebook for the labels of `name`, in a model written for `tool`."""
    boolean_labels = {"minizinc": MINIZINC_BOOLEANS, "": MINIZINC_BOOLEANS | PYTHON_BOOLEANS}.get(tool, ())
    values = {
        code: label[1:-1] if label.startswith("'") and label.endswith("'") else label  # a quoted identifier
        for code, label in name.labels
        if (code, label) not in boolean_labels and label not in (str(code), f"{code}.0")
    }
    if len(set(values.values())) < len(values):
        raise InputError(f"the values of {name.name} cannot be matched: two of them have the same label")
    codebook = Codebook(values)
    return codebook._replace(is_enum=tool == "minizinc" and not codebook.is_integer)
