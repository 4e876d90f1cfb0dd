"""A formula as arrays. The literals of the variable v are 2v, and 2v + 1 for its negation."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..jit.decorators import Array

# The roles of a variable, in the order in which merging equivalent variables prefers them
EXISTENTIAL = 0
"""It is not counted."""
DEFINED = 1
"""The support determines it, so counting it or not gives the same result."""
SUPPORT = 2
"""It is counted."""

MAX_ARRAY_LENGTH = 2**31 - 1
"""Offsets are stored as int32."""


class Cnf(NamedTuple):
    """A formula whose count is that of the assignments of its support that extend to a model, times 2^free_count."""

    literals: Array
    starts: Array
    """Clause i is literals[starts[i]:starts[i + 1]]."""
    roles: Array
    free_count: int = 0

    @property
    def variable_count(self) -> int:
        return len(self.roles)

    @property
    def clause_count(self) -> int:
        return len(self.starts) - 1

    @property
    def clause_sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def clause_indices(self) -> Array:
        """The index of the clause of each element of `literals`."""
        return np.repeat(np.arange(self.clause_count, dtype=np.int32), self.clause_sizes)

    def select_clauses(self, is_selected: Array) -> Cnf:
        sizes = self.clause_sizes
        return self._replace(
            literals=self.literals[np.repeat(is_selected, sizes)], starts=compute_starts(sizes[is_selected])
        )

    def append_clauses(self, literals: Array, sizes: Array) -> Cnf:
        return self._replace(
            literals=np.concatenate((self.literals, literals), dtype=np.int32),
            starts=compute_starts(np.concatenate((self.clause_sizes, sizes))),
        )

    def reorder_clauses(self, order: Array) -> Cnf:
        sizes = self.starts[order + 1] - self.starts[order]
        return self._replace(
            literals=self.literals[concatenate_ranges(self.starts[order], sizes)],
            starts=compute_starts(sizes),
        )

    def reorder_variables(self, order: Array) -> Cnf:
        """Rename the variable order[i] to i. `order` must have every variable that is in a clause."""
        new_indices = np.empty(self.variable_count, np.int32)
        new_indices[order] = np.arange(len(order))
        literals = 2 * new_indices[self.literals >> 1] + (self.literals & 1)
        return self._replace(literals=literals, roles=self.roles[order])

    def remove_unused_variables(self) -> Cnf:
        is_used = np.bincount(self.literals >> 1, minlength=self.variable_count) > 0
        free_count = self.free_count + int(np.count_nonzero(self.roles[~is_used] == SUPPORT))
        return self._replace(free_count=free_count).reorder_variables(np.flatnonzero(is_used))


def check_array_length(length: int) -> None:
    """Raise MemoryError if `length` exceeds MAX_ARRAY_LENGTH."""
    if length > MAX_ARRAY_LENGTH:
        raise MemoryError(
            f"cdcl needs an array of {length:,} elements for this formula, and its limit is {MAX_ARRAY_LENGTH:,}"
        )


def compute_starts(sizes: Array) -> Array:
    """Return the offsets of consecutive lists of the lengths `sizes`, and then their end."""
    starts = np.concatenate(([0], np.cumsum(sizes)))
    check_array_length(starts[-1])
    return starts.astype(np.int32)


def compute_group_starts(keys: Array, key_count: int) -> Array:
    """Return the offset of each key among the sorted `keys`, and then their end."""
    return compute_starts(np.bincount(keys, minlength=key_count))


def concatenate_ranges(starts: Array, sizes: Array) -> Array:
    """Return the integers of the ranges with these `starts` and `sizes`, one range after another."""
    return np.repeat(starts - compute_starts(sizes)[:-1], sizes) + np.arange(sizes.sum())


def to_literals(dimacs_literals: Array) -> Array:
    return (2 * np.abs(dimacs_literals) - 2 + (dimacs_literals < 0)).astype(np.int32)


def build_cnf(
    clauses: Sequence[Sequence[int]],
    variable_count: int,
    projection: Collection[int],
    other_role: int = EXISTENTIAL,
) -> Cnf:
    """Convert `clauses` and the counted variables `projection`, which are numbered from 1 as in DIMACS."""
    roles = np.full(variable_count, other_role, np.int8)
    roles[np.fromiter(projection, np.int64) - 1] = SUPPORT
    literals = to_literals(np.fromiter(chain.from_iterable(clauses), np.int32))
    return Cnf(literals, compute_starts(np.fromiter(map(len, clauses), np.int32)), roles)
