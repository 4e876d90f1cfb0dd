"""Tasks that run from their start until just before start + duration, and boxes that do so along two axes.

No duration or demand may be negative.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from ..domains import Domain
from ..errors import InputError
from .expression import Constraint, Constraints, Expression, Expressions, Flattener, Operand
from .logic import And, Or
from .selection import IfThenElse
from .sums import sum_expressions


class NoOverlap(Constraint):
    """Of any two tasks, one ends by the other's start. A task that takes no time cannot lie inside another."""

    kind = "no-overlap"
    starts: Expressions
    durations: Expressions
    __match_args__ = ("starts", "durations")

    def check_fields(self) -> None:
        if len(self.starts) != len(self.durations):
            raise InputError(f"NoOverlap got {len(self.starts)} starts and {len(self.durations)} durations")

    def evaluate(self, *arguments: Any) -> int:
        tasks = combinations(zip(*arguments, strict=True), 2)
        return min(arguments[1], default=0) >= 0 and all(s + d <= t or t + e <= s for (s, d), (t, e) in tasks)

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return len(self.starts) > 1 and _are_non_negative(self.durations, domains)

    def decompose(self, model: Flattener) -> Operand:
        model.check_size_limit(len(self.starts) ** 2)
        tasks = combinations(zip(self.starts, self.durations, strict=True), 2)
        disjunctions = ((s + d <= t) | (t + e <= s) for (s, d), (t, e) in tasks)
        return And([*(duration >= 0 for duration in self.durations), *disjunctions])


class Packing(Constraint):
    """Of any two boxes that are present, one ends by the other's start along some axis."""

    kind = "packing"
    xs: Expressions
    widths: Expressions
    ys: Expressions
    heights: Expressions
    present: Constraints
    __match_args__ = ("xs", "widths", "ys", "heights", "present")

    def check_fields(self) -> None:
        if len({len(getattr(self, field)) for field in self.fields}) > 1:
            raise InputError("Packing needs one width, y, height and truth value for each x")

    def evaluate(self, *arguments: Any) -> int:
        return all(any(_list_separations(*pair)) for pair in combinations(zip(*arguments, strict=True), 2))

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return len(self.xs) > 1 and _are_non_negative([*self.widths, *self.heights], domains)

    def decompose(self, model: Flattener) -> Operand:
        model.check_size_limit(len(self.xs) ** 2)
        boxes = zip(
            self.xs, self.widths, self.ys, self.heights, map(model.linearize, self.present), strict=True
        )
        return And(
            _build_disjunction(_list_separations(*pair), model.domains) for pair in combinations(boxes, 2)
        )


def _list_separations(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    (x, w, y, h, p), (a, width, b, height, q) = first, second
    return [1 - p, 1 - q, x + w <= a, a + width <= x, y + h <= b, b + height <= y]


def _build_disjunction(separations: Sequence[Any], domains: Sequence[Domain]) -> Constraint:
    return Or(separation for separation in separations if separation.compute_bounds(domains)[1])


class Cumulative(Constraint):
    """At every moment, the demands of the running tasks add up to at most the capacity."""

    kind = "cumulative"
    starts: Expressions
    durations: Expressions
    demands: Expressions
    capacity: Expression
    __match_args__ = ("starts", "durations", "demands", "capacity")

    def check_fields(self) -> None:
        if not len(self.starts) == len(self.durations) == len(self.demands):
            raise InputError("Cumulative needs one duration and one demand for each start")

    def evaluate(self, *arguments: Any) -> int:
        starts, durations, demands, capacity = arguments
        tasks = list(zip(starts, durations, demands, strict=True))
        loads = (
            sum(demand for start, length, demand in tasks if start <= time < start + length)
            for time in starts
        )
        return min((*durations, *demands, capacity)) >= 0 and all(load <= capacity for load in loads)

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return bool(self.starts) and _are_non_negative(
            [*self.durations, *self.demands, self.capacity], domains
        )

    def decompose(self, model: Flattener) -> Operand:
        """Bound the load at each task's start, where its maximum must occur."""
        model.check_size_limit(len(self.starts) ** 2)
        tasks = list(zip(self.starts, self.durations, self.demands, strict=True))
        loads = (
            sum_expressions(
                IfThenElse((start <= time) & (time < start + length), demand, 0)
                for start, length, demand in tasks
            )
            for time in self.starts
        )
        amounts = *self.durations, *self.demands, self.capacity
        return And([*(amount >= 0 for amount in amounts), *(load <= self.capacity for load in loads)])


def _are_non_negative(amounts: Sequence[Expression], domains: Sequence[Domain]) -> bool:
    return all(amount.compute_bounds(domains)[0] >= 0 for amount in amounts)
