"""Declare a library's variables, and store the handles by which `native` finds them in the original model."""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

from ...arrays import Name
from ...instance import Instance
from ...nodes import Linear
from ...provenance import Origin
from ..model_builder import ModelBuilder

_ARRAY_ELEMENT = re.compile(r"([^\[\]]+)((?:\[\(?-?[0-9]{1,9}(?:, ?-?[0-9]{1,9})*\)?\])+)")


class LibraryVariable(NamedTuple):
    name: str
    """May be empty or duplicated."""
    domain: Iterable[int]
    handle: Any
    """Built-in data that identifies the variable in the original model."""
    labels: tuple[tuple[int, str], ...] = ()


class LibraryBuilder(ModelBuilder):
    def __init__(self, variables: Sequence[LibraryVariable]) -> None:
        super().__init__()
        self._handles: dict[str, list[Any]] = {}
        expressions: dict[int, Linear] = {}
        for name, positions in _group_arrays(_deduplicate_names([variable.name for variable in variables])):
            members = [variables[position] for position in positions]
            labels = dict(label for member in members for label in member.labels)
            declared = self.declare(
                name._replace(labels=tuple(sorted(labels.items()))), (member.domain for member in members)
            )
            expressions.update(zip(positions, declared, strict=True))
            self._handles[name.name] = [member.handle for member in members]
        self.variables = [expressions[position] for position in range(len(variables))]
        """The expression for each of the constructor's `variables`, in the same order."""

    def build_with_original(self, origin: Origin, original: bytes, version: str) -> Instance:
        """Build the instance. `original` is the user's serialized model, and `version` is the library's version."""
        payload = {"original": original, "version": version, "handles": self._handles}
        return self.assemble_instance(origin._replace(payload=pickle.dumps(payload)))


def _deduplicate_names(names: Sequence[str]) -> list[str]:
    """Make `names` unique. An empty name becomes `_INDEX`, and the second `x` becomes `x#2`."""
    base_names = [name or f"_{position}" for position, name in enumerate(names)]
    reserved, unique_names = set(base_names), []
    suffixes: dict[str, Iterator[int]] = {}
    for name in base_names:
        if name in suffixes:
            unique_names.append(
                next(
                    candidate
                    for suffix in suffixes[name]
                    if (candidate := f"{name}#{suffix}") not in reserved
                )
            )
        else:
            suffixes[name] = count(2)
            unique_names.append(name)
    return unique_names


def _group_arrays(names: Sequence[str]) -> Iterator[tuple[Name, list[int]]]:
    """Yield each array's Name and its indices in `names`. Elements such as x[0,1] or x[0][1] must form a full grid."""
    groups: defaultdict[str, list[tuple[tuple[int, ...], int]]] = defaultdict(list)
    for position, name in enumerate(names):
        array_name, brackets = match.groups() if (match := _ARRAY_ELEMENT.fullmatch(name)) else (name, "")
        groups[array_name].append((tuple(map(int, re.findall("-?[0-9]+", brackets))), position))
    for array_name, elements in groups.items():
        positions = dict(elements)
        axes = [sorted(set(axis)) for axis in zip(*positions, strict=False)]
        shape = tuple(map(len, axes))
        if len(set(map(len, positions))) == 1 and prod(shape) == len(positions) == len(elements):
            is_zero_based = all(axis == list(range(len(axis))) for axis in axes)
            axis_labels = () if is_zero_based else tuple(tuple(map(str, axis)) for axis in axes)
            yield Name(array_name, shape, axis_labels), [positions[index] for index in product(*axes)]
        else:
            yield from ((Name(names[position]), [position]) for _, position in elements)
