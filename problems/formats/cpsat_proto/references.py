"""Resolve a proto's integer references to variables, literals and intervals."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...domains import Domain, from_runs
from ...nodes import And, Constraint, Linear, Sum
from ...nodes.expression import to_expression
from ...nodes.sums import sum_expressions
from ..library_support.builder import LibraryBuilder, LibraryVariable
from ..model_builder import ModelBuilder


class Interval(NamedTuple):
    start: Linear
    size: Linear
    presence: Constraint | None


def declare_variables(proto: Any) -> tuple[LibraryBuilder, dict[int, Linear]]:
    """Declare the user's variables in `proto`. Return the builder, and the variables by proto index."""
    variables: dict[int, LibraryVariable] = {}
    duplicate_counts: Counter[tuple[Any, ...]] = Counter()
    for index, variable in enumerate(proto.variables):
        name, bounds = key = variable.name, tuple(variable.domain)
        if name or bounds[0] < bounds[-1]:  # the library makes an unnamed, fixed variable for each constant
            variables[index] = LibraryVariable(
                name or f"_{index}", parse_domain(bounds), (*key, duplicate_counts[key])
            )
            duplicate_counts[key] += 1
    builder = LibraryBuilder(list(variables.values()))
    return builder, dict(zip(variables, builder.variables, strict=True))


class ReferenceResolver:
    def __init__(self, proto: Any, builder: ModelBuilder, variables: Mapping[int, Linear]) -> None:
        """Initialize the resolver. A variable of `proto` whose index is not in `variables` is a constant."""
        self.builder, self._constraints = builder, proto.constraints
        self._values: list[Any] = [
            variables[index] if index in variables else to_expression(variable.domain[0])
            for index, variable in enumerate(proto.variables)
        ]

    def get_variable(self, reference: int) -> Linear:
        return self._values[reference] if reference >= 0 else -self._values[~reference]

    def get_variables(self, references: Iterable[int]) -> list[Linear]:
        return list(map(self.get_variable, references))

    def get_literals(self, references: Iterable[int]) -> list[Linear]:
        return [
            self._values[reference] if reference >= 0 else 1 - self._values[~reference]
            for reference in references
        ]

    def build_weighted_sum(self, terms: Any) -> Linear:
        return sum_expressions(
            map(Sum.scale_expression, self.get_variables(terms.vars), map(int, terms.coeffs))
        )

    def build_expression(self, expression: Any) -> Linear:
        return self.build_weighted_sum(expression) + expression.offset

    def build_expressions(self, expressions: Iterable[Any]) -> list[Linear]:
        return list(map(self.build_expression, expressions))

    def build_enforcement(self, constraint: Any) -> Any:
        """Return the conjunction of the enforcement literals of `constraint`, or None if it has none."""
        literals = self.get_literals(constraint.enforcement_literal)
        return And(literals) if len(literals) > 1 else next(iter(literals), None)

    def build_intervals(self, references: Iterable[int]) -> list[Interval]:
        return [self._build_interval(self._constraints[reference]) for reference in references]

    def _build_interval(self, constraint: Any) -> Interval:
        fields = constraint.interval
        start, size = self.build_expressions([fields.start, fields.size])
        return Interval(start, size, self.build_enforcement(constraint))


def parse_domain(bounds: Sequence[int]) -> Domain:
    """Parse `bounds`, a flat list of inclusive (lower, upper) pairs."""
    return from_runs(zip(bounds[::2], bounds[1::2], strict=False))
