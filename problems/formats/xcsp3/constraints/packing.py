"""Scheduling and packing constraints."""

from itertools import combinations
from typing import Any

from ....errors import InputError, collect_limited
from ....limits import MAX_LISTED
from ....nodes import Cumulative, NoOverlap, Or
from ....nodes.sums import get_constant_value, sum_expressions
from ..elements import Element
from ..notation import check_equal_lengths
from ..term_parser import Constraints, TermParser, read_start_index


def translate_no_overlap(element: Element, parser: TermParser) -> Constraints:
    origins_element, lengths_element = element.take_child("origins"), element.take_child("lengths")
    is_zero_ignored = element.take_flag("zeroIgnored", True)
    has_tuples = lengths_element.peek_texts()[0].startswith("(")
    origins, lengths = (
        _read_boxes(child, has_tuples, parser) for child in (origins_element, lengths_element)
    )
    check_equal_lengths("<origins> and <lengths>", [origins, lengths])
    check_equal_lengths("the tuples of <origins> and <lengths>", [origins[0], lengths[0]])
    boxes = [
        list(zip(origin, length, strict=True))
        for origin, length in zip(origins, lengths, strict=True)
        if not (is_zero_ignored and 0 in map(get_constant_value, length))
    ]
    min_length = 1 if is_zero_ignored else 0
    if all(len(box) == 1 and parser.get_bounds(box[0][1])[0] >= min_length for box in boxes):
        yield NoOverlap([box[0][0] for box in boxes], [box[0][1] for box in boxes])
        return
    for first, second in combinations(boxes, 2):
        separations = [
            (start + length <= other_start, other_start + other_length <= start)
            for (start, length), (other_start, other_length) in zip(first, second, strict=True)
        ]
        zero_lengths = []
        if is_zero_ignored:
            zero_lengths = [
                length == 0 for _, length in (*first, *second) if 0 in parser.collect_values([length])
            ]
        yield Or([separations, zero_lengths])


def translate_cumulative(element: Element, parser: TermParser) -> Constraints:
    starts, lengths, heights = (
        parser.read_items(element.take_child(tag)) for tag in ("origins", "lengths", "heights")
    )
    check_equal_lengths("<origins>, <lengths> and <heights>", [starts, lengths, heights])
    if ends_element := element.take_optional_child("ends"):
        check_equal_lengths("<origins> and <ends>", [starts, ends := parser.read_items(ends_element)])
        yield from (start + length == end for start, length, end in zip(starts, lengths, ends, strict=True))
    condition = parser.read_condition(element.take_child("condition"))
    if condition.operator not in ("le", "lt"):
        raise InputError(f"<cumulative> is supported with le and lt, not with {condition.operator}")
    if any(parser.get_bounds(amount)[0] < 0 for amount in (*lengths, *heights)):
        raise InputError("<cumulative> with a length or a height that can be negative is not supported")
    yield Cumulative(starts, lengths, heights, condition.operand - (1 if condition.operator == "lt" else 0))


def translate_bin_packing(element: Element, parser: TermParser) -> Constraints:
    bins = parser.read_items(element.take_child("list"))
    sizes = parser.read_items(element.take_child("sizes"))
    check_equal_lengths("<list> and <sizes>", [bins, sizes])

    def build_load(bin_index: int) -> Any:
        return sum_expressions(size * (item == bin_index) for item, size in zip(bins, sizes, strict=True))

    limit_element = element.take_child("condition", "conditions", "limits", "loads")
    if limit_element.tag == "condition":  # applies only to non-empty bins
        condition = parser.read_condition(limit_element)
        allows_empty_bin = condition(sum_expressions([])).compute_bounds(parser.builder.domains)[0]
        for bin_index in collect_limited(MAX_LISTED // len(bins), parser.collect_values(bins), "bins"):
            load_constraint = condition(build_load(bin_index))
            if allows_empty_bin:
                yield load_constraint
            else:
                yield Or(item == bin_index for item in bins).implies(load_constraint)
    elif limit_element.tag == "conditions":
        conditions = parser.read_conditions(limit_element)
        for bin_index, condition in enumerate(conditions, read_start_index(limit_element)):
            yield condition(build_load(bin_index))
    else:
        for bin_index, amount in enumerate(parser.read_items(limit_element)):
            load = build_load(bin_index)
            yield load <= amount if limit_element.tag == "limits" else load == amount


def _read_boxes(element: Element, has_tuples: bool, parser: TermParser) -> list[list[Any]]:
    return parser.read_matrix(element) if has_tuples else [[item] for item in parser.read_items(element)]
