"""Read XCSP3-core. Where the specification is ambiguous, follow XCSP3's solution checker."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial

from ...errors import InputError
from ...file_io import read_bytes
from ...instance import Instance, Objective
from ...locations import Location
from ...nodes import DistinctValues, Max, Min
from ...nodes.expression import to_expression
from ...nodes.sums import sum_expressions
from ...provenance import Origin, Source
from . import templates
from .constraints import comparison, connection, counting, generic, packing
from .elements import Element, LineError, parse_xml
from .operators import build_product
from .term_parser import Constraints, TermParser

CONSTRAINT_TRANSLATORS: dict[str, Callable[[Element, TermParser], Constraints]] = {
    "intension": generic.translate_intension,
    "extension": generic.translate_extension,
    "regular": generic.translate_regular,
    "mdd": generic.translate_mdd,
    "clause": generic.translate_clause,
    "instantiation": generic.translate_instantiation,
    "allDifferent": comparison.translate_all_different,
    "allEqual": comparison.translate_all_equal,
    "ordered": comparison.translate_ordered,
    "lex": comparison.translate_lex,
    "precedence": comparison.translate_precedence,
    "sum": counting.translate_sum,
    "count": counting.translate_count,
    "nValues": counting.translate_n_values,
    "cardinality": counting.translate_cardinality,
    "knapsack": counting.translate_knapsack,
    "flow": counting.translate_flow,
    "minimum": connection.translate_extremum,
    "maximum": connection.translate_extremum,
    "minimumArg": connection.translate_extremum_index,
    "maximumArg": connection.translate_extremum_index,
    "element": connection.translate_element,
    "channel": connection.translate_channel,
    "circuit": connection.translate_circuit,
    "noOverlap": packing.translate_no_overlap,
    "cumulative": packing.translate_cumulative,
    "binPacking": packing.translate_bin_packing,
}
CONTAINER_EXPANDERS: dict[str, Callable[[Element, TermParser], Iterator[Element]]] = {
    "block": lambda element, _: iter(element.take_children()),
    "group": templates.expand_group,
    "slide": templates.expand_slide,
}
OBJECTIVE_AGGREGATES = {
    "expression": None,
    "sum": sum_expressions,
    "product": lambda factors: build_product(*factors),
    "minimum": Min,
    "maximum": Max,
    "nValues": DistinctValues,
}
SEARCH_HINTS = (
    "decision",
    "output",
    "varHeuristic",
    "valHeuristic",
    "filtering",
    "prepro",
    "search",
    "restarts",
)


def read(source: Source) -> Instance:
    assert source.path is not None
    content, parser = read_bytes(source.path), TermParser()
    try:
        read_document(parse_xml(content), parser, str(source.path))
        return parser.build_instance(Origin("xcsp3", source, zlib.compress(content, 1)))
    except InputError as error:
        raise InputError(f"{source.path}{',' if isinstance(error, LineError) else ':'} {error}") from None


def read_document(root: Element, parser: TermParser, file: str = "") -> None:
    if root.tag != "instance" or root.take_attribute("format") != "XCSP3":
        raise LineError(root.line, 'this is not XCSP3, which starts with <instance format="XCSP3">')
    root.take_choice("type", ("CSP", "COP"))
    variables = root.take_child("variables")
    for element in variables.take_children("var", "array"):
        _process_element(element, parser, lambda element, parser: parser.declare_variables(element))
    variables.reject_unread()
    if constraints := root.take_optional_child("constraints"):
        for element in constraints.take_children():
            _process_element(element, parser, partial(_post_constraints, file, ""))
    if objectives := root.take_optional_child("objectives"):
        _process_element(objectives.take_child("minimize", "maximize"), parser, _set_objective)
    if annotations := root.take_optional_child("annotations"):
        for hint in annotations.take_children(*SEARCH_HINTS):
            hint.discard()
    root.reject_unread()


def _process_element(
    element: Element, parser: TermParser, handler: Callable[[Element, TermParser], None]
) -> None:
    """Apply `handler` to `element` and reject any unread content. Add the line number to errors."""
    try:
        handler(element, parser)
    except LineError:
        raise
    except InputError as error:
        raise LineError(element.line, error) from None
    element.reject_unread()


def _post_constraints(file: str, container_name: str, element: Element, parser: TermParser) -> None:
    """Post the constraints of `element`. If it has no id or note, it takes `container_name`."""
    name = element.get_name() or container_name
    if element.tag in CONTAINER_EXPANDERS:
        post_member = partial(_post_constraints, file, name)
        for member in CONTAINER_EXPANDERS[element.tag](element, parser):
            _process_element(member, parser, post_member)
    elif element.tag in CONSTRAINT_TRANSLATORS:
        ordinal = len(parser.builder.constraints)
        location = Location(file, element.line, element.format_content(), name, (), ordinal)
        for constraint in CONSTRAINT_TRANSLATORS[element.tag](element, parser):
            parser.builder.post(constraint, location)
    else:
        raise InputError(f"the constraint <{element.tag}> is not supported")


def _set_objective(element: Element, parser: TermParser) -> None:
    if (aggregate := OBJECTIVE_AGGREGATES[element.take_choice("type", OBJECTIVE_AGGREGATES)]) is None:
        expression = parser.read_term(element)
    else:
        expression = aggregate(
            counting.apply_weights(
                parser.read_items(element.take_main_child()), element.take_optional_child("coeffs"), parser
            )
        )
    parser.builder.objective = Objective(to_expression(expression), element.tag == "maximize")
