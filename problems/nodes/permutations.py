"""Constraints on items whose values are positions among the items, from 0."""

from collections.abc import Sequence
from typing import Any

from ..domains import Domain
from ..errors import InputError
from .all_different import AllDifferent
from .expression import Constraint, Expressions, Flattener, Operand
from .logic import And
from .selection import Element, IfThenElse


class Circuit(Constraint):
    """successors[i] comes after i on one tour through all the positions. A single one follows itself."""

    kind = "circuit"
    successors: Expressions
    __match_args__ = ("successors",)

    def evaluate(self, *arguments: Any) -> int:
        (successors,) = arguments
        visited, position = set(), 0
        while 0 <= position < len(successors) and position not in visited:
            visited.add(position)
            position = successors[position]
        return len(visited) == len(successors) and position == 0

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return len(self.successors) > 1

    def decompose(self, model: Flattener) -> Operand:
        """Decompose into a permutation whose path from 0 visits every position before it returns."""
        size = len(self.successors)
        model.check_size_limit(size**2)
        within = [successor.is_in(range(size)) for successor in self.successors]
        clamped = [
            model.linearize(IfThenElse(is_in_range, successor, 0))
            for is_in_range, successor in zip(within, self.successors, strict=True)
        ]
        path = [model.linearize(0)]
        for _ in range(size - 1):
            path.append(model.linearize(Element(clamped, path[-1])))
        no_loops = (successor != position for position, successor in enumerate(self.successors) if size > 1)
        return And([*within, *no_loops, AllDifferent(self.successors), AllDifferent(path)])

    def post_decomposition(self, model: Flattener) -> None:
        for successor in self.successors:  # first, so that the decomposition needs fewer range checks
            model.post(successor.is_in(range(len(self.successors))))
        super().post_decomposition(model)


class Inverse(Constraint):
    """forward[i] is j exactly when backward[j] is i."""

    kind = "inverse"
    forward: Expressions
    backward: Expressions
    __match_args__ = ("forward", "backward")

    def check_fields(self) -> None:
        if len(self.forward) != len(self.backward):
            raise InputError(
                f"Inverse needs lists of one length, not {len(self.forward)} and {len(self.backward)}"
            )

    def evaluate(self, *arguments: Any) -> int:
        forward, backward = arguments
        return all(0 <= j < len(backward) and backward[j] == i for i, j in enumerate(forward))

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return bool(self.forward)

    def decompose(self, model: Flattener) -> Operand:
        size = len(self.forward)
        model.check_size_limit(size**2)
        within = (item.is_in(range(size)) for item in (*self.forward, *self.backward))
        links = (
            (f == j) == (b == i) for i, f in enumerate(self.forward) for j, b in enumerate(self.backward)
        )
        return And([*within, *links])
