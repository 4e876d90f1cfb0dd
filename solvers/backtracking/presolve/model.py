"""The variables and constraints of one connected model, and the mapping back to the instance's solutions."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....problems import Solution
from ....problems.domains import Domain
from ...jit.decorators import Array
from ...solver import Part
from ..engine.layout import ModelConstraint
from .bitsets import to_signed_word
from .views import LinearSum


@dataclass(frozen=True, eq=False)
class ConstraintModel:
    domains: Sequence[Domain]
    constraints: Sequence[ModelConstraint]
    views: Sequence[LinearSum]
    """One for each variable of the instance. Each has at most one term or one literal."""
    original_domains: Mapping[int, Domain]
    """The counted variables, which come first, with their indices and domains in the instance."""

    @property
    def counted(self) -> int:
        return len(self.original_domains)

    def decode_part(self, part: Part) -> list[tuple[int, int, int]]:
        """Return (variable, minimum, maximum) for each slice of `part`."""
        return [
            (
                self.views[variable].terms[0][0],
                self.original_domains[variable][start],
                self.original_domains[variable][stop - 1],
            )
            for variable, start, stop in part
        ]

    def encode_slice(self, variable: int, lower: int, upper: int) -> list[int]:
        """Return the [variable, start, stop] of a part that restricts `variable` to `lower`..`upper`."""
        original, domain = self._original_items[variable]
        return [original, bisect_left(domain, lower), bisect_left(domain, upper) + 1]

    def decode_solutions(self, rows: Array) -> list[Solution]:
        """Convert `rows` of values of the model's variables to solutions of the instance."""
        constants, factors, sources, masks, minima = self._decoding_table
        values = rows[:, sources]
        if masks.any():
            values = np.where(masks != 0, masks >> (values - minima) * (masks != 0) & 1, values)
        return list(map(tuple, (constants + factors * values).tolist()))

    @cached_property
    def _original_items(self) -> list[tuple[int, Domain]]:
        return list(self.original_domains.items())

    @cached_property
    def _decoding_table(self) -> Array:
        def describe_view(view: LinearSum) -> tuple[int, ...]:
            for (variable, true_mask, _), weight in view.literals:
                return view.constant, weight, variable, to_signed_word(true_mask), self.domains[variable][0]
            variable, coefficient = view.terms[0] if view.terms else (0, 0)
            return view.constant, coefficient, variable, 0, 0

        return np.array(list(map(describe_view, self.views)), np.int64).reshape(-1, 5).T
