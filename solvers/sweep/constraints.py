"""The four kinds of constraint in a factor graph. Each refers to a value by its index in the domain."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import chain
from math import gcd
from operator import add, or_

import numpy as np

from ..jit.decorators import Array

type DomainSizes = Mapping[int, int]
"""Maps each variable to the size of its domain."""
type DomainReductions = Iterator[tuple[int, list[int]]]
"""Variables, each with the values that it may keep. The consumer applies each before requesting the next."""

MAX_PROPAGATION_ROUNDS = 8  # x < y < x would otherwise take one round for each value


class UnsatisfiableError(Exception):
    """The model has no solution."""


class Constraint:
    @property
    def scope(self) -> Collection[int]:
        raise NotImplementedError

    def replace_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        """Replace `old_variable` by `new_variable`, which may be the same. Its value a stands for value_map[a]."""
        raise NotImplementedError

    def propagate(self, sizes: DomainSizes) -> DomainReductions:
        """Drop irrelevant variables from the scope, and yield domain reductions. May raise UnsatisfiableError."""
        raise NotImplementedError

    def to_dense(self, sizes: DomainSizes) -> Array:
        """Return a Boolean array of the allowed assignments, with an axis for each variable of the scope."""
        raise NotImplementedError


class LinearConstraint(Constraint):
    """Each value has a contribution. Their sum lies within the bounds, or outside them if `is_disequality`."""

    def __init__(
        self,
        contributions: dict[int, tuple[int, ...]],
        lower_bound: int,
        upper_bound: int,
        is_disequality: bool,
    ) -> None:
        self.contributions = contributions
        self.lower_bound = lower_bound
        self.upper_bound = upper_bound
        self.is_disequality = is_disequality
        self._round_count = 0

    @property
    def scope(self) -> Collection[int]:
        return self.contributions

    @property
    def max_sum(self) -> int:
        """The greatest sum. After propagation, the smallest is 0."""
        return sum(map(max, self.contributions.values()))

    def reflect_terms(self) -> None:
        """Restate the constraint on `max_sum` minus the sum."""
        max_sum = self.max_sum
        self.lower_bound, self.upper_bound = max_sum - self.upper_bound, max_sum - self.lower_bound
        self.contributions = {
            variable: _reflect_contributions(contributions)
            for variable, contributions in self.contributions.items()
        }

    def try_align_terms(self, other: LinearConstraint) -> bool:
        """Return whether this sum has all the terms of `other`. Reflect the terms if that makes it so."""
        if other.contributions.items() <= self.contributions.items():
            return True
        if is_reflected := all(
            _reflect_contributions(contributions) == self.contributions.get(variable)
            for variable, contributions in other.contributions.items()
        ):
            self.reflect_terms()
        return is_reflected

    def replace_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        mapped_contributions = map(self.contributions.pop(old_variable).__getitem__, value_map)
        self.contributions[new_variable] = tuple(
            map(add, mapped_contributions, self.contributions[new_variable])
            if new_variable in self.contributions
            else mapped_contributions
        )

    def propagate(self, sizes: DomainSizes) -> DomainReductions:
        for variable, contributions in list(self.contributions.items()):
            if min_contribution := min(contributions):
                self.lower_bound = self.lower_bound - min_contribution
                self.upper_bound = self.upper_bound - min_contribution
                contributions = self.contributions[variable] = tuple(
                    [contribution - min_contribution for contribution in contributions]
                )
            if not any(contributions):
                del self.contributions[variable]
        if (divisor := gcd(*chain.from_iterable(self.contributions.values()))) > 1:
            self.lower_bound, self.upper_bound = -(-self.lower_bound // divisor), self.upper_bound // divisor
            self.contributions = {
                variable: tuple([contribution // divisor for contribution in contributions])
                for variable, contributions in self.contributions.items()
            }
        max_sum = self.max_sum
        self.lower_bound, self.upper_bound = max(self.lower_bound, 0), min(self.upper_bound, max_sum)
        is_range_empty = self.lower_bound > self.upper_bound
        is_range_full = (self.lower_bound, self.upper_bound) == (0, max_sum)
        if is_range_full if self.is_disequality else is_range_empty:
            raise UnsatisfiableError
        if is_range_empty or is_range_full:
            self.contributions = {}
        self._round_count += 1
        if not self.is_disequality and self._round_count <= MAX_PROPAGATION_ROUNDS:
            for variable, contributions in list(self.contributions.items()):
                min_contribution = self.lower_bound - (max_sum - max(contributions))
                if min_contribution > 0 or max(contributions) > self.upper_bound:
                    yield (
                        variable,
                        [
                            index
                            for index, contribution in enumerate(contributions)
                            if min_contribution <= contribution <= self.upper_bound
                        ],
                    )

    def to_dense(self, sizes: DomainSizes) -> Array:
        sums = reduce(np.add.outer, map(np.array, self.contributions.values()))
        return ((self.lower_bound <= sums) & (sums <= self.upper_bound)) != self.is_disequality


class DisjointMasks(Constraint):
    """Each value has a bit mask. The masks of an assignment are disjoint, and together cover `required_mask`."""

    def __init__(self, value_masks: dict[int, tuple[int, ...]], required_mask: int = 0) -> None:
        self.value_masks, self.required_mask = value_masks, required_mask

    @property
    def scope(self) -> Collection[int]:
        return self.value_masks

    @property
    def combined_mask(self) -> int:
        """The union of the masks of all values."""
        return combine_masks(map(combine_masks, self.value_masks.values()))

    def add_masks(self, variable: int, masks: Sequence[int]) -> None:
        """Add `masks` to those of `variable`. A value whose masks overlap gets -1, until propagation removes it."""
        previous_masks = self.value_masks.get(variable, [0] * len(masks))
        self.value_masks[variable] = tuple(
            [
                -1 if previous & added else previous | added
                for previous, added in zip(previous_masks, masks, strict=True)
            ]
        )

    def replace_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        masks = self.value_masks.pop(old_variable)
        self.add_masks(new_variable, [masks[index] for index in value_map])

    def propagate(self, sizes: DomainSizes) -> DomainReductions:
        used_mask = 0
        for variable, masks in list(self.value_masks.items()):
            if min(masks) == max(masks):
                if masks[0] < 0 or masks[0] & used_mask:
                    raise UnsatisfiableError
                used_mask |= self.value_masks.pop(variable)[0]
        self.required_mask &= ~used_mask
        for variable, masks in list(self.value_masks.items()):
            if (combined_mask := combine_masks(masks)) < 0 or combined_mask & used_mask:
                yield (
                    variable,
                    [index for index, mask in enumerate(masks) if mask >= 0 and not mask & used_mask],
                )
        combined_mask = shared_mask = 0
        for mask in map(combine_masks, self.value_masks.values()):
            combined_mask, shared_mask = combined_mask | mask, shared_mask | combined_mask & mask
        min_bit_count = sum(min(map(int.bit_count, masks)) for masks in self.value_masks.values())
        if self.required_mask & ~combined_mask or min_bit_count > combined_mask.bit_count():
            raise UnsatisfiableError
        if min_bit_count == combined_mask.bit_count():
            self.required_mask = combined_mask
        if not self.required_mask & ~shared_mask:
            return
        for variable, masks in list(self.value_masks.items()):
            forced_mask = self.required_mask & ~shared_mask & combine_masks(masks)
            yield variable, [index for index, mask in enumerate(masks) if mask & forced_mask == forced_mask]

    def to_dense(self, sizes: DomainSizes) -> Array:
        dtype = np.int64 if max(map(max, self.value_masks.values())) < 2**62 else object
        used_mask, allowed = np.zeros((), dtype), np.ones((), bool)
        for masks in self.value_masks.values():
            used_mask, mask = used_mask[..., None], np.array(masks, dtype)
            allowed = allowed[..., None] & (used_mask & mask == 0) & (mask >= 0)
            used_mask = used_mask | mask
        return allowed & (used_mask & self.required_mask == self.required_mask)


class BinaryTable(Constraint):
    """With the first variable at value a, the second may take the values whose bits are set in rows[a]."""

    def __init__(self, first: int, second: int, rows: tuple[int, ...], width: int) -> None:
        self.variables: tuple[int, ...] = (first, second)
        self.rows, self.width = rows, width

    @property
    def scope(self) -> Collection[int]:
        return self.variables

    def get_other_variable(self, variable: int) -> int:
        return sum(self.variables) - variable

    def get_rows(self, variable: int) -> tuple[int, ...]:
        return self.rows if variable == self.variables[0] else _transpose_rows(self.rows, self.width)

    def replace_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        for _ in range(2):
            first, second = self.variables
            if first == old_variable:
                first, self.rows = new_variable, tuple([self.rows[index] for index in value_map])
            self.variables = second, first
            self.rows, self.width = _transpose_rows(self.rows, self.width), len(self.rows)

    def propagate(self, sizes: DomainSizes) -> DomainReductions:
        first, second = self.variables
        if first == second:
            self.variables = ()
            yield first, [index for index, row in enumerate(self.rows) if row >> index & 1]
        elif not all(self.rows):
            yield first, [index for index, row in enumerate(self.rows) if row]
        elif (supported := combine_masks(self.rows)).bit_count() < self.width:
            yield second, list_set_bits(supported)
        elif min(self.rows) == supported:
            self.variables = ()

    def to_dense(self, sizes: DomainSizes) -> Array:
        return _unpack_rows(self.rows, self.width)


class TableConstraint(Constraint):
    """The values of `variables` form one of `rows` if `is_allowed`, and none of them otherwise."""

    def __init__(self, variables: list[int], rows: Array, is_allowed: bool) -> None:
        self.variables, self.rows, self.is_allowed = variables, rows, is_allowed

    @property
    def scope(self) -> Collection[int]:
        return self.variables

    def replace_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        column, old_values = self.variables.index(old_variable), np.array(value_map)
        if new_variable != old_variable and new_variable in self.variables:
            self.rows = self.rows[
                old_values[self.rows[:, self.variables.index(new_variable)]] == self.rows[:, column]
            ]
            self._drop_column(old_variable)
            return
        sorted_values = np.argsort(old_values)
        first, stop = np.searchsorted(
            old_values[sorted_values], [self.rows[:, column], self.rows[:, column] + 1]
        )
        copy_counts = stop - first
        self.rows = np.repeat(self.rows, copy_counts, axis=0)
        self.rows[:, column] = sorted_values[
            np.repeat(stop - np.cumsum(copy_counts), copy_counts) + np.arange(len(self.rows))
        ]
        self.variables[column] = new_variable

    def propagate(self, sizes: DomainSizes) -> DomainReductions:
        for variable in [
            variable for variable in self.variables if sizes[variable] == 1 or not len(self.rows)
        ]:
            self._drop_column(variable)
        if not self.variables and bool(len(self.rows)) != self.is_allowed:
            raise UnsatisfiableError
        if self.is_allowed:
            for column, variable in enumerate(self.variables):
                yield variable, np.flatnonzero(np.bincount(self.rows[:, column])).tolist()

    def to_dense(self, sizes: DomainSizes) -> Array:
        allowed = np.full([sizes[variable] for variable in self.variables], not self.is_allowed)
        allowed[tuple(self.rows.T)] = self.is_allowed
        return allowed

    def _drop_column(self, variable: int) -> None:
        self.rows = np.delete(self.rows, self.variables.index(variable), axis=1)
        self.variables.remove(variable)


def build_table_constraint(scope: Sequence[int], allowed: Array) -> Constraint:
    """Return the constraint on `scope` whose `to_dense` is `allowed`."""
    if len(scope) == 2:
        return BinaryTable(scope[0], scope[1], _pack_rows(allowed), allowed.shape[1])
    return TableConstraint(list(scope), np.argwhere(allowed), True)


def combine_masks(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def list_set_bits(mask: int) -> list[int]:
    """Return the indices of the set bits of `mask`, in ascending order."""
    return [index for index, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


@lru_cache(maxsize=1024)
def _reflect_contributions(contributions: tuple[int, ...]) -> tuple[int, ...]:
    max_contribution = max(contributions)
    return tuple([max_contribution - contribution for contribution in contributions])


@lru_cache(maxsize=1024)  # most binary tables of a model are equal
def _transpose_rows(rows: tuple[int, ...], width: int) -> tuple[int, ...]:
    return _pack_rows(_unpack_rows(rows, width).T)


def _unpack_rows(rows: Sequence[int], width: int) -> Array:
    packed = np.frombuffer(b"".join(row.to_bytes(-(-width // 8), "little") for row in rows), np.uint8)
    return np.unpackbits(packed.reshape(len(rows), -1), axis=1, count=width, bitorder="little").view(bool)


def _pack_rows(matrix: Array) -> tuple[int, ...]:
    packed = np.packbits(matrix, axis=1, bitorder="little")
    return tuple([int.from_bytes(row.tobytes(), "little") for row in packed])
