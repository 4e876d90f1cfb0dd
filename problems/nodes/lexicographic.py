"""Lexicographic order."""

from collections.abc import Sequence
from typing import Any

from ..domains import Domain
from .expression import Constraint, Expressions, Flattener, Operand


class LexLess(Constraint):
    """`left` comes before `right` as Python orders tuples, or with `or_equal=True` may equal it."""

    kind = "lex-less"
    left: Expressions
    right: Expressions
    or_equal: bool = False
    __match_args__ = ("left", "right", "or_equal")

    def evaluate(self, *arguments: Any) -> int:
        left, right, or_equal = arguments
        return left <= right if or_equal else left < right

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return 0 < len(self.left) == len(self.right)

    def decompose(self, model: Flattener) -> Operand:
        """Decompose from the last pair: left < right, or left == right and the suffixes are ordered."""
        in_order = len(self.left) < len(self.right) + self.or_equal
        for left_item, right_item in reversed(list(zip(self.left, self.right, strict=False))):
            in_order = left_item < right_item + model.linearize(in_order)
        return in_order
