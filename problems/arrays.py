"""Variables with names and shapes, and arrays that a variable can index."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import compress, product
from math import prod
from typing import Any, NamedTuple

from .errors import InputError, format_truncated, require_integer
from .limits import MAX_VARIABLES
from .nodes import Element, Expression, Linear


class Name(NamedTuple):
    """A variable, or with a shape an array of them, row by row."""

    name: str
    shape: tuple[int, ...] = ()
    axes: tuple[tuple[str, ...], ...] = ()
    """For each axis, how the model writes its indices, if not as 0, 1, 2..."""
    labels: tuple[tuple[int, str], ...] = ()
    """How the model writes the values that it does not write as numbers."""
    is_set: bool = False
    """Each innermost row is a set, with a 0 or 1 for each possible member."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    def format_element(self, position: int) -> str:
        index = []
        for axis, length in reversed(list(enumerate(self.shape))):
            position, offset = divmod(position, length)
            index.insert(0, self.axes[axis][offset] if self.axes else str(offset))
        return f"{self.name}[{','.join(index)}]" if self.shape else self.name

    def format_assignment(self, position: int, value: int) -> str:
        """Format the assignment of `value` to the element at `position`, in the model's notation."""
        if not self.is_set:
            return f"{self.format_element(position)} = {dict(self.labels).get(value, value)}"
        cell, offset = divmod(position, self.shape[-1])
        set_name = Name(self.name, self.shape[:-1], self.axes[:-1]).format_element(cell)
        return f"{self.axes[-1][offset] if self.axes else offset} {'in' if value else 'not in'} {set_name}"

    def iterate_rows(self, values: Sequence[int]) -> Iterator[tuple[str, list[str]]]:
        """Yield the caption and the formatted `values` of each innermost row."""
        labels, name = dict(self.labels), self
        cells = [labels.get(value, str(value)) for value in values]
        if self.is_set:
            members = self.axes[-1] if self.axes else list(map(str, range(self.shape[-1])))
            name, width = Name(self.name, self.shape[:-1], self.axes[:-1]), len(members)
            sets = (
                compress(members, values[offset * width : (offset + 1) * width])
                for offset in range(name.size)
            )
            cells = [f"{{{','.join(members_of_set)}}}" for members_of_set in sets]
        outer, width = Name(name.name, name.shape[:-1], name.axes[:-1]), name.shape[-1] if name.shape else 1
        for row in range(outer.size if width else 0):
            yield outer.format_element(row), cells[row * width : (row + 1) * width]


class Array(tuple[Any, ...]):
    """A tuple that also takes an expression as its index, and `a[i, j]` or `a[:, j]` if its items are rows."""

    def __new__(cls, items: Iterable[Any] = ()) -> Array:
        return super().__new__(cls, (Array(item) if _is_row(item) else item for item in items))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int:
            return tuple.__getitem__(self, index)
        if isinstance(index, str):
            return vars(self)[index]
        if isinstance(index, Expression):
            if self and isinstance(self[0], Array):
                return Array(Array(column)[index] for column in self._list_columns())
            return Element(self, index)
        if not isinstance(index, tuple):
            selected = tuple.__getitem__(self, index)
            return Array(selected) if isinstance(index, slice) else selected
        first, *remaining = index
        if not remaining:
            return self[first]
        if isinstance(first, slice):
            return Array(row[tuple(remaining)] for row in self[first])
        if isinstance(first, Expression) and isinstance(remaining[0], Expression) and self:
            width = len(self._list_columns())
            # The inner Element is undefined outside the row, where the sum alone would index the next row.
            position = first * width + Element(range(width), remaining[0])
            return Array(cell for row in self for cell in row)[(position, *remaining[1:])]
        if isinstance(first, Expression):
            return self[(slice(None), *remaining)][first]
        return self[first][tuple(remaining)]

    def __add__(self, other: Any) -> Array:
        return Array(tuple.__add__(self, other))

    def __eq__(self, other: object) -> bool:
        """Reject a comparison of expressions, for which Python would return False without comparing the items."""
        if (
            isinstance(other, Sized)
            and len(other)
            and any(isinstance(cell, Expression) for cell in self.flat)
        ):
            raise InputError(
                "arrays have no truth value to compare: write And(a == b for a, b in zip(left, right))"
            )
        return tuple.__eq__(self, other) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    @property
    def flat(self) -> Array:
        return Array(cell for item in self for cell in (item.flat if isinstance(item, Array) else [item]))

    def _list_columns(self) -> list[Any]:
        if len(set(map(len, self))) > 1:
            raise InputError("an expression can index only an array whose rows are equally long")
        return list(zip(*self, strict=True))


class ArrayDomains(NamedTuple):
    shape: tuple[int, ...]
    domain: Any


def array(domain: Iterable[int] | Callable[..., Iterable[int]], *shape: int) -> ArrayDomains:
    """Declare an array of `shape`. `domain` is one domain for all elements, or a function of an element's indices."""
    lengths = tuple(require_integer(length, "an array's length") for length in shape)
    if not lengths or min(lengths) < 0 or prod(lengths) > MAX_VARIABLES:
        raise InputError(
            f"an array has one length or more, and from 0 to {MAX_VARIABLES:,} cells, not {format_truncated(shape)}"
        )
    return ArrayDomains(lengths, list(domain) if isinstance(domain, Iterator) else domain)


def variables(count: int) -> Array:
    """Return the variables 0 to `count` - 1 as expressions."""
    return Array(Linear.create_unvalidated(((index, 1),)) for index in range(count))


def expand_declarations(domains: Mapping[str, Any]) -> tuple[list[Name], list[Iterable[int]]]:
    """Return the names that the dict `domains` declares, and the domain of each variable."""
    names, flat_domains = [], []
    for name, declaration in domains.items():
        if not isinstance(declaration, ArrayDomains):
            if isinstance(declaration, list) and declaration and _is_row(declaration[0]):
                raise InputError(f"{name} has a list of domains: write array(domain, length)")
            declaration = ArrayDomains((), declaration)
        names.append(Name(name, declaration.shape))
        cells = product(*map(range, declaration.shape))
        flat_domains += (
            declaration.domain(*cell) if callable(declaration.domain) else declaration.domain
            for cell in cells
        )
    return names, flat_domains


def attach_names(items: Sequence[Any], names: Iterable[Name]) -> Array:
    """Return `items`, which are variables or values, with an attribute for each of `names` that they cover."""
    named_items, start = Array(items), 0
    for name in names:
        if start + name.size <= len(items):
            vars(named_items)[name.name] = _reshape_items(items[start : start + name.size], name.shape)
        start += name.size
    return named_items


def _reshape_items(cells: Sequence[Any], shape: tuple[int, ...]) -> Any:
    if not shape:
        return cells[0]
    step = prod(shape[1:])
    return Array(
        _reshape_items(cells[offset * step : (offset + 1) * step], shape[1:]) for offset in range(shape[0])
    )


def _is_row(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str)
