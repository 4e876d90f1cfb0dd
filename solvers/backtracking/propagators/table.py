"""A table of allowed or forbidden rows. `post_propagators` selects the algorithm by the table's shape."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array
from ..engine.layout import Layout
from ..presolve.bitsets import (
    WORD_BITS,
    get_domain_mask,
    get_value_range,
    is_single_word,
    pack_bits,
    to_value_array,
    unpack_bits,
)
from ..presolve.views import AffineView, Literal
from .binary_table import BinaryTable
from .clause import Clause
from .compact_table import is_compact, post_compact_table
from .simple_tabular_reduction import post_tabular_reduction

MAX_BINARY_TABLE_ASSIGNMENTS = 1 << 22
MAX_COMPLEMENT_ASSIGNMENTS = 1 << 14  # up to this, forbidden rows are converted to allowed rows


class TableConstraint(NamedTuple):
    scope: Sequence[int]
    rows: Array
    """Each entry is a bit index in the value range of its variable."""
    allowed: bool

    @classmethod
    def build(
        cls, columns: Sequence[AffineView], rows: Array, allowed: bool, domains: Sequence[Domain]
    ) -> Self:
        """Build from `rows` of values. A variable may occur in several `columns`."""
        # Fixed columns discard most rows, so they are applied before any column is encoded.
        for index, (variable, offset, _) in enumerate(columns):
            if len(domains[variable]) == 1:
                rows = rows[rows[:, index] == domains[variable][0] + offset]
        bits: dict[int, Array] = {}
        is_valid = np.ones(len(rows), bool)
        for (variable, offset, _), values in zip(columns, rows.T, strict=True):
            value_range = to_value_array(get_value_range(domains[variable]))
            bit_indices = np.minimum(value_range.searchsorted(values - offset), len(value_range) - 1)
            is_valid &= (value_range[bit_indices] == values - offset) & (
                bits.setdefault(variable, bit_indices) == bit_indices
            )
        encoded_rows = np.stack(list(bits.values()), 1) if bits else rows
        return cls.from_bit_indices(list(bits), encoded_rows[is_valid], allowed, domains)

    @classmethod
    def from_bit_indices(
        cls, scope: Sequence[int], rows: Array, allowed: bool, domains: Sequence[Domain]
    ) -> Self:
        """Build from `rows` of bit indices, without the rows that contain a hole of a domain."""
        for column, variable in enumerate(scope):
            domain = domains[variable]
            if (size := len(get_value_range(domain))) > len(domain):
                rows = rows[unpack_bits(get_domain_mask(domain), size)[rows[:, column]]]
        return cls(scope, rows, allowed)

    def to_binary_table(self, layout: Layout) -> BinaryTable:
        domains = layout.domains
        key = self.allowed, self.rows.tobytes(), *(domains[variable] for variable in self.scope)
        template = layout.get_shared(
            key, lambda: BinaryTable.build(self.scope, self._build_forbidden_grid(domains), domains)
        )
        return BinaryTable(self.scope, template.conflict_masks)

    def post_propagators(self, layout: Layout) -> None:
        domains, scope = layout.domains, self.scope
        assignments = prod(len(get_value_range(domains[variable])) for variable in scope)
        if len(scope) == 1:
            layout.remove_values(scope[0], pack_bits(self._build_forbidden_grid(domains)))
        elif not layout.propagators_only and len(scope) == 2 and assignments <= MAX_BINARY_TABLE_ASSIGNMENTS:
            self.to_binary_table(layout).post_propagators(layout)
        elif not (layout.propagators_only or self.allowed) and (clauses := self._as_clauses(domains)):
            for clause in clauses:
                clause.post_propagators(layout)
        elif not (layout.propagators_only or self.allowed) and assignments <= min(
            MAX_COMPLEMENT_ASSIGNMENTS, WORD_BITS * len(self.rows)
        ):
            self.from_bit_indices(
                scope, np.argwhere(~self._build_forbidden_grid(domains)), True, domains
            ).post_propagators(layout)
        elif self.allowed and is_compact(scope, self.rows, domains):
            post_compact_table(layout, scope, self.rows)
        else:
            post_tabular_reduction(layout, *self)

    def _as_clauses(self, domains: Sequence[Domain]) -> list[Clause]:
        """Return one clause for each forbidden row, or none unless most values occur in only one row."""
        scope_domains = [domains[variable] for variable in self.scope]
        if not all(len(domain) > 1 and is_single_word(domain) for domain in scope_domains) or len(
            self.rows
        ) > 2 * max(map(len, scope_domains)):
            return []
        return [
            Clause(
                [
                    ~Literal.build(variable, 1 << bit, domains)
                    for variable, bit in zip(self.scope, row, strict=True)
                ]
            )
            for row in self.rows.tolist()
        ]

    def _build_forbidden_grid(self, domains: Sequence[Domain]) -> Array:
        grid = np.full([len(get_value_range(domains[variable])) for variable in self.scope], self.allowed)
        grid[tuple(self.rows.T)] = not self.allowed
        return grid
