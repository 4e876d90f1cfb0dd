"""FlatZinc's set predicates. A set is encoded as one bit for each possible member."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

from ...domains import Domain, build_interval_domain, compute_union, from_runs, get_domain_runs
from ...errors import InputError
from ...nodes import And, LexLess, Linear, Max, Min, Or
from ...nodes.sums import get_constant_value, sum_expressions
from .predicates import define_predicates
from .syntax import Call, FixedSet, Value, Variable

MAX_MEMBERS = 100_000
_ZERO, _ONE = Linear((), 0), Linear((), 1)


class SetEncoding(NamedTuple):
    possible: Domain
    bits: dict[int, Linear] | None = None
    """None if it is fixed, and so contains every possible member."""

    def get_bit(self, member: int) -> Linear:
        if self.bits is None:
            return _ONE if member in self.possible else _ZERO
        return self.bits.get(member, _ZERO)


def merge_members(*domains: Domain) -> Domain:
    """Return the union of `domains`. Raise InputError if it exceeds MAX_MEMBERS."""
    members = compute_union(domains)
    if members[MAX_MEMBERS : MAX_MEMBERS + 1]:
        raise InputError(
            f"the sets in one constraint or array may have at most {MAX_MEMBERS:,} possible members"
        )
    return members


def infer_set_bounds(calls: list[Call]) -> None:
    """Bound each unbounded set variable by the possible members of the sets that contain it."""
    inclusions = [inclusion for call in calls if "set_" in call.name for inclusion in _find_inclusions(call)]
    while resolvable := [
        (result, sources)
        for result, sources in inclusions
        if _is_unbounded_set(result) and None not in map(_get_declared_members, sources)
    ]:
        for result, sources in resolvable:
            result.domain = from_runs(
                run for source in sources for run in get_domain_runs(_get_declared_members(source) or ())
            )


def _find_inclusions(call: Call) -> list[tuple[Value, list[Value]]]:
    """Return the pairs (set, sources) for which `call` implies that the set is a subset of the sources' union."""
    match call.name, call.arguments:
        case "set_union", [a, b, result]:
            return [(result, [a, b]), (a, [result]), (b, [result])]
        case "set_symdiff", [a, b, result]:
            return [(result, [a, b]), (a, [b, result]), (b, [a, result])]
        case "set_intersect", [a, b, result]:
            return [(result, [a]), (result, [b])]
        case "set_diff", [a, b, result]:
            return [(result, [a]), (a, [b, result])]
        case "set_eq", [a, b]:
            return [(a, [b]), (b, [a])]
        case ("set_subset", [subset, superset]) | ("set_superset", [superset, subset]):
            return [(subset, [superset])]
        case "array_set_element" | "array_var_set_element", [_, list(options), result]:
            return [(result, options)]
    return []


def _is_unbounded_set(value: Value) -> bool:
    return isinstance(value, Variable) and value.type == "set" and value.domain is None


def _get_declared_members(value: Value) -> Domain | None:
    return value.members if isinstance(value, FixedSet) else getattr(value, "domain", None)


def _apply_memberwise(relation: Callable[..., Any]) -> Callable[..., And]:
    def build_constraint(*sets: SetEncoding) -> And:
        members = merge_members(*(operand.possible for operand in sets))
        return And(relation(*(operand.get_bit(member) for operand in sets)) for member in members)

    return build_constraint


_build_equality = _apply_memberwise(lambda a, b: a == b)
_build_disjointness = _apply_memberwise(lambda a, b: a + b <= 1)


def _build_membership(item: Linear, operand: SetEncoding) -> Any:
    if (constant := get_constant_value(item)) is not None:
        return operand.get_bit(constant) == 1
    is_possible = item.is_in(operand.possible)
    if operand.bits is None:
        return is_possible
    return And([is_possible, *((item != member) | bit for member, bit in operand.bits.items())])


def _build_subset(subset: SetEncoding, superset: SetEncoding) -> And:
    return And(
        subset.get_bit(member) <= superset.get_bit(member) for member in merge_members(subset.possible)
    )


def _build_cardinality(operand: SetEncoding) -> Any:
    if operand.bits is None:
        return sum(high - low + 1 for low, high in get_domain_runs(operand.possible))
    return sum_expressions(operand.bits.values())


def _build_ordering(left: SetEncoding, right: SetEncoding, or_equal: bool) -> LexLess:
    """Compare `left` and `right` as sorted lists.

    At the first value where they differ, a list that has ended < one with the value < one that skips it.
    """
    members = merge_members(left.possible, right.possible)

    def compute_ranks(operand: SetEncoding) -> list[Any]:
        bits = [operand.get_bit(member) for member in members]
        return [2 * (sum_expressions(bits[index:]) >= 1) - bit for index, bit in enumerate(bits)]

    return LexLess(compute_ranks(left), compute_ranks(right), or_equal)


def _build_element(index: Linear, sets: list[SetEncoding], result: SetEncoding) -> And:
    options = (
        Or([index != position, _build_equality(option, result)]) for position, option in enumerate(sets, 1)
    )
    return And([index.is_in(build_interval_domain(1, len(sets))), *options])


def _build_partition(blocks: list[SetEncoding], union: SetEncoding) -> And:
    return _apply_memberwise(lambda is_member, *bits: sum_expressions(bits) == is_member)(union, *blocks)


PREDICATES = define_predicates(
    ("set_in", "var_int var_set", _build_membership),
    ("set_card", "var_set var_int", lambda operand, size: size == _build_cardinality(operand)),
    ("set_eq", "var_set var_set", _build_equality),
    ("set_ne", "var_set var_set", lambda a, b: ~_build_equality(a, b)),
    ("set_subset", "var_set var_set", _build_subset),
    ("set_superset", "var_set var_set", lambda a, b: _build_subset(b, a)),
    ("set_le", "var_set var_set", lambda a, b: _build_ordering(a, b, True)),
    ("set_lt", "var_set var_set", lambda a, b: _build_ordering(a, b, False)),
    ("set_union", "var_set var_set var_set", _apply_memberwise(lambda a, b, result: result == Max([a, b]))),
    (
        "set_intersect",
        "var_set var_set var_set",
        _apply_memberwise(lambda a, b, result: result == Min([a, b])),
    ),
    ("set_diff", "var_set var_set var_set", _apply_memberwise(lambda a, b, result: result == (a > b))),
    ("set_symdiff", "var_set var_set var_set", _apply_memberwise(lambda a, b, result: result == (a != b))),
    (
        "array_set_element array_var_set_element array_var_set_element_nonshifted",
        "var_int var_set[] var_set",
        _build_element,
    ),
    ("disjoint fzn_disjoint", "var_set var_set", _build_disjointness),
    (
        "fzn_all_disjoint",
        "var_set[]",
        lambda sets: And(_build_disjointness(a, b) for a, b in combinations(sets, 2)),
    ),
    ("array_set_partition fzn_partition_set", "var_set[] var_set", _build_partition),
)
