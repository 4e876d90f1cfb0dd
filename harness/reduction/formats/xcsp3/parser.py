"""Convert an XCSP3 document to terms, with its compact lists written out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from .....problems.formats.xcsp3.elements import METADATA_ATTRIBUTES, Element, parse_xml
from .....problems.formats.xcsp3.notation import INTEGER, iterate_references, parse_tuples
from .....problems.formats.xcsp3.operators import OPERATORS
from .....problems.formats.xcsp3.reader import read_document
from .....problems.formats.xcsp3.templates import expand_slide
from .....problems.formats.xcsp3.term_parser import TermParser
from .....problems.provenance import Origin, Source
from ..terms import Call, Term, Variable
from .model import CONDITION, Tag, Xcsp3Model

MAX_FIXED_ARITY = 3  # an operator that takes more operands takes any number


class DocumentParser:
    def __init__(self, content: bytes) -> None:
        """Read the variables of `content`. Raise InputError if the reader refuses the document."""
        self._content, self._table = content, TermParser()
        read_document(parse_xml(content), self._table)
        instance = self._table.builder.assemble_instance(Origin("xcsp3", Source(None)))
        references = {reference: name for name in instance.names for reference in iterate_references(name)}
        self.references = list(references)
        """The declared variables, in order."""
        self._variables = {reference: Variable(reference) for reference in references}
        self._declarations = Xcsp3Model(
            dict(zip(references, instance.domains, strict=False)),
            (),
            array_shapes={name.name: name.shape for name in instance.names if name.shape},
            symbols=self._table.symbols,
            symbolic_names=frozenset(reference for reference, name in references.items() if name.labels),
        )

    def parse_model(self, has_objective: bool, keeps_containers: bool) -> Xcsp3Model:
        """Convert the document. Unless `keeps_containers`, dissolve its blocks and expand its slides."""
        root, objective = parse_xml(self._content), None
        sections = {section.tag: section.take_children() for section in root.take_children()}
        if has_objective and "objectives" in sections:
            objective = self._convert_element(sections["objectives"][0])
        constraints = (
            constraint
            for element in sections.get("constraints", ())
            for constraint in self._convert_constraints(element, keeps_containers)
        )
        return replace(
            self._declarations,
            constraints=tuple(constraints),
            objective=objective,
            annotations=tuple(map(self._convert_element, sections.get("annotations", ()))),
        )

    def _convert_constraints(self, element: Element, keeps_containers: bool) -> Iterator[Call]:
        if element.tag == "block":
            tag = Tag(
                "block", tuple(item for item in element.take_attributes().items() if item[0] == "class")
            )
            for child in element.take_children():
                for member in self._convert_constraints(child, keeps_containers):
                    yield Call(tag, (member,)) if keeps_containers else member
        elif element.tag == "group":
            arguments = list(map(self._convert_element, element.take_children("args")))
            template = self._convert_element(element.take_child())
            yield from (Call(Tag("group"), (template, item)) for item in arguments)
        elif element.tag == "slide" and not keeps_containers:
            yield from map(self._convert_element, expand_slide(element, self._table))
        else:
            yield self._convert_element(element)

    def _convert_element(self, element: Element) -> Call:
        attributes = element.take_attributes().items()
        tag = Tag(element.tag, tuple(item for item in attributes if item[0] not in METADATA_ATTRIBUTES))
        if children := element.take_children():
            return Call(tag, tuple(map(self._convert_element, children)))
        return Call(tag, (self._convert_text(element.tag, element.take_text()),))

    def _convert_text(self, tag_name: str, text: str) -> tuple[Term, ...]:
        if text.startswith("("):
            rows = parse_tuples(text)
        elif tag_name == "matrix" and not text.startswith("%"):
            rows = self._table.expand_matrix_reference(text)
        else:
            text = re.sub(r"\s*([(,])\s*|\s+(?=\))", r"\1", text)
            return tuple(map(self._convert_token, self._table.read_tokens(Element(tag_name, {}, 0, text))))
        converted_rows = tuple(
            tuple(
                self._convert_token(token) for entry in row for token in self._table.expand_reference(entry)
            )
            for row in rows
        )
        if tag_name.startswith("condition"):
            return tuple(Call(CONDITION, row) for row in converted_rows)
        return converted_rows

    def _convert_token(self, token: str) -> Term:
        function, parenthesis, remainder = token.partition("(")
        if not parenthesis:
            return int(token) if INTEGER.fullmatch(token) else self._variables.get(token, token)
        operands = tuple(map(self._convert_token, filter(None, parse_tuples(f"({remainder}")[0])))
        is_variadic = function == "set" or (
            function in OPERATORS and OPERATORS[function].max_arity > MAX_FIXED_ARITY
        )
        return Call(function, (operands,) if is_variadic else operands, is_expression=function != "set")
