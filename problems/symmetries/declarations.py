"""The symmetries that a user declares. Each gives generators of a group, from arrays of variables."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

from ..domains import Domain, compute_union
from ..errors import InputError, format_truncated, require_integer
from ..limits import MAX_PERMUTED_LITERALS
from ..nodes import Expression, Linear
from ..nodes.expression import Undefined, to_expression
from .permutations import Permutation, Point

type Index = tuple[int, ...]


class _Tensor(NamedTuple):
    shape: tuple[int, ...]
    variables: dict[Index, int]

    def move_elements(self, map_index: Callable[[Index], Index]) -> dict[Point, Point]:
        targets = ((variable, self.variables[map_index(index)]) for index, variable in self.variables.items())
        return {(variable, None): (target, None) for variable, target in targets}


class Symmetry:
    """A group of permutations of the counted variables, or of their literals."""

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        """Return generators of the group, given the `domains` of all variables. They may list fixed points."""
        raise NotImplementedError


class _ArraySymmetry(Symmetry):
    def __init__(self, *arrays: Iterable[Any]) -> None:
        """Move `arrays` together. Each is a sequence of variables, or of such sequences."""
        if not arrays:
            raise InputError(f"{type(self).__name__} needs at least one array")
        self.tensors = list(map(_to_tensor, arrays))
        self.variables = [variable for tensor in self.tensors for variable in tensor.variables.values()]
        if len(set(self.variables)) < len(self.variables):
            raise InputError("a variable occurs twice in the arrays")

    @property
    def has_only_sequences(self) -> bool:
        return bool(self.variables) and all(len(tensor.shape) == 1 for tensor in self.tensors)


class _AxisSymmetry(_ArraySymmetry):
    """Permutes the indices of `axes`. The only axis of a sequence moves with those of the matrices."""

    axes: tuple[int, ...] = (0,)

    def list_index_maps(self, length: int) -> Iterable[dict[int, int]]:
        return ({index: index + 1, index + 1: index} for index in range(length - 1))

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        if 1 in self.axes and self.has_only_sequences:
            raise InputError("it needs a matrix, but each array has one dimension")
        lengths = {tensor.shape[axis] for tensor in self.tensors for axis in self._get_axes(tensor)}
        if len(lengths) > 1:
            raise InputError(f"the axes that move together differ in length: {sorted(lengths)}")
        return list(map(self._move_indices, self.list_index_maps(lengths.pop())))

    def _get_axes(self, tensor: _Tensor) -> tuple[int, ...]:
        return self.axes if len(tensor.shape) > 1 else (0,)

    def _move_indices(self, index_map: dict[int, int]) -> Permutation:
        def map_index(axes: tuple[int, ...], index: Index) -> Index:
            return tuple(
                [index_map.get(item, item) if axis in axes else item for axis, item in enumerate(index)]
            )

        generator = {}
        for tensor in self.tensors:
            generator |= tensor.move_elements(partial(map_index, self._get_axes(tensor)))
        return generator


class Rows(_AxisSymmetry):
    """Every permutation of a matrix's rows."""


class Columns(_AxisSymmetry):
    """Every permutation of a matrix's columns."""

    axes = (1,)


class Vertices(_AxisSymmetry):
    """Every permutation of the rows and the columns together, as in an adjacency matrix."""

    axes = (0, 1)


class Positions(_AxisSymmetry):
    """Every permutation of a sequence's elements."""


class Cycle(_AxisSymmetry):
    """The cyclic shifts of a sequence."""

    def list_index_maps(self, length: int) -> Iterable[dict[int, int]]:
        return [{index: (index + 1) % length for index in range(length)}]


class Reversal(_ArraySymmetry):
    """The reversal of each sequence. Their lengths may differ."""

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        return [_reverse_rows(self.tensors)]


class SetMembers(_AxisSymmetry):
    """Every permutation of the possible members of sets, which are the last axis of their 0/1 variables."""

    def _get_axes(self, tensor: _Tensor) -> tuple[int, ...]:
        return (len(tensor.shape) - 1,)


class Values(_ArraySymmetry):
    """Every permutation of the values in the domains of the arrays' elements, except those in `fixed`."""

    def __init__(self, *arrays: Iterable[Any], fixed: Iterable[int] = ()) -> None:
        super().__init__(*arrays)
        self.fixed = {require_integer(value, "a fixed value") for value in fixed}

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        values = [value for value in merge_domains(self.variables, domains) if value not in self.fixed]
        return [
            {
                (variable, old): (variable, new)
                for variable in self.variables
                for old, new in value_map.items()
            }
            for value_map in self.list_value_maps(values)
        ]

    def list_value_maps(self, values: Sequence[int]) -> Iterable[dict[int, int]]:
        return ({first: second, second: first} for first, second in pairwise(values))


class Complement(Values):
    """The map of the least of those values to the greatest, and so on: v to n + 1 - v, for the values 1..n."""

    def list_value_maps(self, values: Sequence[int]) -> Iterable[dict[int, int]]:
        return [dict(zip(values, reversed(values), strict=True))]


class Square(_ArraySymmetry):
    """The rotations and reflections of a square matrix, or of the board that a permutation stands for."""

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        transposition = {}
        for tensor in self.tensors:
            side = tensor.shape[0]
            if len(tensor.shape) == 1:
                transposition |= _transpose_board(list(tensor.variables.values()), domains)
            elif tensor.shape[1] == side:
                transposition |= tensor.move_elements(lambda index: (index[1], index[0], *index[2:]))
            else:
                raise InputError(f"it needs a square matrix, not one of {side} x {tensor.shape[1]}")
        return [_reverse_rows(self.tensors), transposition]


class Generator(Symmetry):
    """The map that gives each of `variables` the value of its item in `images`, an expression of one variable.

    `Generator(x, [n - 1 - item for item in reversed(x)])` reverses x and complements its values.
    """

    def __init__(self, variables: Iterable[Any], images: Iterable[Any]) -> None:
        self.variables = _ArraySymmetry(variables).variables
        self.images = [to_expression(image) for image in _index_items(images)[1].values()]
        sources = [image.scope for image in self.images]
        if sorted(sources) != sorted((variable,) for variable in self.variables):
            raise InputError(
                "each image of a Generator must use one of its variables, and each of those once"
            )

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        generator = {}
        for target, image in zip(self.variables, self.images, strict=True):
            (source,) = image.scope
            if isinstance(image, Linear) and image.variable is not None:
                generator[source, None] = target, None
            else:
                for value in merge_domains([source], domains):
                    generator[source, value] = target, _evaluate_image(image, source, value)
        return [generator]


class LiteralGenerator(Symmetry):
    """The map of each literal `variables[index] == value` to the one that `function(index, value)` returns."""

    def __init__(self, variables: Iterable[Any], function: Callable[[int, int], tuple[int, int]]) -> None:
        self.variables, self.function = _ArraySymmetry(variables).variables, function

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        generator = {}
        for index, variable in enumerate(self.variables):
            for value in merge_domains([variable], domains):
                target, image = self.function(index, value)
                if not 0 <= target < len(self.variables):
                    raise InputError(
                        f"the function returns the index {target}, of {len(self.variables)} variables"
                    )
                generator[variable, value] = self.variables[target], require_integer(image, "a value")
        return [generator]


class Subgroup(Symmetry):
    """The group of `symmetries`. If they swap each object with the next, it may be too large to list."""

    def __init__(self, symmetries: Iterable[Symmetry]) -> None:
        self.symmetries = list(symmetries)

    def build_generators(self, domains: Sequence[Domain]) -> list[Permutation]:
        return [generator for symmetry in self.symmetries for generator in symmetry.build_generators(domains)]


def merge_domains(variables: Sequence[int], domains: Sequence[Domain]) -> Domain:
    """Return the union of the domains of `variables`. Raise InputError if they have too many literals."""
    values = compute_union(domains[variable] for variable in variables)
    if (literal_count := len(values) * len(variables)) > MAX_PERMUTED_LITERALS:
        raise InputError(
            f"it permutes {literal_count:,} pairs of a variable and a value: the limit is {MAX_PERMUTED_LITERALS:,}"
        )
    return values


def _reverse_rows(tensors: Iterable[_Tensor]) -> dict[Point, Point]:
    reversal = {}
    for tensor in tensors:
        reversal |= tensor.move_elements(
            lambda index, last=tensor.shape[0] - 1: (last - index[0], *index[1:])
        )
    return reversal


def _transpose_board(rows: Sequence[int], domains: Sequence[Domain]) -> dict[Point, Point]:
    values = merge_domains(rows, domains) or (0,)
    if rows and values[-1] - values[0] >= len(rows):
        raise InputError(
            f"it needs a matrix or a permutation, not {len(rows)} variables with values {values[0]}..{values[-1]}"
        )
    return {
        (rows[row], values[0] + column): (rows[column], values[0] + row)
        for row, column in product(range(len(rows)), repeat=2)
    }


def _evaluate_image(image: Expression, variable: int, value: int) -> int:
    assignment: Any = {variable: value}
    try:
        return image.compute_value(assignment)
    except Undefined:
        raise InputError(f"the image {image} is undefined for the value {value}") from None


def _to_tensor(array: Iterable[Any]) -> _Tensor:
    shape, items = _index_items(array)
    variables = {}
    for index, item in items.items():
        if not isinstance(item, Linear) or item.variable is None:
            raise InputError(f"a symmetry takes arrays of variables, not {format_truncated(item)}")
        variables[index] = item.variable
    return _Tensor(shape, variables)


def _index_items(array: Iterable[Any]) -> tuple[tuple[int, ...], dict[Index, Any]]:
    """Return the shape of the nested sequences `array`, and its items by index."""
    if not isinstance(array, Iterable) or isinstance(array, str):
        raise InputError(f"a symmetry takes arrays of variables, not {format_truncated(array)}")
    items = list(array)
    shape = [len(items)]
    while items and all(isinstance(item, Iterable) and not isinstance(item, str) for item in items):
        rows = list(map(list, items))
        if len(lengths := set(map(len, rows))) > 1:
            raise InputError(f"the rows of an array differ in length: {sorted(lengths)}")
        shape.append(lengths.pop())
        items = [item for row in rows for item in row]
    return tuple(shape), dict(zip(product(*map(range, shape)), items, strict=True))
