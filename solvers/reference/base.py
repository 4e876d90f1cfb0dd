"""The base class of the textbook N-Queens searches."""

from collections.abc import Iterator

from ...problems import Instance, Solution
from ...problems.queens_detection import is_queens_for_recursion
from ..solver import Count, Solver


class TreeSearch(Solver):
    """A search that yields the partial placement at every node that it accepts, the root included."""

    family = "pure-python"

    def supports(self, instance: Instance) -> bool:
        return is_queens_for_recursion(instance)

    def iterate_nodes(self, instance: Instance) -> Iterator[list[int]]:
        raise NotImplementedError

    def is_complete(self, placement: list[int], n: int) -> bool:
        return len(placement) == n

    def count(self, instance: Instance) -> int:
        solution_count = node_count = 0
        for placement in self.iterate_nodes(instance):
            node_count += 1
            if self.is_complete(placement, instance.n):
                solution_count += 1
        return Count(solution_count, nodes=node_count)

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        return (
            tuple(placement)
            for placement in self.iterate_nodes(instance)
            if self.is_complete(placement, instance.n)
        )
