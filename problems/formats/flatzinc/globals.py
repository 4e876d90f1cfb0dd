"""Global constraints: under MiniZinc's names, Gecode's, and those of the library that reads .mzn files."""

from functools import partial
from itertools import combinations, pairwise
from typing import Any

from ...domains import Domain, build_interval_domain
from ...errors import InputError
from ...nodes import (
    AllDifferent,
    And,
    Cardinality,
    Circuit,
    Cumulative,
    DistinctValues,
    Element,
    Inverse,
    LexLess,
    Linear,
    Max,
    Min,
    NoOverlap,
    Occurrences,
    Or,
    Regular,
    Table,
)
from ...nodes.sums import sum_expressions
from .predicates import define_predicates, shift_indices, zip_arguments

Items = list[Linear]


def _build_table(items: Items, values: list[int]) -> Table:
    width = len(items)
    if not width or len(values) % width:
        raise InputError(f"the table's {len(values)} values do not form rows of length {width}")
    return Table(items, [values[start : start + width] for start in range(0, len(values), width)])


def _build_regular(
    items: Items, state_count: int, symbols: Domain, targets: list[int], start: int, accepting: Domain
) -> Any:
    """Build the automaton. `targets` has a row per state and a column per symbol, with 0 for no transition."""
    width = len(symbols[: len(targets) + 1])
    if (
        state_count < 1
        or state_count * width != len(targets)
        or not all(0 <= target <= state_count for target in targets)
    ):
        raise InputError(
            f"the {len(targets)} transitions do not match the {state_count} states and the alphabet"
        )
    arcs = [
        (index // width + 1, symbols[index % width], target) for index, target in enumerate(targets) if target
    ]
    return Regular(items, arcs, start, [state for state in {start, *targets} if state in accepting])


def _build_circuit(first_index: int, successors: Items) -> Any:
    """Build a circuit indexed from `first`. MiniZinc forbids a self-loop, even with a single node."""
    return Or([]) if len(successors) == 1 else Circuit(shift_indices(successors, first_index))


def _build_inverse(forward: Items, first_value: int, backward: Items, first_index: int) -> Any:
    if len(forward) != len(backward):
        return Or([])
    return Inverse(shift_indices(forward, first_value), shift_indices(backward, first_index))


def _build_count_ranges(
    closed: bool, items: Items, values: list[int], lows: list[int], highs: list[int]
) -> And:
    counts = (
        Occurrences(items, value).is_in(build_interval_domain(low, high))
        for value, low, high in zip_arguments(values, lows, highs)
    )
    if not closed:
        return And(counts)
    return And([*counts, *(item.is_in(values) for item in items)])


def _build_increasing(items: Items) -> And:
    return And(previous <= following for previous, following in pairwise(items))


def _build_sort(items: Items, ordered: Items) -> And:
    equal_counts = (
        Occurrences(items, value) == Occurrences(ordered, value) for _, value in zip_arguments(items, ordered)
    )
    return And([_build_increasing(ordered), *equal_counts])


def _build_value_precedence(items: Items, first: int, second: int) -> And:
    return And(
        Or([item != second, *(previous == first for previous in items[:index])])
        for index, item in enumerate(items)
    )


def _build_bin_loads(loads: Items, bins: Items, weights: list[int], first_index: int) -> And:
    pairs = list(zip_arguments(bins, weights))
    load_constraints = (
        load == sum_expressions(weight * (bin == index) for bin, weight in pairs)
        for index, load in enumerate(loads, first_index)
    )
    return And(
        [
            *(bin.is_in(build_interval_domain(first_index, first_index + len(loads) - 1)) for bin in bins),
            *load_constraints,
        ]
    )


def _build_disjoint_rectangles(xs: Items, ys: Items, widths: Items, heights: Items) -> And:
    pairs = combinations(zip_arguments(xs, ys, widths, heights), 2)
    return And(Or([x + w <= u, u + a <= x, y + h <= v, v + b <= y]) for (x, y, w, h), (u, v, a, b) in pairs)


def _build_arg_extremum(extreme: type[Min | Max], items: Items, first_index: int, index: Linear) -> And:
    best = extreme(items)
    is_first = ((item != best) | (index <= position) for position, item in enumerate(items, first_index))
    return And([Element(items, index - first_index) == best, *is_first])


def _add_fzn_aliases(*names: str) -> str:
    """Return `names` with and without the prefix fzn_, which libraries before MiniZinc 2.3 omit."""
    return " ".join(f"{name} fzn_{name}" for name in names)


_COUNTS, _COUNT_RANGES = "var_int[] par_int[] var_int[]", "var_int[] par_int[] par_int[] par_int[]"

PREDICATES = define_predicates(
    (_add_fzn_aliases("all_different_int"), "var_int[]", AllDifferent),
    (
        _add_fzn_aliases("alldifferent_except_0", "all_different_except_0"),
        "var_int[]",
        lambda xs: AllDifferent(xs, [0]),
    ),
    ("fzn_alldifferent_except fzn_all_different_except", "var_int[] par_set", AllDifferent),
    (_add_fzn_aliases("all_equal_int"), "var_int[]", lambda items: And(a == b for a, b in pairwise(items))),
    (
        _add_fzn_aliases("table_int", "table_bool") + " gecode_table_int gecode_table_bool crosscount_table",
        "var_int[] par_int[]",
        _build_table,
    ),
    (
        _add_fzn_aliases("regular") + " gecode_regular",
        "var_int[] par_int par_int par_int[] par_int par_set",
        lambda items, state_count, symbols, *remaining: _build_regular(
            items, state_count, build_interval_domain(1, symbols), *remaining
        ),
    ),
    ("crosscount_regular", "var_int[] par_int par_set par_int[] par_int par_set", _build_regular),
    (_add_fzn_aliases("circuit"), "var_int[]", partial(_build_circuit, 1)),
    ("crosscount_circuit", "par_int var_int[]", _build_circuit),
    (
        "gecode_circuit",
        "par_int var_int[]",
        lambda first_index, items: Circuit(shift_indices(items, first_index)),
    ),
    (
        _add_fzn_aliases("inverse"),
        "var_int[] var_int[]",
        lambda forward, backward: _build_inverse(forward, 1, backward, 1),
    ),
    ("inverse_offsets crosscount_inverse", "var_int[] par_int var_int[] par_int", _build_inverse),
    (
        _add_fzn_aliases("lex_less_int", "lex_less_bool") + " array_int_lt array_bool_lt",
        "var_int[] var_int[]",
        LexLess,
    ),
    (
        _add_fzn_aliases("lex_lesseq_int", "lex_lesseq_bool") + " array_int_lq array_bool_lq",
        "var_int[] var_int[]",
        partial(LexLess, or_equal=True),
    ),
    (_add_fzn_aliases("global_cardinality") + " gecode_global_cardinality", _COUNTS, Cardinality),
    (
        _add_fzn_aliases("global_cardinality_closed") + " gecode_global_cardinality_closed",
        _COUNTS,
        partial(Cardinality, closed=True),
    ),
    (_add_fzn_aliases("global_cardinality_low_up"), _COUNT_RANGES, partial(_build_count_ranges, False)),
    (_add_fzn_aliases("global_cardinality_low_up_closed"), _COUNT_RANGES, partial(_build_count_ranges, True)),
    (
        _add_fzn_aliases("count_eq", "count_eq_par") + " count",
        "var_int[] var_int var_int",
        lambda items, value, count: count == Occurrences(items, value),
    ),
    (
        _add_fzn_aliases("at_least_int"),
        "var_int var_int[] var_int",
        lambda n, items, value: Occurrences(items, value) >= n,
    ),
    (
        _add_fzn_aliases("at_most_int"),
        "var_int var_int[] var_int",
        lambda n, items, value: Occurrences(items, value) <= n,
    ),
    (
        _add_fzn_aliases("exactly_int"),
        "var_int var_int[] var_int",
        lambda n, items, value: Occurrences(items, value) == n,
    ),
    (
        _add_fzn_aliases("among"),
        "var_int var_int[] par_set",
        lambda n, xs, values: n == sum_expressions(x.is_in(values) for x in xs),
    ),
    (_add_fzn_aliases("nvalue"), "var_int var_int[]", lambda count, items: count == DistinctValues(items)),
    (_add_fzn_aliases("cumulative") + " cumulatives", "var_int[] var_int[] var_int[] var_int", Cumulative),
    (_add_fzn_aliases("disjunctive_strict") + " gecode_schedule_unary", "var_int[] var_int[]", NoOverlap),
    # Here a task of duration 0 may lie inside another.
    (
        _add_fzn_aliases("disjunctive"),
        "var_int[] var_int[]",
        lambda s, lengths: Cumulative(s, lengths, [1] * len(s), 1),
    ),
    (_add_fzn_aliases("increasing_int", "increasing_bool"), "var_int[]", _build_increasing),
    (
        _add_fzn_aliases("decreasing_int", "decreasing_bool"),
        "var_int[]",
        lambda items: _build_increasing(items[::-1]),
    ),
    (
        _add_fzn_aliases("member_int", "member_bool") + " gecode_member_int gecode_member_bool",
        "var_int[] var_int",
        lambda items, value: Or(item == value for item in items),
    ),
    (_add_fzn_aliases("sort"), "var_int[] var_int[]", _build_sort),
    ("gecode_precede", "var_int[] par_int par_int", _build_value_precedence),
    (
        _add_fzn_aliases("value_precede_int"),
        "par_int par_int var_int[]",
        lambda a, b, items: _build_value_precedence(items, a, b),
    ),
    ("gecode_bin_packing_load", "var_int[] var_int[] par_int[] par_int", _build_bin_loads),
    (_add_fzn_aliases("diffn"), "var_int[] var_int[] var_int[] var_int[]", _build_disjoint_rectangles),
    (
        "gecode_nooverlap",
        "var_int[] var_int[] var_int[] var_int[]",
        lambda x, w, y, h: _build_disjoint_rectangles(x, y, w, h),
    ),
    *(
        (
            f"gecode_{name}_arg_int_offset gecode_{name}_arg_bool_offset",
            "var_int[] par_int var_int",
            partial(_build_arg_extremum, extreme),
        )
        for name, extreme in (("minimum", Min), ("maximum", Max))
    ),
)
