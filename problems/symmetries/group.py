"""The group that an instance's declared symmetries generate."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

from ..arrays import attach_names, variables
from ..errors import InputError, describe_user_error, format_truncated
from ..instance import Instance
from ..problem import Problem
from ..union_find import find_roots
from .declarations import Generator, Symmetry, merge_domains
from .parser import parse_symmetry
from .permutations import (
    Permutation,
    Point,
    are_commuting,
    compose_permutations,
    conjugate_permutation,
)

type SymmetryLike = str | Symmetry | Sequence[int]
"""The text of `--symmetry`, an object, or for each counted variable the index of the one whose value it takes."""

type Symmetries = str | Symmetry | Iterable[SymmetryLike]


class Factor:
    """The subgroup of one declared symmetry."""

    def __init__(self, label: str, generators: Iterable[Permutation]) -> None:
        self.label, self.generators = label, [generator for generator in generators if generator]

    @property
    def degree(self) -> int:
        """The number of objects that it permutes, if it `is_symmetric_group`."""
        return len(self.generators) + 1

    @cached_property
    def is_symmetric_group(self) -> bool:
        """Whether the generators are the adjacent transpositions of at least three objects, by Coxeter's relations."""
        generators = self.generators
        return (
            len(generators) > 1
            and len({frozenset(generator.items()) for generator in generators}) == len(generators)
            and not any(compose_permutations(generator, generator) for generator in generators)
            and not any(compose_permutations(*pair * 3) for pair in pairwise(generators))
            and all(are_commuting(generators[index + 2 :], [swap]) for index, swap in enumerate(generators))
        )

    @cached_property
    def transpositions(self) -> dict[tuple[int, int], Permutation]:
        """The element that swaps each pair of objects, if it `is_symmetric_group`."""
        swaps = {}
        for first, second in combinations(range(self.degree), 2):
            swap = self.generators[second - 1]
            swaps[first, second] = (
                swap if second == first + 1 else conjugate_permutation(swaps[first, second - 1], swap)
            )
        return swaps

    @cached_property
    def swapped_pairs(self) -> dict[frozenset[tuple[Point, Point]], tuple[int, int]]:
        """The inverse of `transpositions`, by the items of each."""
        return {frozenset(swap.items()): pair for pair, swap in self.transpositions.items()}

    @property
    def minimal_generators(self) -> list[Permutation]:
        """The generators, of which a symmetric group needs only a transposition and a cycle."""
        if self.is_symmetric_group:
            return [self.generators[0], compose_permutations(*self.generators)]
        return self.generators


type Group = Sequence[Factor]


def list_generators(group: Group) -> list[Permutation]:
    return [generator for factor in group for generator in factor.generators]


def has_declared_symmetries(problem: Problem) -> bool:
    return getattr(problem.symmetries, "__func__", None) is not Problem.symmetries


def list_declared_symmetries(problem: Problem, instance: Instance) -> list[SymmetryLike]:
    """Call the `symmetries` of `problem` on the variables of `instance`."""
    try:
        x = attach_names(variables(len(instance.domains)), instance.names)
        return list_symmetries(problem.symmetries(instance.n, x))
    except Exception as error:
        raise InputError(
            f"symmetries of {problem.name} at N={instance.n}: {describe_user_error(error)}"
        ) from error


def build_group(symmetries: Symmetries, instance: Instance) -> Group:
    """Return the group that `symmetries` generate. Nothing checks yet that it preserves the model."""
    labels, generator_lists = [], []
    for position, symmetry in enumerate(list_symmetries(symmetries), 1):
        if isinstance(symmetry, str):
            labels.append(symmetry.strip())
        else:
            labels.append(
                f"{type(symmetry).__name__ if isinstance(symmetry, Symmetry) else 'list'} #{position}"
            )
        try:
            generators = _to_symmetry(symmetry, instance).build_generators(instance.domains)
            generator_lists.append([_validate_generator(generator, instance) for generator in generators])
        except Exception as error:
            raise InputError(f"the symmetry {labels[-1]}: {describe_user_error(error)}") from error
    values = _find_permuted_values([generator for items in generator_lists for generator in items], instance)
    return [
        Factor(label, [_expand_variables(generator, values) for generator in generators])
        for label, generators in zip(labels, generator_lists, strict=True)
    ]


def list_symmetries(symmetries: Any) -> list[SymmetryLike]:
    """Return `symmetries`, which is one or an iterable of them, as a list."""
    if isinstance(symmetries, Iterable) and not isinstance(symmetries, str):
        return list(symmetries)
    return [symmetries]


def _to_symmetry(symmetry: Any, instance: Instance) -> Symmetry:
    if isinstance(symmetry, str):
        return parse_symmetry(symmetry, instance)
    if isinstance(symmetry, Symmetry):
        return symmetry
    indices = list(symmetry) if isinstance(symmetry, Iterable) else []
    if len(indices) != instance.counted or set(indices) != set(range(instance.counted)):
        raise InputError(
            f"expected text such as 'rows(m)', a Symmetry, or a permutation of range({instance.counted}), "
            f"not {format_truncated(symmetry)}"
        )
    x = variables(instance.counted)
    return Generator(x, [x[int(index)] for index in indices])


def _validate_generator(mapping: Permutation, instance: Instance) -> Permutation:
    """Return `mapping` without its fixed points. Raise InputError unless it is injective on counted variables."""
    for variable, _ in mapping:
        if variable >= instance.counted:
            raise InputError(f"{instance.get_variable_name(variable)} is not a counted variable")
    if len(set(mapping.values())) < len(mapping):
        raise InputError("it maps two values to the same value")
    return {point: image for point, image in mapping.items() if point != image}


def _find_permuted_values(generators: Sequence[Permutation], instance: Instance) -> dict[int, set[int]]:
    """Return the values of each variable whose points are literals. Variables that move to each other share them."""
    values: dict[int, set[int]] = {}
    moves: list[tuple[int, int]] = []
    for generator in generators:
        for point, image in generator.items():
            if point[1] is None:
                moves.append((point[0], image[0]))
                continue
            for variable, value in (point, image):
                assert value is not None
                if variable not in values:
                    values[variable] = set(merge_domains([variable], instance.domains))
                values[variable].add(value)
    if not values:
        return values
    roots = find_roots(moves)
    values_by_root: dict[int, set[int]] = {}
    for variable, variable_values in values.items():
        values_by_root.setdefault(roots.get(variable, variable), set()).update(variable_values)
    for variable, root in roots.items():
        if root in values_by_root:
            values_by_root[root].update(merge_domains([variable], instance.domains))
    return {
        variable: values_by_root[root]
        for variable in {*values, *roots}
        if (root := roots.get(variable, variable)) in values_by_root
    }


def _expand_variables(generator: Permutation, values: Mapping[int, set[int]]) -> Permutation:
    """Replace the variables in `values` by their literals, and extend the injective result to a permutation."""
    expanded: dict[Point, Point] = {}
    for (variable, value), image in generator.items():
        if value is None and variable in values:
            expanded.update({(variable, item): (image[0], item) for item in sorted(values[variable])})
        else:
            expanded[variable, value] = image
    # A chain ends at a literal outside the domains. No solution has it, so it may map to the chain's start.
    for start in sorted(expanded.keys() - set(expanded.values())):
        end = start
        while end in expanded:
            end = expanded[end]
        expanded[end] = start
    return expanded
