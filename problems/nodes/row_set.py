"""The validated rows of a table. Tables with equal rows share one object and all that is derived from it."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from types import NoneType
from typing import Any
from weakref import WeakValueDictionary

lazy import numpy as np

from ..errors import InputError, collect_limited, format_truncated, require_integer
from ..limits import MAX_CELLS

MAX_FINGERPRINT_ROWS = 10_000  # a larger table is pickled once, however many nodes use it

type Row = tuple[Any, ...]  # of integers, or None for any value


class RowSet(frozenset[Row]):
    """Rows of one length. Create it with `validate_rows` or `intern_rows`."""

    insertion_order: tuple[Row, ...] = ()
    """The rows as first validated, up to MAX_FINGERPRINT_ROWS. It decides a set's iteration order."""

    def to_frozenset(self) -> frozenset[Row]:
        """Return a plain frozenset, rebuilt from copies of the rows in `insertion_order` if that is known."""
        if not self.insertion_order:
            return frozenset(self)
        return frozenset({(*row,) for row in self.insertion_order})

    @cached_property
    def values(self) -> frozenset[int | None]:
        """Return the distinct values of all cells."""
        return frozenset(chain.from_iterable(self))

    @cached_property
    def magnitude(self) -> int:
        """Return the largest absolute value of a cell."""
        return max((abs(value) for value in self.values if value is not None), default=0)

    @cached_property
    def wildcard_rows(self) -> list[Row]:
        """Return the rows that contain None."""
        return [row for row in self if None in row] if None in self.values else []

    def to_array(self, column_count: int) -> np.ndarray:
        """Return the rows, which have no wildcard, as a read-only array in lexicographic order."""
        return self._sorted_array if self else np.empty((0, column_count), np.int64)

    @cached_property
    def _sorted_array(self) -> np.ndarray:
        # The order must be equal in every process: the cost of a search decides how it is split.
        shape = len(self), len(next(iter(self)))
        array = np.fromiter(chain.from_iterable(self), np.int64, shape[0] * shape[1]).reshape(shape)
        if shape[1]:
            array = array[np.lexsort(array.T[::-1])]
        array.flags.writeable = False
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return intern_rows, (tuple(self),)

    def __repr__(self) -> str:
        # The hash of an instance that has no JSON form includes this text.
        return repr(frozenset(self))


_interned: WeakValueDictionary[int, RowSet] = WeakValueDictionary()


def intern_rows(rows: Iterable[Row]) -> RowSet:
    """Return the shared RowSet that equals `rows`, which are not validated."""
    if isinstance(rows, RowSet):
        return rows
    row_set = RowSet(rows)
    existing = _interned.setdefault(hash(row_set), row_set)
    return existing if existing is row_set or existing == row_set else row_set


def validate_rows(rows: Iterable[Iterable[int | None]], column_count: int) -> RowSet:
    """Return `rows` as a RowSet. Raise InputError unless each has `column_count` integers or wildcards."""
    if isinstance(rows, RowSet) and (not rows or len(next(iter(rows))) == column_count):
        return rows
    row_list: Any = collect_limited(MAX_CELLS // max(column_count, 1), rows, "rows in a table")
    if (
        set(map(type, row_list)) <= {tuple, list}
        and set(map(len, row_list)) <= {column_count}
        and set(map(type, chain.from_iterable(row_list))) <= {int, NoneType}
    ):
        row_list = tuple(map(tuple, row_list))
    else:
        row_list = tuple([_validate_row(row, column_count) for row in row_list])
    row_set = intern_rows(set(row_list))
    if not row_set.insertion_order and len(row_list) <= MAX_FINGERPRINT_ROWS:
        row_set.insertion_order = row_list
    return row_set


def _validate_row(cells: Any, column_count: int) -> Row:
    row = tuple(cells) if isinstance(cells, Iterable) else None
    if row is None or len(row) != column_count:
        raise InputError(f"a table of {column_count} variables has the row {format_truncated(cells)}")
    return tuple(
        [cell if type(cell) is int or cell is None else require_integer(cell, "a table cell") for cell in row]
    )
