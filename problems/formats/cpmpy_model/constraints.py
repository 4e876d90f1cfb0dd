"""CPMpy's global constraints by name, with the semantics in CPMpy's documentation."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from cpmpy.expressions.utils import STAR

from ...domains import Domain
from ...nodes import (
    AllDifferent,
    And,
    Cardinality,
    Circuit,
    Compare,
    Implies,
    Inverse,
    LexLess,
    NoOverlap,
    Not,
    Or,
    Regular,
    Table,
    Xor,
)
from ...nodes.sums import sum_expressions
from ..library_support.scheduling import build_optional_cumulative, build_reservoir

Translate = Callable[[Any], Any]


def _evaluate_constants(nodes: Sequence[Any]) -> list[int]:
    return [node.compute_value(()) for node in nodes]


def _build_comparison_chain(relation: str, *items: Any) -> Any:
    return And(Compare(first, relation, second) for first, second in pairwise(items))


def _build_lex_chain(or_equal: bool, *rows: Any) -> Any:
    return And(LexLess(first, second, or_equal) for first, second in pairwise(rows))


def _build_all_different_except(items: Sequence[Any], excepted: Sequence[Any]) -> Any:
    return AllDifferent(items, _evaluate_constants(excepted))


def _build_all_equal_except(items: Sequence[Any], excepted: Sequence[Any]) -> Any:
    values = _evaluate_constants(excepted)
    return And(
        Or([left == right, left.is_in(values), right.is_in(values)]) for left, right in combinations(items, 2)
    )


def _build_precedence(items: Sequence[Any], order: Sequence[Any]) -> Any:
    return And(
        Implies(item == next_value, Or(previous_item == previous_value for previous_item in items[:index]))
        for previous_value, next_value in pairwise(order)
        for index, item in enumerate(items)
    )


def _build_reservoir(times: Any, changes: Any, min_level: Any, max_level: Any, presences: Any = None) -> Any:
    return build_reservoir(
        times, changes, min_level.constant, max_level.constant, presences or [None] * len(times)
    )


GLOBAL_BUILDERS: Mapping[str, Callable[..., Any]] = {
    "alldifferent": lambda *items: AllDifferent(items),
    "alldifferent_except_0": _build_all_different_except,
    "alldifferent_except_n": _build_all_different_except,
    "allequal": partial(_build_comparison_chain, "=="),
    "allequal_except_n": _build_all_equal_except,
    "among": lambda items, values: sum_expressions(item.is_in(_evaluate_constants(values)) for item in items),
    "circuit": lambda *successors: Circuit(successors),
    "decreasing": partial(_build_comparison_chain, ">="),
    "increasing": partial(_build_comparison_chain, "<="),
    "indomain": lambda item, values: item.is_in(_evaluate_constants(values)),
    "inverse": Inverse,
    "ite": lambda condition, if_true, if_false: (
        Implies(condition, if_true) & Implies(Not(condition), if_false)
    ),
    "lex_chain_less": partial(_build_lex_chain, False),
    "lex_chain_lesseq": partial(_build_lex_chain, True),
    "lex_less": LexLess,
    "lex_lesseq": partial(LexLess, or_equal=True),
    "precedence": _build_precedence,
    "reservoir": _build_reservoir,
    "reservoir_optional": _build_reservoir,
    "strictly_decreasing": partial(_build_comparison_chain, ">"),
    "strictly_increasing": partial(_build_comparison_chain, "<"),
    "xor": lambda *operands: Xor(operands),
}
"""Each builder takes the translated arguments."""


def _translate_table(constraint: Any, translate: Translate, _: Any) -> Any:
    columns, table = constraint.args
    table_rows = np.asarray(table, dtype=object).tolist()  # under --python, CPMpy 0.9 gives a list
    rows = ([None if entry == STAR else int(entry) for entry in row] for row in table_rows)
    return Table(translate(columns), rows, constraint.name != "negative_table")


def _translate_regular(constraint: Any, translate: Translate, _: Any) -> Any:
    items, transitions, start, accepting = constraint.args
    return Regular(translate(items), map(tuple, transitions), start, accepting)


def _translate_mdd(constraint: Any, translate: Translate, _: Any) -> Any:
    """Translate an MDD that accepts any path from the root with one arc for each item."""
    arcs = [
        (node, *arc) for node, outgoing_arcs in constraint.mapping.items() for arc in outgoing_arcs.items()
    ]
    return Regular(translate(constraint.args[0]), arcs, constraint.root_node, [arc[2] for arc in arcs])


def _translate_cardinality(constraint: Any, translate: Translate, _: Any) -> Any:
    items, values, counts = translate(constraint.args)
    return Cardinality(items, _evaluate_constants(values), counts, bool(constraint.closed))


def _translate_scheduling(constraint: Any, translate: Translate, domains: Sequence[Domain]) -> Any:
    """Translate a constraint whose arguments are starts, durations, [ends], [demands, capacity], [presences]."""
    starts, durations, *optional_arguments = translate(constraint.args)
    presences = optional_arguments.pop() if constraint.name.endswith("optional") else [None] * len(starts)
    is_cumulative = constraint.name.startswith("cumulative")
    capacity, demands = (
        (optional_arguments.pop(), optional_arguments.pop()) if is_cumulative else (1, [1] * len(starts))
    )
    end_constraints = [
        start + duration == end if presence is None else Implies(presence, start + duration == end)
        for start, duration, end, presence in zip(
            starts, durations, next(iter(optional_arguments), ()), presences, strict=False
        )
    ]
    # In CPMpy, a zero-duration task may lie inside another task.
    if constraint.name == "no_overlap" and all(
        duration.compute_bounds(domains)[0] > 0 for duration in durations
    ):
        return And([*end_constraints, NoOverlap(starts, durations)])
    return And([*end_constraints, build_optional_cumulative(starts, durations, demands, capacity, presences)])


GLOBAL_TRANSLATORS: Mapping[str, Callable[[Any, Translate, Sequence[Domain]], Any]] = {
    **dict.fromkeys(["table", "short_table", "negative_table"], _translate_table),
    **dict.fromkeys(
        ["cumulative", "cumulative_optional", "no_overlap", "no_overlap_optional"], _translate_scheduling
    ),
    "gcc": _translate_cardinality,
    "mdd": _translate_mdd,
    "regular": _translate_regular,
}
"""Each translator takes the CPMpy node, as not all of its arguments are expressions."""
