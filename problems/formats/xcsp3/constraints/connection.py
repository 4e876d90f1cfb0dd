"""Constraints that connect values to indices in a list."""

from collections.abc import Callable, Sequence
from typing import Any

from ....domains import build_interval_domain
from ....errors import InputError
from ....nodes import AllDifferent, And, Circuit, Constraint, IfThenElse, Inverse, Max, Min, Or
from ....nodes import Element as Lookup
from ....nodes.expression import to_expression
from ....nodes.sums import get_constant_value, sum_expressions
from ..elements import Element
from ..term_parser import Condition, Constraints, TermParser, read_start_index

RANKS = ("any", "first", "last")


def translate_extremum(element: Element, parser: TermParser) -> Constraints:
    """Translate <minimum> or <maximum>."""
    list_element, index_element = element.take_child("list"), element.take_optional_child("index")
    items, start = parser.read_items(list_element), read_start_index(list_element)
    extremum = (Min if element.tag == "minimum" else Max)(items)
    if index_element:
        position = parser.read_term(index_element) - start
        rank = index_element.take_choice("rank", RANKS)
        yield from _constrain_matching_index(position, items, extremum.__eq__, rank)
    condition = element.take_optional_child("condition") if index_element else element.take_child("condition")
    if condition:
        yield parser.read_condition(condition)(extremum)


def translate_extremum_index(element: Element, parser: TermParser) -> Constraints:
    """Translate <minimumArg> or <maximumArg>."""
    list_element, rank = element.take_child("list"), element.take_choice("rank", RANKS)
    items, condition = parser.read_items(list_element), parser.read_condition(element.take_child("condition"))
    extremum = (Min if element.tag == "minimumArg" else Max)(items)
    indexed_items = list(enumerate(items, read_start_index(list_element)))
    if rank == "any":
        yield Or(And([item == extremum, condition(to_expression(index))]) for index, item in indexed_items)
    else:
        aggregate, default_index = (
            (Min, indexed_items[-1][0]) if rank == "first" else (Max, indexed_items[0][0])
        )
        yield condition(
            aggregate(IfThenElse(item == extremum, index, default_index) for index, item in indexed_items)
        )


def translate_element(element: Element, parser: TermParser) -> Constraints:
    list_element, condition = element.take_child("list", "matrix"), _read_value_condition(element, parser)
    if list_element.tag == "matrix":
        yield from _translate_matrix_element(
            list_element, parser.read_items(element.take_child("index")), condition, parser
        )
        return
    items, start = parser.read_items(list_element), read_start_index(list_element)
    if index_element := element.take_optional_child("index"):
        position = parser.read_term(index_element) - start
        yield from _constrain_matching_index(
            position, items, condition, index_element.take_choice("rank", RANKS)
        )
    else:
        yield Or(map(condition, items))


def translate_channel(element: Element, parser: TermParser) -> Constraints:
    lists = [
        (parser.read_items(child), read_start_index(child))
        for child in element.take_children("list") or [element.take_main_child()]
    ]
    if len(lists) > 2:
        raise InputError(f"<channel> takes 1 or 2 lists, not {len(lists)}")
    (first, first_start), (second, second_start) = lists[0], lists[-1]
    if len(lists) == 1 and (value := element.take_optional_child("value")):
        position = parser.read_term(value) - first_start
        yield position.is_in(range(len(first)))
        yield from ((item == 1) == (position == index) for index, item in enumerate(first))
        return
    forward, backward = [item - second_start for item in first], [item - first_start for item in second]
    if len(forward) == len(backward):
        yield Inverse(forward, backward)
    elif len(forward) < len(backward):
        yield AllDifferent(forward)
        yield from (Lookup(backward, position) == index for index, position in enumerate(forward))
    else:
        raise InputError(
            f"the first list of <channel> cannot be longer than the second: {len(forward)} > {len(backward)}"
        )


def translate_circuit(element: Element, parser: TermParser) -> Constraints:
    """Translate <circuit>: nodes with a self-loop are excluded, and the others (at least 2) form one cycle."""
    list_element, size = element.take_main_child(), element.take_optional_child("size")
    items, start = parser.read_items(list_element), read_start_index(list_element)
    successors, length = [item - start for item in items], size and parser.read_term(size)
    required_nodes = [
        index for index, item in enumerate(items) if index + start not in parser.collect_values([item])
    ]
    visited_count = sum_expressions(successor != index for index, successor in enumerate(successors))
    fixed_length = None if length is None else get_constant_value(length)
    if len(items) > 1 and len(items) in (len(required_nodes), fixed_length):
        yield Circuit(successors)
        visited_count = to_expression(len(items))
    else:
        yield from _build_subcircuit(successors, visited_count, required_nodes, parser)
    if length is not None:
        yield visited_count == length


def _build_subcircuit(
    successors: Sequence[Any], visited_count: Any, required_nodes: Sequence[int], parser: TermParser
) -> Constraints:
    """Constrain `successors` to a permutation with exactly one cycle of `visited_count` >= 2 nodes.

    `required_nodes` are the nodes whose domains exclude a self-loop.
    """
    last_node = len(successors) - 1
    nodes, introduce = build_interval_domain(0, last_node), parser.builder.add_auxiliary_variable
    yield from (successor.is_in(nodes) for successor in successors)
    yield AllDifferent(successors)
    yield (length := introduce(build_interval_domain(0, last_node + 1))) == visited_count
    yield length >= 2
    first_visited = Min(
        IfThenElse(successor != index, index, last_node) for index, successor in enumerate(successors)
    )
    start_node = introduce(required_nodes[:1] or nodes)
    yield start_node == (required_nodes[0] if required_nodes else first_visited)
    current_node = start_node
    for step_count in range(1, last_node + 1):
        previous_node, current_node = current_node, introduce(nodes)
        yield current_node == Lookup(successors, previous_node)
        yield Or([current_node != start_node, length <= step_count])


def _read_value_condition(element: Element, parser: TermParser) -> Condition:
    child = element.take_child("value", "condition")
    if child.tag == "value":
        return parser.parse_condition("eq", child.take_text())
    return parser.read_condition(child)


def _constrain_matching_index(
    position: Any, items: Sequence[Any], predicate: Callable[[Any], Constraint], rank: str
) -> Constraints:
    """Require `predicate(items[position])`. If `rank` is first or last, `position` is the first or last match."""
    yield predicate(Lookup(items, position))
    if rank == "any":
        return
    for index, item in enumerate(items):
        yield predicate(item).implies(position <= index if rank == "first" else position >= index)


def _translate_matrix_element(
    matrix: Element, indices: Sequence[Any], condition: Condition, parser: TermParser
) -> Constraints:
    rows = parser.read_matrix(matrix)
    if len(indices) != 2:
        raise InputError(f"the <index> of a matrix takes 2 items (row and column), not {len(indices)}")
    row = indices[0] - read_start_index(matrix, "startRowIndex")
    column = indices[1] - read_start_index(matrix, "startColIndex")
    yield row.is_in(range(len(rows)))
    yield column.is_in(range(len(rows[0])))
    yield condition(Lookup(rows, row * len(rows[0]) + column))
