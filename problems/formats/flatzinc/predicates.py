"""The definition of a FlatZinc predicate, from which its _reif and _imp forms are derived."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ...errors import InputError
from ...nodes import Constraint


class Predicate(NamedTuple):
    parameters: tuple[str, ...]
    """The kind of each: var_int, var_bool, var_set, par_int or par_set, with the suffix [] for an array."""
    build_constraint: Callable[..., Constraint]
    accepts_result: bool
    """An extra argument is its reification, even without _reif."""


def define_predicates(
    *entries: tuple[str, str, Callable[..., Any]], accepts_result: bool = False
) -> dict[str, Predicate]:
    """Index `entries` by name. Each has the predicate's names, its parameter kinds and its constraint builder."""
    return {
        name: Predicate(tuple(parameters.split()), build_constraint, accepts_result)
        for names, parameters, build_constraint in entries
        for name in names.split()
    }


def zip_arguments(*lists: Sequence[Any]) -> Iterable[tuple[Any, ...]]:
    if len(set(map(len, lists))) > 1:
        raise InputError(
            f"the array arguments must be equally long, not {' and '.join(str(len(items)) for items in lists)}"
        )
    return zip(*lists, strict=True)


def shift_indices(items: Iterable[Any], first_index: int) -> list[Any]:
    """Convert `items`, indices that start at `first_index`, to indices that start at 0."""
    return [item - first_index for item in items]
