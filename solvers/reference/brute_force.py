"""Depth-first search with no pruning: try every column in every row, and test for attacks only at the leaves."""

from collections.abc import Iterator
from itertools import combinations

from ...problems import Instance
from .base import TreeSearch


class BruteForce(TreeSearch):
    name = "brute-force"

    def iterate_nodes(self, instance: Instance) -> Iterator[list[int]]:
        placement: list[int] = []

        def visit_node() -> Iterator[list[int]]:
            yield placement
            if len(placement) < instance.n:
                for column in instance.domains[len(placement)]:
                    placement.append(column)
                    yield from visit_node()
                    placement.pop()

        return visit_node()

    def is_complete(self, placement: list[int], n: int) -> bool:
        return len(set(placement)) == n and all(
            abs(placement[upper] - placement[lower]) != lower - upper
            for upper, lower in combinations(range(n), 2)
        )
