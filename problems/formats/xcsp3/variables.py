"""Variable declarations, references such as `x[1..3][]`, and the tracking of unconstrained variables."""

import re
from math import prod
from typing import NamedTuple

from ...arrays import Name
from ...domains import Domain, normalize_domain
from ...errors import InputError, format_truncated
from ...instance import Instance
from ...limits import MAX_VARIABLES
from ...nodes import Linear
from ...nodes.row_set import RowSet
from ...provenance import Origin
from ..model_builder import ModelBuilder, create_empty_projection_error
from .elements import Element
from .notation import IDENTIFIER, iterate_references, parse_integer, parse_integer_set, parse_interval

BRACKETS = re.compile(r"(?:\[[^][]*\])*")
SYMBOL = re.compile(r"[^\W\d][\w-]*")
UNUSED_LABEL = "*"


class Declaration(NamedTuple):
    name: Name
    variables: list[Linear]
    domains: list[Domain | None]
    """None for an element that an array leaves undefined."""

    @property
    def sentinel(self) -> int:
        """Return a sentinel value that is outside every element's domain."""
        return min([0, *(domain[0] for domain in self.domains if domain)]) - 1


class VariableTable:
    def __init__(self) -> None:
        self.builder = ModelBuilder()
        self.row_sets: dict[str, RowSet] = {}
        """The parsed tables, by their text."""
        self.symbols: dict[str, int] = {}
        """The integer code of each symbolic value."""
        self._declarations: dict[str, Declaration] = {}
        self._named_domains: dict[str, Domain] = {}
        self._referenced: dict[str, Linear] = {}
        """The variables that the constraints and the objective use, by reference."""

    def declare_variables(self, element: Element) -> None:
        identifier = element.take_attribute("id")
        is_symbolic = element.take_choice("type", ("integer", "symbolic")) == "symbolic"
        if not IDENTIFIER.fullmatch(identifier) or identifier in self._declarations:
            raise InputError(f"<{element.tag}> needs a valid, unique id, not {format_truncated(identifier)}")
        name = Name(
            identifier, _parse_shape(element.take_attribute("size")) if element.tag == "array" else ()
        )
        domains = self._read_domains(element, name, is_symbolic)
        if is_symbolic:
            values = {value for domain in set(domains) for value in domain or ()}
            name = name._replace(
                labels=tuple((code, symbol) for symbol, code in self.symbols.items() if code in values)
            )
        variables = self.builder.declare(name, (domain or (0,) for domain in domains))
        self._declarations[identifier] = Declaration(name, variables, domains)

    def resolve_reference(self, reference: str) -> Linear | None:
        """Return the variable for `reference` and mark it as referenced, or None if its name is undeclared."""
        if reference not in self._referenced:
            if (declaration := self._declarations.get(reference.partition("[")[0])) is None:
                return None
            index_ranges = _parse_index_ranges(declaration.name, reference)
            if _is_compact(reference):
                raise InputError(f"expected one variable, not {format_truncated(reference)}")
            (flat_index,) = _compute_flat_indices(declaration.name, index_ranges)
            if declaration.domains[flat_index] is None:
                raise InputError(f"{reference} has no domain")
            self._referenced[reference] = declaration.variables[flat_index]
        return self._referenced[reference]

    def expand_reference(self, token: str) -> list[str]:
        """Expand the compact form `token` to a reference for each defined element. Return any other token unchanged."""
        if not _is_compact(token) or (declaration := self._declarations.get(token.partition("[")[0])) is None:
            return [token]
        index_ranges = _parse_index_ranges(declaration.name, token)
        entries = zip(
            iterate_references(declaration.name, index_ranges),
            _compute_flat_indices(declaration.name, index_ranges),
            strict=True,
        )
        return [reference for reference, flat_index in entries if declaration.domains[flat_index]]

    def expand_matrix_reference(self, token: str) -> list[list[str]]:
        """Expand the two-dimensional compact form `token` to rows of references."""
        declaration = self._declarations.get(token.partition("[")[0])
        index_ranges = _parse_index_ranges(declaration.name, token) if declaration else []
        open_axes = [
            index_range
            for index_range, text in zip(index_ranges, token.split("[")[1:], strict=False)
            if _is_compact(f"[{text}")
        ]
        open_axes = (
            open_axes
            if len(open_axes) == 2
            else [index_range for index_range in index_ranges if len(index_range) > 1]
        )
        if declaration is None or len(open_axes) not in (1, 2):
            raise InputError(f"expected a matrix such as x[][] or (a,b)(c,d), not {format_truncated(token)}")
        references = list(iterate_references(declaration.name, index_ranges))
        width = prod(map(len, open_axes[1:]))
        return [references[index : index + width] for index in range(0, len(references), width)]

    def build_instance(self, origin: Origin) -> Instance:
        """Build the instance. Fix unreferenced variables to *, so they are not counted, unless --on selects them."""
        instance = self.builder.assemble_instance(origin)
        referenced_indices = {expression.variable for expression in self._referenced.values()}
        domains, names, start, uncounted_count = list(instance.domains), [], 0, 0
        for name in instance.names:
            declaration, is_counted = self._declarations[name.name], start < instance.counted
            is_selected, sentinel = is_counted and bool(origin.source.on), declaration.sentinel
            unused_indices = [
                index
                for index, (expression, domain) in enumerate(
                    zip(declaration.variables, declaration.domains, strict=True)
                )
                if domain is None or not (is_selected or expression.variable in referenced_indices)
            ]
            for index in unused_indices:
                if is_counted and declaration.domains[index] is not None:
                    uncounted_count += 1
                domains[start + index] = (sentinel,)
            names.append(
                name._replace(labels=(*name.labels, (sentinel, UNUSED_LABEL))) if unused_indices else name
            )
            start += name.size
        if uncounted_count and not referenced_indices:
            raise create_empty_projection_error()
        note = f"unconstrained variables are not counted ({uncounted_count:,} here): --on '*' counts them"
        origin = origin._replace(domains=tuple(domains), count_note=note if uncounted_count else "")
        return instance.replace_unvalidated(domains=tuple(domains), names=tuple(names), origin=origin)

    def _read_domains(self, element: Element, name: Name, is_symbolic: bool) -> list[Domain | None]:
        if (alias := element.take_attribute("as")) in self._declarations and alias not in self._named_domains:
            if self._declarations[alias].name.shape != name.shape:
                raise InputError(f"{name.name} cannot take the domains of {alias}, which has another size")
            return self._declarations[alias].domains
        domain_elements = element.take_children("domain") if name.shape and not alias else []
        if not domain_elements:
            return [self._read_domain(element, name.name, alias, is_symbolic)] * name.size
        domains: list[Domain | None] = [None] * name.size
        for domain_element in domain_elements:
            domain = self._read_domain(
                domain_element,
                domain_element.take_attribute("id"),
                domain_element.take_attribute("as"),
                is_symbolic,
            )
            for token in domain_element.take_attribute("for").split() or [""]:
                if token == "others":
                    flat_indices = [index for index in range(name.size) if domains[index] is None]
                else:
                    flat_indices = _compute_flat_indices(name, _parse_index_ranges(name, token))
                for flat_index in flat_indices:
                    if domains[flat_index] is not None:
                        raise InputError(f"{name.format_element(flat_index)} is given two domains")
                    domains[flat_index] = domain
        return domains

    def _read_domain(self, element: Element, identifier: str, alias: str, is_symbolic: bool) -> Domain:
        if alias:
            if (domain := self._named_domains.get(alias)) is None:
                raise InputError(f"as={format_truncated(alias)} names nothing that was declared earlier")
        elif is_symbolic:
            domain = normalize_domain(map(self._intern_symbol, element.take_text().split()))
        else:
            domain = parse_integer_set(element.take_text().split())
        if not domain:
            element.reject_unread()
            raise InputError(f"<{element.tag}> has no values")
        self._named_domains[identifier] = domain
        return domain

    def _intern_symbol(self, token: str) -> int:
        if not SYMBOL.fullmatch(token):
            raise InputError(f"a symbolic value is a name, not {format_truncated(token)}")
        return self.symbols.setdefault(token, len(self.symbols))


def _is_compact(token: str) -> bool:
    return "[]" in token or ".." in token


def _parse_shape(size: str) -> tuple[int, ...]:
    shape = tuple(map(parse_integer, size[1:-1].split("]["))) if size and BRACKETS.fullmatch(size) else ()
    if not shape or min(shape) < 1 or prod(shape) > MAX_VARIABLES:
        raise InputError(
            f"an array has a size such as [2][3], and 1 to {MAX_VARIABLES:,} elements, not {format_truncated(size)}"
        )
    return shape


def _parse_index_ranges(name: Name, reference: str) -> list[range]:
    """Parse `reference` to a range of indices for each axis of the array `name`."""
    brackets = reference.removeprefix(name.name)
    texts = brackets[1:-1].split("][") if brackets else []
    if brackets != reference and BRACKETS.fullmatch(brackets) and len(texts) == len(name.shape):
        bounds = [
            parse_interval(text) if text else (0, size - 1)
            for text, size in zip(texts, name.shape, strict=True)
        ]
        if all(0 <= low <= high < size for (low, high), size in zip(bounds, name.shape, strict=True)):
            return [range(low, high + 1) for low, high in bounds]
    size = "".join(f"[{length}]" for length in name.shape)
    raise InputError(
        f"{format_truncated(reference)} is no part of {name.name}, {f'of size {size}' if size else 'a variable'}"
    )


def _compute_flat_indices(name: Name, index_ranges: list[range]) -> list[int]:
    """Return the row-major indices in the array `name` of the elements within `index_ranges`."""
    flat_indices = [0]
    for length, index_range in zip(name.shape, index_ranges, strict=True):
        flat_indices = [flat_index * length + index for flat_index in flat_indices for index in index_range]
    return flat_indices
