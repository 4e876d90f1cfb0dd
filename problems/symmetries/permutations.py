"""Sparse permutations of a model's counted variables and of their literals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..domains import Domain
from ..instance import Solution
from ..nodes import Linear

type Literal = tuple[int, int]
"""A variable and one of its values."""

type Point = tuple[int, int | None]
"""A literal or, with None as its value, a variable that moves with any value."""

type Permutation = Mapping[Point, Point]
"""The image of each point that it moves. The identity is empty."""


class VariableImage(NamedTuple):
    target: int
    values: dict[int, int] | None
    """The target's value for each value of the source's domain, or None if they are all equal."""


def to_variable(variable: int) -> Linear:
    return Linear.create_unvalidated(((variable, 1),))


def compose_permutations(*permutations: Permutation) -> Permutation:
    """Return the product of `permutations`, of which the last is applied first."""
    product: dict[Point, Point] = {}
    for permutation in permutations:
        product.update({point: product.get(image, image) for point, image in permutation.items()})
    return {point: image for point, image in product.items() if point != image}


def invert_permutation(permutation: Permutation) -> Permutation:
    return {image: point for point, image in permutation.items()}


def conjugate_permutation(permutation: Permutation, conjugator: Permutation) -> Permutation:
    """Return `conjugator` * `permutation` * the inverse of `conjugator`."""
    return {
        conjugator.get(point, point): conjugator.get(image, image) for point, image in permutation.items()
    }


def are_commuting(left: Iterable[Permutation], right: Sequence[Permutation]) -> bool:
    """Return whether each permutation of `left` commutes with each of `right`."""
    return all(conjugate_permutation(first, second) == first for first in left for second in right)


def iterate_cycles(permutation: Permutation) -> Iterator[list[Point]]:
    remaining = dict(permutation)
    for start in permutation:
        cycle, point = [], start
        while point in remaining:
            cycle.append(point)
            point = remaining.pop(point)
        if cycle:
            yield cycle


def map_literal(permutation: Permutation, literal: Literal) -> Literal:
    variable, value = permutation.get(literal) or permutation.get((literal[0], None), literal)
    return variable, literal[1] if value is None else value


def map_solution(permutation: Permutation, solution: Solution) -> Solution | None:
    """Return the image of `solution`, or None if it gives one variable two values."""
    image = dict([map_literal(permutation, literal) for literal in enumerate(solution)])
    return tuple(map(image.__getitem__, range(len(image)))) if len(image) == len(solution) else None


def find_variable_images(
    permutation: Permutation, domains: Sequence[Domain]
) -> dict[int, VariableImage] | None:
    """Return the image of each variable that `permutation` changes, or None unless it permutes the variables.

    A transposed board does not: the literals of one row go to all rows. None of `domains` may be empty.
    """
    images = {}
    for variable in sorted({variable for variable, _ in permutation}):
        if (variable, None) in permutation:
            images[variable] = VariableImage(permutation[variable, None][0], None)
            continue
        literals = {value: map_literal(permutation, (variable, value)) for value in domains[variable]}
        if len(targets := {target for target, _ in literals.values()}) > 1:
            return None
        values = {value: image for value, (_, image) in literals.items()}
        is_identity = all(value == image for value, image in values.items())
        images[variable] = VariableImage(targets.pop(), None if is_identity else values)
    return images if {image.target for image in images.values()} == images.keys() else None
