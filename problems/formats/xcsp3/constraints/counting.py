"""Summation and counting constraints."""

from collections.abc import Sequence
from typing import Any

from ....errors import InputError
from ....nodes import Cardinality, DistinctValues, Occurrences, Or
from ....nodes.sums import get_constant_value, sum_expressions
from ..elements import Element
from ..notation import check_equal_lengths, parse_integer, parse_integer_set, parse_tuples
from ..term_parser import Constraints, TermParser


def apply_weights(items: Sequence[Any], weights: Element | None, parser: TermParser) -> Sequence[Any]:
    """Multiply each of `items` by its coefficient in `weights`, if there is such an element."""
    if weights is None:
        return items
    factors = parser.read_items(weights)
    check_equal_lengths(f"<list> and <{weights.tag}>", [items, factors])
    return [factor * item for item, factor in zip(items, factors, strict=True)]


def translate_sum(element: Element, parser: TermParser) -> Constraints:
    addends = apply_weights(
        parser.read_items(element.take_child("list")), element.take_optional_child("coeffs"), parser
    )
    yield parser.read_condition(element.take_child("condition"))(sum_expressions(addends))


def translate_count(element: Element, parser: TermParser) -> Constraints:
    items = parser.read_items(element.take_child("list"))
    values = parser.read_items(element.take_child("values"))
    matches = (
        Occurrences(items, *values)
        if len(values) == 1
        else sum_expressions(parser.build_membership(item, values) for item in items)
    )
    yield parser.read_condition(element.take_child("condition"))(matches)


def translate_n_values(element: Element, parser: TermParser) -> Constraints:
    items = parser.read_items(element.take_child("list"))
    excepted_count = sum_expressions(
        Or(item == value for item in items) for value in sorted({*parser.read_exceptions(element)})
    )
    yield parser.read_condition(element.take_child("condition"))(
        sum_expressions([DistinctValues(items), -excepted_count])
    )


def translate_cardinality(element: Element, parser: TermParser) -> Constraints:
    items, values_element = parser.read_items(element.take_child("list")), element.take_child("values")
    values, is_closed = parser.read_items(values_element), values_element.take_flag("closed")
    occurs = parser.read_tokens(element.take_child("occurs"))
    check_equal_lengths("<values> and <occurs>", [values, occurs])
    constants = list(map(get_constant_value, values))
    if None not in constants and not any(".." in token for token in occurs):
        yield Cardinality(items, constants, map(parser.parse_term, occurs), is_closed)
        return
    for value, token in zip(values, occurs, strict=True):
        occurrence_count = Occurrences(items, value)
        yield (
            occurrence_count.is_in(parse_integer_set([token]))
            if ".." in token
            else occurrence_count == parser.parse_term(token)
        )
    if is_closed:
        yield from (parser.build_membership(item, values) for item in items)


def translate_knapsack(element: Element, parser: TermParser) -> Constraints:
    items, conditions = parser.read_items(element.take_child("list")), element.take_children("condition")
    if len(conditions) != 2:
        raise InputError(f"<knapsack> takes 2 conditions (weights, then profits), not {len(conditions)}")
    for tag, condition in zip(("weights", "profits"), conditions, strict=True):
        yield parser.read_condition(condition)(
            sum_expressions(apply_weights(items, element.take_child(tag), parser))
        )


def translate_flow(element: Element, parser: TermParser) -> Constraints:
    """Translate <flow>: at each node, the outflow minus the inflow equals the balance."""
    flows = parser.read_items(element.take_child("list"))
    balances = parser.read_items(element.take_child("balance"))
    arcs = [list(map(parse_integer, arc)) for arc in parse_tuples(element.take_child("arcs").take_text())]
    check_equal_lengths("<list> and <arcs>", [flows, arcs])
    first_node = min(map(min, arcs))
    if any(len(arc) != 2 or max(arc) >= first_node + len(balances) for arc in arcs):
        raise InputError("an arc of <flow> is a pair of nodes, and each node has a <balance>")
    net_outflows: list[list[Any]] = [[] for _ in balances]
    for (source, target), flow in zip(arcs, flows, strict=True):
        net_outflows[source - first_node].append(flow)
        net_outflows[target - first_node].append(-flow)
    yield from (
        sum_expressions(addends) == balance for addends, balance in zip(net_outflows, balances, strict=True)
    )
    if weights := element.take_optional_child("weights"):
        yield parser.read_condition(element.take_child("condition"))(
            sum_expressions(apply_weights(flows, weights, parser))
        )
