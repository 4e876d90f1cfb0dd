"""The queries and edits of single FlatZinc items."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .....problems.domains import Domain, normalize_domain
from ...model_oracle import PORTABLE_INTEGERS
from .items import BOOLEAN_LITERALS, Declaration, format_annotations, format_domain, parse_domain

DEFINITION = re.compile(r"defines_var\s*\(\s*(\w+)\s*\)")


class ConstraintItem(NamedTuple):
    call: str
    annotations: tuple[str, ...]
    references: frozenset[str]
    """The declared names in `call`, and those in their values."""
    scope: tuple[str, ...]

    @property
    def predicate(self) -> str:
        return self.call.partition("(")[0].strip()

    def format_item(self) -> str:
        return f"constraint {self.call}{format_annotations(self.annotations)};"


def get_domain(item: Declaration) -> Domain | None:
    """Return the domain of the variable `item`, or None for a set, a float or an alias."""
    if item.type == "var int" and not item.value:
        return normalize_domain(PORTABLE_INTEGERS)
    if item.type == "var bool" and not item.value:
        return 0, 1
    if item.value in BOOLEAN_LITERALS:
        return (BOOLEAN_LITERALS.index(item.value),)
    if not item.value:
        return parse_domain(item.type.removeprefix("var "))
    return (int(item.value),) if re.fullmatch(r"-?\d+", item.value) and "float" not in item.type else None


def replace_domain(item: Declaration, domain: Domain) -> Declaration:
    if item.type == "var bool":
        return item._replace(value=BOOLEAN_LITERALS[domain[0]] if len(domain) == 1 else "")
    return item._replace(type=f"var {format_domain(domain)}")


def list_defined_variables(constraints: Sequence[ConstraintItem]) -> set[str]:
    annotations = (text for constraint in constraints for text in constraint.annotations)
    return {match[1] for match in map(DEFINITION.fullmatch, annotations) if match}


def substitute_elements(array: Declaration, constants: Mapping[str, str]) -> Declaration:
    return array._replace(elements=tuple(constants.get(element, element) for element in array.elements or ()))


def filter_elements(array: Declaration, removed: Collection[str]) -> Declaration:
    """Return `array`, which no constraint uses, without the `removed` variables and without constants."""
    elements = tuple(
        element
        for element in array.elements or ()
        if element.isidentifier() and element not in removed and element not in BOOLEAN_LITERALS
    )
    annotations = (f"output_array([1..{len(elements)}])",) if array.is_output else ()
    return array._replace(elements=elements, annotations=annotations)
