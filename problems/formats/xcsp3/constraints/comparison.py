"""Constraints that compare the items of a list, or whole lists."""

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Any

from ....errors import InputError, collect_limited, format_truncated
from ....limits import MAX_LISTED
from ....nodes import AllDifferent, Compare, LexLess, Or, Regular, Table
from ....nodes.sums import get_constant_value
from ..elements import Element
from ..notation import check_equal_lengths
from ..operators import RELATIONS, build_comparison_chain
from ..term_parser import Constraints, TermParser

OPERATOR_BY_CASE = {
    "increasing": "le",
    "strictlyIncreasing": "lt",
    "decreasing": "ge",
    "strictlyDecreasing": "gt",
}


def translate_all_different(element: Element, parser: TermParser) -> Constraints:
    if matrix := element.take_optional_child("matrix"):
        rows, exceptions = parser.read_matrix(matrix), parser.read_exceptions(element)
        yield from (AllDifferent(line, exceptions) for line in (*rows, *zip(*rows, strict=True)))
    elif len(lists := _read_lists(element, parser)) == 1:
        yield AllDifferent(lists[0], parser.read_exceptions(element))
    else:
        excepted_tuples = (
            parser.read_matrix(except_element)
            if (except_element := element.take_optional_child("except"))
            else []
        )
        rows = [list(map(get_constant_value, row)) for row in excepted_tuples]
        if any(None in row for row in rows):
            raise InputError("<except> takes values, not variables or expressions")
        for first, second in combinations(lists, 2):
            differences = [left != right for left, right in zip(first, second, strict=True)]
            yield Or([*differences, Table(first, rows)] if rows else differences)


def translate_all_equal(element: Element, parser: TermParser) -> Constraints:
    items = parser.read_items(element.take_main_child())
    if exceptions := parser.read_exceptions(element):
        yield from (
            Or([left == right, left.is_in(exceptions), right.is_in(exceptions)])
            for left, right in combinations(items, 2)
        )
    else:
        yield from build_comparison_chain(items, "==")


def translate_ordered(element: Element, parser: TermParser) -> Constraints:
    items, relation = parser.read_items(element.take_main_child()), _read_order_relation(element)
    gaps = (
        parser.read_items(lengths)
        if (lengths := element.take_optional_child("lengths"))
        else [0] * (len(items) - 1)
    )
    if len(gaps) != len(items) - 1:
        raise InputError(f"{len(items)} ordered items take {len(items) - 1} lengths, not {len(gaps)}")
    yield from (
        Compare(left + gap, relation, right) for (left, right), gap in zip(pairwise(items), gaps, strict=True)
    )


def translate_lex(element: Element, parser: TermParser) -> Constraints:
    matrix, relation = element.take_optional_child("matrix"), _read_order_relation(element)
    rows = parser.read_matrix(matrix) if matrix else _read_lists(element, parser)
    yield from _build_lex_chain(rows, relation)
    if matrix:
        yield from _build_lex_chain(zip(*rows, strict=True), relation)


def translate_precedence(element: Element, parser: TermParser) -> Constraints:
    """Translate <precedence> to an automaton whose state is the number of values seen so far."""
    items = parser.read_items(element.take_main_child())
    values_element = element.take_optional_child("values")
    alphabet = collect_limited(MAX_LISTED, parser.collect_values(items), "values in <precedence>")
    is_covered = values_element is not None and values_element.take_flag("covered")
    order = parser.read_constants(values_element) if values_element else alphabet
    ranks = {value: rank for rank, value in enumerate(order)}
    if len(ranks) < len(order):
        raise InputError(f"the <values> of <precedence> must be distinct, not {format_truncated(order)}")
    states = range(len(order) + 1)
    arcs = (
        (seen_count, value, seen_count + 1 if rank == seen_count else seen_count)
        for seen_count in states[: len(items) + 1]
        for value in alphabet
        if (rank := ranks.get(value, -1)) <= seen_count
    )
    yield Regular(items, arcs, 0, states[-1:] if is_covered else states)


def _read_lists(element: Element, parser: TermParser) -> list[list[Any]]:
    lists = [
        parser.read_items(list_element)
        for list_element in element.take_children("list") or [element.take_main_child()]
    ]
    check_equal_lengths(f"the lists of <{element.tag}>", lists)
    return lists


def _read_order_relation(element: Element) -> str:
    """Read the relation of `element` from its `case` attribute or its <operator> child."""
    name = (
        OPERATOR_BY_CASE.get(case, case)
        if (case := element.take_attribute("case"))
        else element.take_child("operator").take_text()
    )
    if name not in OPERATOR_BY_CASE.values():
        raise InputError(f"the operator of <{element.tag}> is lt, le, ge or gt, not {format_truncated(name)}")
    return RELATIONS[name]


def _build_lex_chain(lists: Iterable[Sequence[Any]], relation: str) -> Constraints:
    for pair in pairwise(lists):
        yield LexLess(*(pair if "<" in relation else pair[::-1]), "=" in relation)
