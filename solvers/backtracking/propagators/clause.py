"""At least one literal is true. A clause of up to three literals needs only watch lists."""

from collections.abc import Sequence
from typing import NamedTuple

from ..engine.fixpoint import REMOVAL_SIZE
from ..engine.layout import Layout
from ..presolve.bitsets import to_signed_word
from ..presolve.views import Literal
from .linear_le import LinearLessEqual


class Clause(NamedTuple):
    literals: Sequence[Literal]

    @property
    def scope(self) -> Sequence[int]:
        return [literal.variable for literal in self.literals]

    def post_propagators(self, layout: Layout) -> None:
        literals = self.literals
        if len(literals) == 1:
            layout.remove_values(literals[0].variable, literals[0].false_mask)
        elif len(literals) > 3 or layout.propagators_only:
            LinearLessEqual([(~literal, 1) for literal in literals], (), len(literals) - 1).post_propagators(
                layout
            )
        elif len(literals) == 2:
            for first, second in (literals, literals[::-1]):
                layout.remove_values(
                    second.variable, second.false_mask, layout.watch_removal(first.variable, first.true_mask)
                )
        else:
            fields = [
                field
                for literal in literals
                for field in (layout.ensure_bitset(literal.variable), to_signed_word(literal.true_mask))
            ]
            for index, literal in enumerate(literals):
                layout.watch_removal(literal.variable, literal.true_mask).clauses += (
                    fields[: REMOVAL_SIZE * index] + fields[REMOVAL_SIZE * (index + 1) :]
                )
