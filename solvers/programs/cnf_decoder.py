"""Decode the assignments that a SAT solver prints.

A `v` line may omit variables if it satisfies every clause without them. It then stands for all its completions.
"""

from collections.abc import Iterator
from itertools import product

from ...problems import Solution
from ...problems.encodings.cnf import TRUE, Formula
from ...problems.errors import format_truncated
from .errors import NoCount, quote_text


class InvalidAssignment(NoCount):
    """A `v` line that is well formed, but is no model of the formula."""


class AssignmentDecoder:
    def __init__(self, formula: Formula) -> None:
        self._formula = formula

    def iterate_solutions(self, text: str) -> Iterator[Solution]:
        literals = {TRUE, *map(int, text.split())}
        if (solution := self._decode_literals(literals)) is not None:
            yield solution
            return
        free_variables = self._find_free_variables(literals, text)
        for completion in product(*((-variable, variable) for variable in free_variables)):
            solution = self._decode_literals(literals.union(completion))
            assert solution is not None
            yield solution

    def count_solutions(self, text: str) -> int:
        tokens = text.split()
        if len(tokens) > self._formula.variable_count:  # every variable, and the closing 0
            return 1
        literals = {TRUE, *map(int, tokens)}
        if self._decode_literals(literals) is not None:
            return 1
        return 2 ** len(self._find_free_variables(literals, text))

    def _decode_literals(self, literals: set[int]) -> Solution | None:
        """Return None unless `literals` give each variable of the model exactly one value."""
        values = [
            [value for value, literal in choices.items() if literal in literals]
            for choices in self._formula.literals
        ]
        if any(len(variable_values) != 1 for variable_values in values):
            return None
        return tuple(value for (value,) in values)

    def _find_free_variables(self, literals: set[int], text: str) -> list[int]:
        """Return the variables that `literals` omit. Raise InvalidAssignment unless every completion is a model."""
        for literal in literals:
            if literal > 0 and -literal in literals:
                raise InvalidAssignment(
                    f"the assignment {quote_text(text)} contradicts itself on variable {literal}"
                )
        for clause in self._formula.clauses:
            if literals.isdisjoint(clause):
                raise InvalidAssignment(
                    f"the assignment {quote_text(text)} does not satisfy the clause {format_truncated(clause)}"
                )
        return sorted(set(range(1, self._formula.variable_count + 1)).difference(map(abs, literals)))
