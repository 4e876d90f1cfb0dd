"""Partition listed solutions into their orbits, by applying a group's generators."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter
from typing import Any

from ..instance import Solution
from .group import Group
from .permutations import Permutation, map_solution


class OrbitPartition:
    """It holds every image of the solutions that were added."""

    def __init__(self, group: Group, variable_count: int, max_size: int) -> None:
        """Hold at most `max_size` solutions, of `variable_count` values each."""
        generators = [generator for factor in group for generator in factor.minimal_generators]
        self._maps = [_compile_permutation(generator, variable_count) for generator in generators]
        self._max_size = max_size
        self._orbit_indices: dict[Solution, int] = {}
        self.orbit_count = 0

    def __len__(self) -> int:
        return len(self._orbit_indices)

    def __contains__(self, solution: Solution) -> bool:
        return solution in self._orbit_indices

    def try_add_solutions(self, solutions: Iterable[Solution]) -> bool:
        """Add the orbits of `solutions`. Return False, and leave the partition unusable, if those are too large."""
        indices = self._orbit_indices
        for solution in solutions:
            if solution in indices:
                continue
            indices[solution], pending = self.orbit_count, [solution]
            while pending:
                member = pending.pop()
                for map_member in self._maps:
                    if (image := map_member(member)) not in indices:
                        indices[image] = self.orbit_count
                        pending.append(image)
                if len(indices) > self._max_size:
                    return False
            self.orbit_count += 1
        return True

    def find_equivalent_pair(self, solutions: Iterable[Solution]) -> tuple[Solution, Solution] | None:
        """Return two of the distinct, added `solutions` that share an orbit, or None."""
        first_by_orbit: dict[int, Solution] = {}
        for solution in solutions:
            if (first := first_by_orbit.setdefault(self._orbit_indices[solution], solution)) != solution:
                return first, solution
        return None


def _compile_permutation(permutation: Permutation, variable_count: int) -> Callable[[Solution], Any]:
    if any(value is not None for _, value in permutation):
        return partial(map_solution, permutation)
    sources = {target: source for (source, _), (target, _) in permutation.items()}
    return itemgetter(*(sources.get(variable, variable) for variable in range(variable_count)))
