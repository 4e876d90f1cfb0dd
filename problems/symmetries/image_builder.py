"""State constraints on the images of a model's solutions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from ..domains import Domain, compute_intersection, compute_union, normalize_domain
from ..instance import CUSTOM, Instance
from ..nodes import Constraint, Element, Expression, IfThenElse
from ..nodes.sums import sum_expressions
from .permutations import Permutation, Point, invert_permutation, map_literal, to_variable


class ImageBuilder:
    """Extends a model by auxiliary variables for images of its solutions, and by constraints on those.

    An image is a list with a variable for each counted variable.
    """

    def __init__(self, instance: Instance) -> None:
        self._instance, self.domains = instance, list(instance.domains)
        self._constraints = list(instance.constraints)
        self._keys = {constraint.key() for constraint in instance.constraints}
        self.solution = list(range(instance.counted))
        """The image under the identity."""

    @classmethod
    def from_domains(cls, instance: Instance, domains: Sequence[Domain]) -> Self:
        """Start from the counted variables of `instance`, with `domains` and no constraint."""
        names = tuple(instance.counted_names)
        return cls(
            instance.replace_unvalidated(domains=tuple(domains), constraints=(), helpers=0, names=names)
        )

    def build_instance(self) -> Instance:
        return self._instance.replace_unvalidated(
            problem=CUSTOM,
            domains=tuple(self.domains),
            constraints=tuple(self._constraints),
            helpers=len(self.domains) - self._instance.counted,
            objective=None,
            origin=None,
            source_map=None,
        )

    def post_constraint(self, constraint: Constraint) -> None:
        if (key := constraint.key()) not in self._keys:
            self._keys.add(key)
            self._constraints.append(constraint)

    def post_model(self, model: Instance, image: Sequence[int]) -> None:
        """Require that `image` is a solution of `model`, which gets auxiliary variables of its own."""
        for variable, domain in zip(image, model.domains, strict=False):
            self.domains[variable] = compute_intersection(self.domains[variable], domain)
        indices = [*image, *map(self._add_variable, model.domains[model.counted :])]
        for constraint in model.constraints:
            self.post_constraint(constraint.remap_variables(indices))

    def add_image(self, element: Permutation) -> list[int]:
        """Return the image of the solution under `element`, and require that it is an assignment."""
        image, inverse = list(self.solution), invert_permutation(element)
        for variable, values in self._list_values(element).items():
            if values is None:
                image[variable] = inverse[variable, None][0]
                continue
            sources = [map_literal(inverse, (variable, value)) for value in values]
            source, renaming = sources[0][0], dict(zip(sources, values, strict=True))
            domain = self._instance.domains[source]
            if all((source, value) in renaming for value in domain) and all(
                item == source for item, _ in sources
            ):
                image[variable] = self._rename_values(
                    source, {value: renaming[source, value] for value in domain}
                )
            else:
                literals = [to_variable(item) == value for item, value in sources]
                image[variable] = self._decode_literals(values, literals)
        return image

    def add_any_image(self, transversals: Sequence[Sequence[Permutation]]) -> tuple[list[int], list[int]]:
        """Return the image of the solution under any product of `transversals`, and the variable that indexes each."""
        all_points = (point for transversal in transversals for element in transversal for point in element)
        values_by_variable = self._list_values(all_points)
        state: dict[Point, Expression] = {}
        for variable, values in values_by_variable.items():
            if values is None:
                state[variable, None] = to_variable(variable)
            else:
                state |= {(variable, value): to_variable(variable) == value for value in values}
        domains = {point: self.domains[point[0]] if point[1] is None else (0, 1) for point in state}
        choices = [self._add_variable(normalize_domain(range(len(items)))) for items in transversals]
        for transversal, choice in zip(transversals[::-1], map(to_variable, choices[::-1]), strict=True):
            inverses = list(map(invert_permutation, transversal))
            previous_state, previous_domains = dict(state), dict(domains)
            for point in sorted({point for inverse in inverses for point in inverse}):
                sources = [inverse.get(point, point) for inverse in inverses]
                domains[point] = compute_union({previous_domains[source] for source in sources})
                state[point] = to_variable(self._add_variable(domains[point]))
                options = [previous_state[source] for source in sources]
                self.post_constraint(state[point] == _select_option(options, choice))
        image = list(self.solution)
        for variable, values in values_by_variable.items():
            if values is None:
                (image[variable],) = state[variable, None].scope
            else:
                image[variable] = self._decode_literals(values, [state[variable, value] for value in values])
        return image, choices

    def _list_values(self, points: Iterable[Point]) -> dict[int, list[int] | None]:
        """Return the values of each variable in `points`, or None if it moves with any value."""
        values: defaultdict[int, set[Any]] = defaultdict(set)
        for variable, value in points:
            values[variable].add(value)
        return {
            variable: None if None in items else sorted(items.union(self._instance.domains[variable]))
            for variable, items in values.items()
        }

    def _rename_values(self, source: int, renaming: Mapping[int, int]) -> int:
        """Return a variable whose value is that of `source` under `renaming`."""
        old = to_variable(source)
        changes = [(image - value) * (old == value) for value, image in renaming.items() if image != value]
        if not changes:
            return source
        variable = self._add_variable(normalize_domain(renaming.values()))
        self.post_constraint(to_variable(variable) == sum_expressions([old, *changes]))
        return variable

    def _decode_literals(self, values: Sequence[int], literals: Sequence[Expression]) -> int:
        """Return a new variable with the one of `values` whose item of `literals` is true."""
        variable = self._add_variable(normalize_domain(values))
        weighted_literals = (value * literal for value, literal in zip(values, literals, strict=True))
        self.post_constraint(sum_expressions(literals) == 1)
        self.post_constraint(to_variable(variable) == sum_expressions(weighted_literals))
        return variable

    def _add_variable(self, domain: Domain) -> int:
        self.domains.append(domain)
        return len(self.domains) - 1


def _select_option(options: Sequence[Expression], choice: Expression) -> Expression:
    """Return `options[choice]`. For most points of a transversal, all options but one are the same."""
    match [index for index, option in enumerate(options) if option is not options[0]]:
        case [index]:
            return IfThenElse(choice == index, options[index], options[0])
    return Element(options, choice)
