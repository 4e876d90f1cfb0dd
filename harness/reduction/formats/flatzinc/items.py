"""FlatZinc's items as text. Unlike the reader, this retains annotations, and parses an argument only to edit it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from .....problems import InputError
from .....problems.domains import Domain, from_runs, get_domain_runs
from .....problems.errors import format_truncated
from ..terms import Call, Term, Variable

BOOLEAN_LITERALS = ("false", "true")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_IDENTIFIER = re.compile(rf"{_STRING}|\b([A-Za-z_]\w*+)(?!\s*\()")
"""Group 1 is a name that is not called, outside a string."""
_COMMENT = re.compile(rf"({_STRING})|%[^\r\n]*")
_ITEM = re.compile(rf'\s*((?:[^;"]++|{_STRING})++);')
_ANNOTATED_PART = re.compile(rf'(?:[^:"]++|{_STRING}|:(?!:))++')
_DECLARATION = re.compile(
    rf'(?:array\s*\[\s*1\s*\.\.\s*(\d+)\s*\]\s*of\s+)?([^:]+?)\s*:\s*(\w+)((?:[^="]++|{_STRING})*+)(?:=(.*))?',
    re.DOTALL,
)
_SOLVE = re.compile(r"solve\b(.*?)\b(satisfy|(?:min|max)imize\s+[^\s()]+)", re.DOTALL)
_ARRAY_ACCESS = re.compile(rf"{_STRING}|\b(?!array\b)([A-Za-z_]\w*)\s*\[\s*(\d+)\s*\]")
_ELEMENT = re.compile(rf"{_STRING}|\{{[^}}]*\}}|-?\d+\s*\.\.\s*-?\d+|[^\s,\[\]()]+")
_TERM_TOKEN = re.compile(rf"{_ELEMENT.pattern}|[\[\]()]")
_RUN = re.compile(r"(-?\d+)(?:\s*\.\.\s*(-?\d+))?")
_INTEGER_SET = re.compile(r"-?\d+\s*\.\.\s*-?\d+|\{(?:[-\d\s,]|\.\.)*\}")


class Declaration(NamedTuple):
    name: str
    type: str
    """Of an element, as in `var 1..8`."""
    annotations: tuple[str, ...] = ()
    value: str = ""
    elements: tuple[str, ...] | None = None
    """None unless it is an array."""

    @property
    def is_variable(self) -> bool:
        return self.elements is None and self.type.startswith("var ")

    @property
    def is_output(self) -> bool:
        return any(annotation.startswith(("output_var", "output_array")) for annotation in self.annotations)

    def format_item(self) -> str:
        head = f"{self.type}: {self.name}{format_annotations(self.annotations)}"
        if self.elements is not None:
            return f"array [1..{len(self.elements)}] of {head} = [{','.join(self.elements)}];"
        return f"{head} = {self.value};" if self.value else f"{head};"


class Items(NamedTuple):
    predicates: dict[str, str]
    declarations: dict[str, Declaration]
    constraints: list[tuple[str, tuple[str, ...]]]
    """The call and the annotations of each."""
    search: tuple[str, ...]
    goal: str


def parse_items(text: str) -> Items:
    """Split `text` into items. An array of new variables becomes an array of scalars, and each access an element."""
    predicates, declarations, constraints = {}, {}, []

    def replace_access(match: re.Match[str]) -> str:
        elements = declarations[match[1]].elements if match[1] in declarations else None
        return elements[int(match[2]) - 1] if elements and 0 < int(match[2]) <= len(elements) else match[0]

    text, position = _COMMENT.sub(r"\1", text), 0
    while match := _ITEM.match(text, position):
        item, position = _ARRAY_ACCESS.sub(replace_access, match[1].strip()), match.end()
        if re.match(r"constraint\b", item):
            call, *annotations = _split_annotations(item.removeprefix("constraint")) or [""]
            constraints.append((call, tuple(annotations)))
        elif predicate := re.match(r"predicate\s+(\w+)", item):
            predicates[predicate[1]] = f"{item};"
        elif solve := _SOLVE.fullmatch(item):
            if text[position:].strip():
                raise InputError("the FlatZinc has text after its solve item")
            return Items(predicates, declarations, constraints, tuple(_split_annotations(solve[1])), solve[2])
        else:
            declarations.update((declaration.name, declaration) for declaration in _parse_declaration(item))
    raise InputError("the FlatZinc ends before its solve item")


def format_annotations(annotations: Sequence[str]) -> str:
    return "".join(f" :: {annotation}" for annotation in annotations)


def list_identifiers(text: str) -> list[str]:
    return list(filter(None, _IDENTIFIER.findall(text)))


def substitute_identifiers(text: str, replacements: Mapping[str, str]) -> str:
    return _IDENTIFIER.sub(lambda match: replacements.get(match[1], match[0]), text)


def split_elements(text: str) -> list[str]:
    """Return the elements of the array literal `text`."""
    return _ELEMENT.findall(text)


@lru_cache(maxsize=4096)
def parse_domain(text: str) -> Domain | None:
    """Return the values of a range or a set literal, or None for any other `text`, such as `int`."""
    if not _INTEGER_SET.fullmatch(text):
        return None
    return from_runs((int(low), int(high or low)) for low, high in _RUN.findall(text))


def format_domain(domain: Domain) -> str:
    runs = get_domain_runs(domain)
    return f"{runs[0][0]}..{runs[0][1]}" if len(runs) == 1 else f"{{{','.join(map(str, domain))}}}"


def parse_term(text: str, declarations: Mapping[str, Declaration]) -> Term:
    """Parse a call or a value, with the arrays and the parameters of `declarations` inlined."""
    tokens = _TERM_TOKEN.findall(text)[::-1]

    def parse_list() -> Iterator[Term]:
        while tokens and tokens[-1] not in ("]", ")"):
            yield parse_next()
        del tokens[-1:]

    def parse_next() -> Term:
        token = tokens.pop()
        if token == "[":
            return tuple(parse_list())
        if tokens[-1:] == ["("]:
            tokens.pop()
            return Call(token, tuple(parse_list()))
        return parse_atom(token)

    def parse_atom(token: str) -> Term:
        if (declaration := declarations.get(token)) is None:
            return int(token) if re.fullmatch(r"-?\d+", token) else token
        if declaration.elements is not None:
            return tuple(map(parse_atom, declaration.elements))
        return Variable(token) if declaration.is_variable else parse_atom(declaration.value)

    return parse_next()


def format_term(term: Term) -> str:
    match term:
        case Call(function, arguments):
            return f"{function}({','.join(map(format_term, arguments))})"
        case tuple():
            return f"[{','.join(map(format_term, term))}]"
        case Variable(name):
            return name
    return str(term)


def _split_annotations(text: str) -> list[str]:
    parts = (part.strip().removeprefix(":").strip() for part in _ANNOTATED_PART.findall(text))
    return list(filter(None, parts))


def _parse_declaration(item: str) -> list[Declaration]:
    if (match := _DECLARATION.fullmatch(item)) is None:
        raise InputError(f"expected a FlatZinc item, not {format_truncated(item)}")
    length, name, value = match[1], match[3], (match[5] or "").strip()
    type_text, annotations = " ".join(match[2].split()), tuple(_split_annotations(match[4]))
    if length is None:
        return [Declaration(name, type_text, annotations, value)]
    if value:
        return [Declaration(name, type_text, annotations, elements=tuple(split_elements(value)))]
    scalars = [Declaration(f"{name}_{index}_", type_text) for index in range(1, int(length) + 1)]
    return [
        *scalars,
        Declaration(name, type_text, annotations, elements=tuple(scalar.name for scalar in scalars)),
    ]
