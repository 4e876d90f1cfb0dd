"""Translate each kind of CP-SAT constraint, with the semantics in cp_model.proto."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

from ...domains import build_interval_domain, compute_intersection
from ...nodes import (
    AllDifferent,
    And,
    Element,
    Implies,
    In,
    Inverse,
    Max,
    NoOverlap,
    Or,
    Packing,
    Quotient,
    Regular,
    Remainder,
    Table,
    Tours,
    Xor,
)
from ...nodes.expression import to_expression
from ...nodes.sums import sum_expressions
from ..library_support.scheduling import build_optional_cumulative, build_reservoir
from .references import Interval, ReferenceResolver, parse_domain


def translate_constraint(constraint: Any, resolver: ReferenceResolver) -> Any:
    kind = constraint.WhichOneof("constraint")
    if kind is None:
        return True  # OR-Tools leaves an empty constraint where one was cleared
    node = CONSTRAINT_KINDS[kind](getattr(constraint, kind), resolver)
    enforcement = resolver.build_enforcement(constraint)
    return node if enforcement is None else Implies(enforcement, node)


def _translate_linear(fields: Any, resolver: ReferenceResolver) -> Any:
    """Translate a linear constraint to comparisons where its domain allows, as that is what the user wrote."""
    expression = resolver.build_weighted_sum(fields)
    low, high = expression.compute_bounds(resolver.builder.domains)
    match list(fields.domain):
        case [lower, upper] if lower == upper:
            return expression == lower
        case [lower, upper] if lower <= low:
            return expression <= min(upper, high)
        case [lower, upper]:
            return expression >= lower if upper >= high else (expression >= lower) & (expression <= upper)
        case [lower, gap_start, gap_end, upper] if (
            lower <= low and upper >= high and gap_end == gap_start + 2
        ):
            return expression != gap_start + 1
    return In(expression, compute_intersection(parse_domain(fields.domain), build_interval_domain(low, high)))


def _make_function_translator(compute: Callable[[list[Any]], Any]) -> Callable[[Any, ReferenceResolver], Any]:
    return lambda fields, resolver: (
        resolver.build_expression(fields.target) == compute(resolver.build_expressions(fields.exprs))
    )


def _translate_maximum(fields: Any, resolver: ReferenceResolver) -> Any:
    items = resolver.build_expressions(fields.exprs)
    if len(items) == 2 and items[0].key() == (-items[1]).key():  # from add_abs_equality
        return resolver.build_expression(fields.target) == abs(items[0])
    return resolver.build_expression(fields.target) == Max(items) if items else False


def _translate_element(fields: Any, resolver: ReferenceResolver) -> Any:
    if fields.vars:  # the encoding of older OR-Tools releases
        return resolver.get_variable(fields.target) == Element(
            resolver.get_variables(fields.vars), resolver.get_variable(fields.index)
        )
    index, target = resolver.build_expressions([fields.linear_index, fields.linear_target])
    return target == Element(resolver.build_expressions(fields.exprs), index)


def _get_columns(fields: Any, resolver: ReferenceResolver) -> list[Any]:
    return resolver.get_variables(fields.vars) or resolver.build_expressions(fields.exprs)


def _translate_table(fields: Any, resolver: ReferenceResolver) -> Any:
    if not (columns := _get_columns(fields, resolver)):
        return True
    return Table(columns, zip(*[iter(fields.values)] * len(columns), strict=True), not fields.negated)


def _translate_automaton(fields: Any, resolver: ReferenceResolver) -> Any:
    arcs = zip(fields.transition_tail, fields.transition_label, fields.transition_head, strict=True)
    return Regular(_get_columns(fields, resolver), arcs, fields.starting_state, fields.final_states)


def _translate_inverse(fields: Any, resolver: ReferenceResolver) -> Any:
    direct = resolver.get_variables(fields.f_direct) or resolver.build_expressions(fields.f_expr_direct)
    inverse = resolver.get_variables(fields.f_inverse) or resolver.build_expressions(fields.f_expr_inverse)
    return Inverse(direct, inverse)


def _translate_interval(fields: Any, resolver: ReferenceResolver) -> Any:
    start, size, end = resolver.build_expressions([fields.start, fields.size, fields.end])
    return And([start + size == end, size >= 0])


def _translate_no_overlap(fields: Any, resolver: ReferenceResolver) -> Any:
    tasks = resolver.build_intervals(fields.intervals)
    if all(task.presence is None for task in tasks):
        return NoOverlap([task.start for task in tasks], [task.size for task in tasks])
    unit_interval = Interval(to_expression(0), to_expression(1), None)
    return _build_packing(tasks, [unit_interval] * len(tasks))


def _build_packing(x_intervals: Sequence[Interval], y_intervals: Sequence[Interval]) -> Any:
    presences = []
    for box in zip(x_intervals, y_intervals, strict=True):
        literals = {
            interval.presence.key(): interval.presence for interval in box if interval.presence is not None
        }
        presences.append(next(iter(literals.values())) if len(literals) == 1 else And(literals.values()))
    return Packing(
        [interval.start for interval in x_intervals],
        [interval.size for interval in x_intervals],
        [interval.start for interval in y_intervals],
        [interval.size for interval in y_intervals],
        presences,
    )


def _make_tours_translator(has_depot: bool) -> Callable[[Any, ReferenceResolver], Any]:
    return lambda fields, resolver: Tours(
        fields.tails, fields.heads, resolver.get_literals(fields.literals), has_depot
    )


def _translate_cumulative(fields: Any, resolver: ReferenceResolver) -> Any:
    tasks = resolver.build_intervals(fields.intervals)
    return build_optional_cumulative(
        [task.start for task in tasks],
        [task.size for task in tasks],
        resolver.build_expressions(fields.demands),
        resolver.build_expression(fields.capacity),
        [task.presence for task in tasks],
    )


def _translate_reservoir(fields: Any, resolver: ReferenceResolver) -> Any:
    times = resolver.build_expressions(fields.time_exprs)
    changes = resolver.build_expressions(fields.level_changes)
    active = resolver.get_literals(fields.active_literals) or [None] * len(times)
    return build_reservoir(times, changes, fields.min_level, fields.max_level, active)


CONSTRAINT_KINDS: Mapping[str, Callable[[Any, ReferenceResolver], Any]] = {
    "all_diff": lambda fields, resolver: AllDifferent(resolver.build_expressions(fields.exprs)),
    "at_most_one": lambda fields, resolver: sum_expressions(resolver.get_literals(fields.literals)) <= 1,
    "automaton": _translate_automaton,
    "bool_and": lambda fields, resolver: And(resolver.get_literals(fields.literals)),
    "bool_or": lambda fields, resolver: Or(resolver.get_literals(fields.literals)),
    "bool_xor": lambda fields, resolver: Xor(resolver.get_literals(fields.literals)),
    "circuit": _make_tours_translator(has_depot=False),
    "cumulative": _translate_cumulative,
    "element": _translate_element,
    "exactly_one": lambda fields, resolver: sum_expressions(resolver.get_literals(fields.literals)) == 1,
    "int_div": _make_function_translator(lambda operands: Quotient(*operands)),
    "int_mod": _make_function_translator(lambda operands: Remainder(*operands)),
    "int_prod": _make_function_translator(prod),
    "interval": _translate_interval,
    "inverse": _translate_inverse,
    "lin_max": _translate_maximum,
    "linear": _translate_linear,
    "no_overlap": _translate_no_overlap,
    "no_overlap_2d": lambda fields, resolver: _build_packing(
        *map(resolver.build_intervals, (fields.x_intervals, fields.y_intervals))
    ),
    "reservoir": _translate_reservoir,
    "routes": _make_tours_translator(has_depot=True),
    "table": _translate_table,
}
