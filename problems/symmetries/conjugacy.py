"""The conjugacy classes and the transversals of a group, without listing a large one.

A symmetric factor and its conjugates, if they commute, form a normal subgroup N. The group is then N * H, where the
other factors generate H. A uniform element is n * h for uniform n and h, and for each h the class of n * h depends
only on cycle types. H is decomposed in the same way, and SymPy lists what remains.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product
from math import factorial, prod
from typing import Any, NamedTuple, cast

lazy from sympy.combinatorics import Permutation as SympyPermutation
lazy from sympy.combinatorics import PermutationGroup
lazy from sympy.functions.combinatorial.numbers import partition as count_partitions
lazy from sympy.utilities.iterables import partitions

from ..errors import InputError
from ..limits import MAX_CONJUGACY_CLASSES, MAX_LISTED_GROUP_CELLS
from .group import Factor, Group, list_generators
from .permutations import (
    Permutation,
    are_commuting,
    compose_permutations,
    conjugate_permutation,
    invert_permutation,
    iterate_cycles,
)


class GroupTooLarge(InputError):
    """The conjugacy classes of the group cannot be listed."""


class WeightedElement(NamedTuple):
    element: Permutation
    weight: Fraction
    """The fraction of the group's elements that it represents."""


def list_burnside_terms(group: Group) -> list[WeightedElement]:
    """Return elements whose weighted counts of fixed solutions add up to the number of orbits.

    The identity is first. Elements with the same cycles, as sets, fix the same solutions, so they share a term.
    """
    normal_subgroups, generators = _decompose_group(group)
    classes = _list_small_classes(generators)
    for factors in reversed(normal_subgroups):
        classes = _merge_elements(classes, lambda element: element.items())
        cosets = [(weight, *_untwist_element(element, factors)) for element, weight in classes]
        _require_class_limit(
            sum(prod(int(count_partitions(item.degree)) for item in free) for *_, free in cosets)
        )
        classes = [
            WeightedElement(
                compose_permutations(*(choice.element for choice in choices), element),
                weight * prod(choice.weight for choice in choices),
            )
            for weight, element, free_factors in cosets
            for choices in product(*map(_list_cycle_types, free_factors))
        ]
    identity = WeightedElement({}, Fraction(0))
    return _merge_elements([identity, *classes], lambda element: map(frozenset, iterate_cycles(element)))


def _merge_elements(
    items: Iterable[WeightedElement], list_parts: Callable[[Permutation], Iterable[Hashable]]
) -> list[WeightedElement]:
    """Add up the weights of the `items` for whose elements `list_parts` gives the same set."""
    merged: dict[Hashable, WeightedElement] = {}
    for element, weight in items:
        first, total = merged.get(key := frozenset(list_parts(element)), (element, 0))
        merged[key] = WeightedElement(first, total + weight)
    return list(merged.values())


def list_transversals(group: Group) -> list[list[Permutation]]:
    """Return lists such that each element of `group` is the product, in order, of one permutation from each."""
    normal_subgroups, generators = _decompose_group(group)
    transversals: list[list[Permutation]] = [
        [{}, *(factor.transpositions[first, second] for second in range(first + 1, factor.degree))]
        for factors in normal_subgroups
        for factor in factors
        for first in range(factor.degree - 1)
    ]
    if generators:
        listed = _SympyGroup(generators)
        transversals += [
            [listed.convert_element(element) for _, element in sorted(transversal.items())]
            for transversal in listed.group.basic_transversals
        ]
    return transversals


def _decompose_group(group: Group) -> tuple[list[list[Factor]], list[Permutation]]:
    """Return the factors of each normal subgroup of the rest of `group`, and generators of what remains."""
    for candidate in group:
        if candidate.is_symmetric_group and (conjugates := _list_commuting_conjugates(candidate, group)):
            remaining = [factor for factor in group if _find_factor(factor.generators, conjugates) is None]
            normal_subgroups, generators = _decompose_group(remaining)
            return [conjugates, *normal_subgroups], generators
    return [], list_generators(group)


def _list_commuting_conjugates(start: Factor, group: Group) -> list[Factor] | None:
    """Return the conjugates in `group` of the symmetric factor `start`, or None unless they commute."""
    conjugates = [start]
    generators = list_generators([factor for factor in group if factor is not start])
    for factor in conjugates:
        for generator in generators:
            images = [conjugate_permutation(swap, generator) for swap in factor.generators]
            if images != factor.generators and _find_factor(images, conjugates) is None:
                if not are_commuting(images, list_generators(conjugates)):
                    return None
                conjugates.append(Factor(start.label, images))
    return conjugates


def _find_factor(swaps: Sequence[Permutation], factors: Sequence[Factor]) -> Factor | None:
    """Return the one of the symmetric `factors` of which all `swaps` are transpositions, if any."""
    for factor in factors:
        if swaps == factor.generators or all(
            frozenset(swap.items()) in factor.swapped_pairs for swap in swaps
        ):
            return factor
    return None


def _untwist_element(element: Permutation, factors: Sequence[Factor]) -> tuple[Permutation, list[Factor]]:
    """Return one factor from each cycle in which `element` permutes `factors`, and another element of its coset.

    The power of that element which returns to one of those factors commutes with it.
    """
    representatives, visited, corrections = [], [], []
    for factor in factors:
        if factor in visited:
            continue
        representatives.append(factor)
        swaps, current = factor.generators, None
        while current is not factor:
            swaps = [conjugate_permutation(swap, element) for swap in swaps]
            visited.append(current := _find_factor(swaps, factors))
        if swaps != factor.generators:
            corrections.append(invert_permutation(_find_conjugator(factor, swaps)))
    return compose_permutations(*corrections, element), representatives


def _find_conjugator(factor: Factor, swaps: Sequence[Permutation]) -> Permutation:
    """Return the element of the symmetric `factor` that conjugates its generators to `swaps`."""
    pairs = [set(factor.swapped_pairs[frozenset(swap.items())]) for swap in swaps]
    images = [*(pairs[0] - pairs[1]), *((left & right).pop() for left, right in pairwise(pairs))]
    images += pairs[-1] - pairs[-2]
    conjugator: Permutation = {}
    for position in range(len(images)):  # a selection sort, whose swaps undo `images`
        if (source := images.index(position)) != position:
            images[position], images[source] = position, images[position]
            conjugator = compose_permutations(factor.transpositions[position, source], conjugator)
    return conjugator


def _list_cycle_types(factor: Factor) -> list[WeightedElement]:
    classes = []
    for partition in cast(Iterable[dict[int, int]], partitions(factor.degree)):
        swaps, start = [], 0
        for length in Counter(partition).elements():
            swaps += factor.generators[start : start + length - 1]
            start += length
        centraliser_order = prod(length**count * factorial(count) for length, count in partition.items())
        classes.append(WeightedElement(compose_permutations(*swaps), Fraction(1, centraliser_order)))
    return classes


def _require_class_limit(class_count: int) -> None:
    if class_count > MAX_CONJUGACY_CLASSES:
        raise GroupTooLarge(
            f"the symmetries have {class_count:,} conjugacy classes: the limit is {MAX_CONJUGACY_CLASSES:,}"
        )


def _list_small_classes(generators: Sequence[Permutation]) -> list[WeightedElement]:
    # This covers a square's symmetries, for which importing SymPy would take longer than a small count.
    if len(generators) <= 2 and not any(compose_permutations(item, item) for item in generators):
        return _list_dihedral_classes(*[*generators, {}, {}][:2])
    return list(_SympyGroup(generators).iterate_classes())


def _list_dihedral_classes(first: Permutation, second: Permutation) -> list[WeightedElement]:
    """Return the rotations of the group of the involutions `first` and `second`, and its two kinds of reflection."""
    rotations: list[Permutation] = [{}]
    while rotation := compose_permutations(first, second, rotations[-1]):
        rotations.append(rotation)
    return [
        *(WeightedElement(rotation, Fraction(1, 2 * len(rotations))) for rotation in rotations),
        *(WeightedElement(reflection, Fraction(1, 4)) for reflection in (first, second)),
    ]


class _SympyGroup:
    def __init__(self, generators: Sequence[Permutation]) -> None:
        self.points = sorted({point for generator in generators for point in generator})
        indices = {point: index for index, point in enumerate(self.points)}
        self.group: Any = PermutationGroup(
            [
                SympyPermutation([indices[generator.get(point, point)] for point in self.points])
                for generator in generators
            ]
        )

    def convert_element(self, element: Any) -> Permutation:
        pairs = enumerate(element.array_form)
        return {self.points[index]: self.points[image] for index, image in pairs if index != image}

    def iterate_classes(self) -> Iterator[WeightedElement]:
        """Yield the conjugacy classes in an order that is the same in every run."""
        order, max_order = int(self.group.order()), MAX_LISTED_GROUP_CELLS // len(self.points)
        if order > max_order:
            raise GroupTooLarge(
                f"the symmetries generate a group of {order:,} elements that is no product of symmetric groups: "
                f"the limit is {max_order:,}"
            )
        sizes = {
            min(elements, key=lambda element: element.array_form): len(elements)
            for elements in self.group.conjugacy_classes()
        }
        for element in sorted(sizes, key=lambda element: element.array_form):
            yield WeightedElement(self.convert_element(element), Fraction(sizes[element], order))
