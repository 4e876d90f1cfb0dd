"""The kinds of node that are written as XCSP3's own constraints. The lowering rewrites all others."""

from collections.abc import Iterable, Sequence

from ...domains import Domain
from ...lowering import Vocabulary
from ...nodes import (
    Abs,
    Circuit,
    Compare,
    Constraint,
    Cumulative,
    Element,
    Expression,
    Inverse,
    LexLess,
    Max,
    Min,
    NoOverlap,
    Or,
    Product,
)


class _AceVocabulary(Vocabulary):
    """Also decomposes the valid XCSP3 forms on which ACE raises an error."""

    def supports_constraint(self, constraint: Constraint, domains: Sequence[Domain]) -> bool:
        return super().supports_constraint(constraint, domains) and _is_supported_by_ace(constraint, domains)

    def supports_definition(self, node: Expression, domains: Sequence[Domain]) -> bool:
        return super().supports_definition(node, domains) and _is_supported_by_ace(node, domains)


def _is_supported_by_ace(node: Expression, domains: Sequence[Domain]) -> bool:
    def collect_bounds(items: Iterable[Expression]) -> list[int]:
        return [bound for item in items for bound in item.compute_bounds(domains)]

    match node:
        case Circuit(items) | Inverse(items):
            return len(items) > 2 and all(0 <= bound < len(items) for bound in collect_bounds(node.children))
        case NoOverlap(_, durations):
            return min(collect_bounds(durations)) > 0
        case Cumulative(starts, durations, demands):
            return (
                len(starts) > 1
                and min(collect_bounds(starts)) >= 0
                and min(collect_bounds([*durations, *demands])) > 0
            )
        case LexLess(items) | Min(items) | Max(items) | Element(items):
            return len(items) > 1
    return True


VOCABULARY = _AceVocabulary(
    native=(Abs, Element, Max, Min, Product, Circuit, Cumulative, Inverse, LexLess, NoOverlap, Or),
    reified=(Compare,),
)
