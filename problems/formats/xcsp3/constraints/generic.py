"""Constraints defined by an expression, a table or an automaton."""

from collections.abc import Mapping
from typing import Any

from ....domains import from_runs
from ....errors import InputError, format_truncated
from ....nodes import MDD, In, Not, Or, Regular, Table
from ....nodes.row_set import RowSet, validate_rows
from ..elements import Element
from ..notation import check_equal_lengths, parse_integer, parse_interval, parse_tuples
from ..term_parser import Constraints, TermParser


def translate_intension(element: Element, parser: TermParser) -> Constraints:
    yield parser.to_boolean(parser.read_term(element.take_main_child("function")))


def translate_extension(element: Element, parser: TermParser) -> Constraints:
    columns = parser.read_items(element.take_child("list"))
    tuples_element = element.take_child("supports", "conflicts")
    text, is_allowed = tuples_element.take_text(), tuples_element.tag == "supports"
    if len(columns) > 1 or text.startswith("("):
        yield Table(columns, _parse_rows(text, len(columns), parser), is_allowed)
    else:
        symbols = parser.symbols
        runs = (
            (symbols[token], symbols[token]) if token in symbols else parse_interval(token)
            for token in text.split()
        )
        membership = In(columns[0], from_runs(runs))
        yield membership if is_allowed else Not(membership)


def translate_regular(element: Element, parser: TermParser) -> Constraints:
    items = parser.read_items(element.take_child("list"))
    start = element.take_child("start")
    final = element.take_child("final")
    if len(starts := start.take_text().split()) != 1:
        raise InputError(f"<start> takes one state, not {len(starts)}")
    yield Regular(items, _read_transitions(element, parser), starts[0], final.take_text().split())


def translate_mdd(element: Element, parser: TermParser) -> Constraints:
    yield MDD(parser.read_items(element.take_child("list")), _read_transitions(element, parser))


def translate_clause(element: Element, parser: TermParser) -> Constraints:
    yield Or(map(parser.to_boolean, parser.read_items(element.take_main_child())))


def translate_instantiation(element: Element, parser: TermParser) -> Constraints:
    items = parser.read_items(element.take_child("list"))
    values = parser.read_tokens(element.take_child("values"))
    check_equal_lengths("<list> and <values>", [items, values])
    yield from (
        item == parser.parse_term(value) for item, value in zip(items, values, strict=True) if value != "*"
    )


def _parse_rows(text: str, column_count: int, parser: TermParser) -> RowSet:
    """Parse each distinct `text` of a file once, as the constraints of a group share one table."""
    if text not in parser.row_sets:
        rows: list[Any] = parse_tuples(text)
        value_by_token = {
            token: None if token == "*" else _parse_value(token, parser.symbols)
            for token in set().union(*rows)
        }
        for index, row in enumerate(rows):  # in place, to halve the peak memory
            rows[index] = tuple(map(value_by_token.__getitem__, row))
        parser.row_sets[text] = validate_rows(rows, column_count)
    return parser.row_sets[text]


def _read_transitions(element: Element, parser: TermParser) -> list[tuple[str, int, str]]:
    arcs = parse_tuples(element.take_child("transitions").take_text())
    for arc in arcs:
        if len(arc) != 3:
            raise InputError(f"a transition is (state,value,state), not {format_truncated(','.join(arc))}")
    return [(source, _parse_value(value, parser.symbols), target) for source, value, target in arcs]


def _parse_value(token: str, symbols: Mapping[str, int]) -> int:
    return symbols[token] if token in symbols else parse_integer(token)
