"""How often values occur."""

from collections.abc import Sequence
from typing import Any

from ..domains import Bounds, Domain, from_runs
from ..errors import InputError
from .expression import Constraint, Expression, Expressions, Flattener, Integers, Operand
from .logic import And, Or
from .sums import sum_expressions


class Occurrences(Expression):
    """How many of the items have a value."""

    kind = "occurrences"
    items: Expressions
    wanted: Expression
    """The value to count. The name is a JSON key."""
    __match_args__ = ("items", "wanted")

    def evaluate(self, *arguments: Any) -> int:
        return arguments[0].count(arguments[1])

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        return 0, len(self.items)

    def decompose(self, model: Flattener) -> Operand:
        return sum_expressions(item == self.wanted for item in self.items)


class DistinctValues(Expression):
    """How many different values the items have."""

    kind = "distinct-values"
    items: Expressions
    __match_args__ = ("items",)

    def evaluate(self, *arguments: Any) -> int:
        return len(set(arguments[0]))

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        return min(len(self.items), 1), len(self.items)

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return bool(self.items)

    def decompose(self, model: Flattener) -> Operand:
        items, values = self.items, from_runs(item.compute_bounds(model.domains) for item in self.items)
        by_value = len(values[: 2 * len(items) + 1]) <= 2 * len(items)
        model.check_size_limit(len(items) * (len(values) if by_value else len(items)))
        if by_value:
            return sum_expressions(Or(item == value for item in items) for value in values)
        return sum_expressions(
            And(item != previous for previous in items[:position]) for position, item in enumerate(items)
        )


class Cardinality(Constraint):
    """Each of the values occurs among the items as often as its count says. If `closed`, no other occurs."""

    kind = "cardinality"
    items: Expressions
    values: Integers
    counts: Expressions
    closed: bool = False
    __match_args__ = ("items", "values", "counts", "closed")

    def check_fields(self) -> None:
        if len(self.values) != len(self.counts):
            raise InputError(f"Cardinality got {len(self.values)} values and {len(self.counts)} counts")

    def evaluate(self, *arguments: Any) -> int:
        items, values, counts, closed = arguments
        return tuple(map(items.count, values)) == counts and (not closed or set(items) <= set(values))

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return bool(self.items) and 0 < len(self.values) == len(set(self.values))

    def decompose(self, model: Flattener) -> Operand:
        model.check_size_limit(len(self.items) * len(self.values))
        pairs = zip(self.values, self.counts, strict=True)
        within = [item.is_in(self.values) for item in self.items] if self.closed else []
        return And([*within, *(Occurrences(self.items, value) == count for value, count in pairs)])
