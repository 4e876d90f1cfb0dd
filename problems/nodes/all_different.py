"""All-different."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from ..domains import Domain
from .expression import Constraint, Expressions, Flattener, Operand, Undefined
from .logic import And
from .selection import IfThenElse


class AllDifferent(Constraint):
    """No two of the expressions have the same value, unless that is one of the exceptions."""

    kind = "all-different"
    expressions: Expressions
    exceptions: Domain = ()
    __match_args__ = ("expressions",)

    def is_satisfied(self, values: Sequence[int]) -> bool:
        try:
            results = [expression.compute_value(values) for expression in self.expressions]
        except Undefined:
            return False
        if self.exceptions:
            results = [result for result in results if result not in self.exceptions]
        return len(set(results)) == len(results)

    def find_conflicts(self, values: Sequence[int]) -> list[tuple[int, ...]]:
        by_value = defaultdict(list)
        try:
            for expression in self.expressions:
                by_value[expression.compute_value(values)].append(expression)
        except Undefined:
            return [self.scope]
        equal_groups = (
            equal for value, equal in by_value.items() if len(equal) > 1 and value not in self.exceptions
        )
        return [AllDifferent(equal).scope for equal in equal_groups]

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return not self.exceptions

    def decompose(self, model: Flattener) -> Operand:
        model.check_size_limit(len(self.expressions) ** 2)
        pairs = combinations(self.expressions, 2)
        return And((a != b) | a.is_in(self.exceptions) if self.exceptions else a != b for a, b in pairs)

    def post_decomposition(self, model: Flattener) -> None:
        """Replace each excepted value by one that no other expression can take."""
        first_unused = (
            max((expression.compute_bounds(model.domains)[1] for expression in self.expressions), default=0)
            + 1
        )
        expressions = enumerate(self.expressions, first_unused)
        model.post(
            AllDifferent(
                IfThenElse(item.is_in(self.exceptions), substitute, item) for substitute, item in expressions
            )
        )
