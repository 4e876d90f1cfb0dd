"""An XCSP3 instance as terms.

An element is a Call of a `Tag`, whose arguments are its child elements or the list of its text. Each member of a
group or a block is a constraint of its own, inside a copy of its container. Consecutive ones are written in one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from typing import NamedTuple, Self
from xml.sax.saxutils import escape, quoteattr

from .....problems import Instance
from .....problems.domains import Domain
from .....problems.formats.xcsp3.elements import parse_xml
from .....problems.formats.xcsp3.notation import format_domain, parse_interval
from .....problems.formats.xcsp3.reader import read_document
from .....problems.formats.xcsp3.term_parser import TermParser
from .....problems.formats.xcsp3.variables import UNUSED_LABEL
from .....problems.formats.xcsp3.writer import KEYWORDS
from .....problems.provenance import Origin, Source
from .....solvers.engine_support.parsers.xcsp3 import Xcsp3Parser, parse_instantiation
from ....questions import Question
from ...engine import EngineOutput, RunRequest
from ...model import Assignment
from ..term_model import TermModel, create_identifiers
from ..terms import Call, Term, Variable, map_children, substitute_variables

FILE_NAME = "model.xml"
CONDITION = ""
"""The function of a condition such as `(le,5)`."""


class Tag(NamedTuple):
    name: str
    attributes: tuple[tuple[str, str], ...] = ()

    def format_start(self) -> str:
        attributes = (f"{name}={quoteattr(value)}" for name, value in self.attributes)
        return f"<{' '.join([self.name, *attributes])}>"


@dataclass(frozen=True)
class Xcsp3Model(TermModel):
    omits_unused_variables = True
    solution_end_pattern = rb"v .*</instantiation>"

    array_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The arrays, whose elements have names such as `x[1][2]`. An element in no constraint is left undefined."""
    symbols: Mapping[str, int] = field(default_factory=dict)
    symbolic_names: frozenset[str] = frozenset()

    def write_files(self) -> Mapping[str, bytes]:
        sections = {
            "variables": list(self._format_declarations()),
            "constraints": list(_format_constraints(self.constraints)),
            "objectives": list(map(_format_element, filter(None, [self.objective]))),
            "annotations": list(map(_format_element, self.written_annotations)),
        }
        lines = [f'<instance format="XCSP3" type="{"COP" if self.has_objective else "CSP"}">']
        for name, entries in sections.items():
            if entries or name == "constraints":
                lines += _enclose_lines(Tag(name), entries, "  ")
        return {FILE_NAME: "\n".join([*lines, "</instance>\n"]).encode()}

    def build_instance(self) -> Instance:
        """Read the model without its arrays, whose undefined elements would be variables of the instance."""
        parser, model = TermParser(), self.flatten_arrays() if self.array_shapes else self
        parser.symbols.update(self.symbols)
        read_document(parse_xml(model.serialize()[FILE_NAME]), parser)
        instance = parser.build_instance(Origin("xcsp3", Source(None)))
        pairs = zip(instance.names, self.written_domains, strict=True)
        return instance.replace_unvalidated(
            names=tuple(name._replace(name=reference) for name, reference in pairs)
        )

    def create_scalar_names(self) -> dict[str, str]:
        """Return the name in `flatten_arrays` of each variable."""
        return dict(
            zip(self.domains, create_identifiers(self.domains, {*KEYWORDS, *self.symbols}), strict=True)
        )

    def flatten_arrays(self) -> Self:
        names = self.create_scalar_names()
        variables = {name: Variable(scalar_name) for name, scalar_name in names.items()}
        return replace(
            self,
            domains={names[name]: domain for name, domain in self.domains.items()},
            constraints=substitute_variables(self.constraints, variables),
            objective=substitute_variables(self.objective, variables),
            annotations=substitute_variables(tuple(self.written_annotations), variables),
            array_shapes={},
            symbolic_names=frozenset(names[name] for name in self.symbolic_names if name in names),
        )

    def substitute_values(self, constraint: Term, values: Mapping[str, int]) -> Term:
        """Substitute in intension constraints and in conditions. Most lists take only variables."""
        if not isinstance(constraint, Call):
            return map_children(constraint, lambda child: self.substitute_values(child, values))
        template = constraint.arguments[0] if get_tag_name(constraint) == "group" else constraint
        if get_tag_name(template) not in ("intension", "condition"):
            return map_children(constraint, lambda child: self.substitute_values(child, values))
        names = (name for name in constraint.scope if name in values and name not in self.symbolic_names)
        return substitute_variables(constraint, {name: values[name] for name in names})

    def iterate_simplifications(self) -> Iterator[Self]:
        if (constraints := tuple(map(_remove_container, self.constraints))) != self.constraints:
            yield replace(self, constraints=constraints)
            for index, (old, new) in enumerate(zip(self.constraints, constraints, strict=True)):
                if new != old:
                    yield self.replace_constraint(index, new)
        yield from super().iterate_simplifications()

    def parse_output(self, stdout: bytes, arguments: Sequence[str], request: RunRequest) -> EngineOutput:
        if not self.written_domains:
            return EngineOutput()  # XCSP3 requires a variable
        is_count = request.question is Question.COUNT
        parser = Xcsp3Parser(() if self.has_objective else arguments)
        solutions = list(map(self._decode_solution, parser.iterate_solution_texts(stdout.splitlines())))
        if parser.has_error:
            return EngineOutput(crash=stdout[stdout.find(b"! ERROR") :].decode(errors="replace"))
        if not solutions and not is_count and not parser.is_unsatisfiable:
            return EngineOutput()  # the engine does not print its solution
        # A counter may print only one solution.
        has_total = is_count and parser.is_complete and parser.total != len(solutions)
        return EngineOutput(solutions, parser.is_complete, parser.total if has_total else None)

    def _decode_solution(self, text: str) -> Assignment:
        references, tokens = parse_instantiation(text)
        names = [name for reference in references for name in self._expand_reference(reference)]
        if len(names) != len(tokens):
            raise ValueError(f"got {len(tokens)} values for {len(names)} variables")
        values = {name: token for name, token in zip(names, tokens, strict=True) if token != UNUSED_LABEL}
        if missing_names := self.written_domains.keys() - values.keys():
            raise ValueError(f"a solution has no value for {min(missing_names)}")
        return {name: int(self.symbols.get(values[name], values[name])) for name in self.written_domains}

    def _expand_reference(self, reference: str) -> list[str]:
        array_name = reference.partition("[")[0]
        index_texts = zip(
            re.findall(r"\[(.*?)\]", reference), self.array_shapes.get(array_name, ()), strict=False
        )
        bounds = (parse_interval(text) if text else (0, length - 1) for text, length in index_texts)
        axes = ([f"[{index}]" for index in range(low, high + 1)] for low, high in bounds)
        return list(map("".join, product([array_name], *axes)))

    def _format_declarations(self) -> Iterator[str]:
        for array_name, names in groupby(self.written_domains, lambda name: name.partition("[")[0]):
            names_by_domain = defaultdict(list)
            attributes = {"id": array_name}
            for name in names:
                names_by_domain[self._format_domain(name, self.domains[name])].append(name)
                if name in self.symbolic_names:
                    attributes["type"] = "symbolic"
            if array_name not in self.array_shapes:
                yield f"{Tag('var', tuple(attributes.items())).format_start()} {min(names_by_domain)} </var>"
                continue
            attributes["size"] = "".join(f"[{length}]" for length in self.array_shapes[array_name])
            lines = (
                f'<domain for="{" ".join(group)}"> {text} </domain>'
                for text, group in names_by_domain.items()
            )
            yield from _enclose_lines(Tag("array", tuple(attributes.items())), lines)

    def _format_domain(self, name: str, domain: Domain) -> str:
        if name in self.symbolic_names:
            return " ".join(symbol for symbol, code in self.symbols.items() if code in domain)
        return format_domain(domain)


def get_tag_name(element: Call) -> str:
    return element.function.name if isinstance(element.function, Tag) else ""


def _remove_container(constraint: Call) -> Call:
    """Return the member of a block, the instantiated template of a group, or else `constraint`."""
    if get_tag_name(constraint) == "block":
        return constraint.arguments[0]
    if get_tag_name(constraint) != "group":
        return constraint
    template, (arguments,) = constraint.arguments[0], constraint.arguments[1].arguments
    arity = max((int(index) + 1 for index in re.findall(r"%(\d+)", _format_element(template))), default=0)

    def instantiate_term(term: Term) -> Term:
        if isinstance(term, tuple):
            groups = (arguments[arity:] if item == "%..." else [instantiate_term(item)] for item in term)
            return tuple(item for group in groups for item in group)
        if isinstance(term, str) and re.fullmatch(r"%\d+", term):
            return arguments[int(term[1:])]
        return arguments[arity:] if term == "%..." else map_children(term, instantiate_term)

    return instantiate_term(template)


def _enclose_lines(tag: Tag, lines: Iterable[str], prefix: str = "") -> list[str]:
    return [
        prefix + line for line in (tag.format_start(), *(f"  {line}" for line in lines), f"</{tag.name}>")
    ]


def _get_container(constraint: Call) -> Term:
    """Return what the members of one container share: a block's Tag or a group's template. Else return None."""
    return {"block": constraint.function, "group": constraint.arguments[0]}.get(get_tag_name(constraint))


def _format_constraints(constraints: Iterable[Call]) -> Iterator[str]:
    for container, members in groupby(constraints, _get_container):
        if container is None:
            yield from map(_format_element, members)
        elif isinstance(container, Tag):
            yield from _enclose_lines(container, _format_constraints(item.arguments[0] for item in members))
        else:
            elements = [container, *(member.arguments[1] for member in members)]
            yield from _enclose_lines(Tag("group"), map(_format_element, elements))


def _format_element(element: Call) -> str:
    assert isinstance(element.function, Tag)
    parts = [element.function.format_start()]
    for child in element.arguments:
        if isinstance(child, Call):
            parts.append(_format_element(child))
        else:
            parts.append(escape(" ".join(map(_format_item, child)).replace(") (", ")(")))
    return " ".join([*filter(None, parts), f"</{element.function.name}>"])


def _format_item(item: Term) -> str:
    match item:
        case Variable(name):
            return name
        case Call(function, (tuple(operands),)) | Call(function, operands):
            return f"{function}{_format_item(operands)}"
        case tuple():
            return f"({','.join(map(_format_item, item))})"
    return str(item)
