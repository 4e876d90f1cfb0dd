"""The connected components of a graph on integers."""

from collections.abc import Iterable


def find_roots(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Return, for each integer in `pairs`, the least one that a chain of pairs connects it to."""
    parents: dict[int, int] = {}

    def find_root(item: int) -> int:
        while (parent := parents.setdefault(item, item)) != item:
            parents[item] = item = parents[parent]
        return item

    for pair in pairs:
        low, high = sorted(map(find_root, pair))
        parents[high] = low
    return {item: find_root(item) for item in list(parents)}
