"""A tree decomposition, as an elimination forest."""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array


class Decomposition(NamedTuple):
    """A forest on the vertices of a graph, in which every edge joins a vertex to one of its ancestors.

    The *separator* of a vertex has the ancestors next to its subtree. With the vertex, they are its *bag*.
    """

    parents: Array
    """-1 for a root."""
    separator_starts: Array
    separators: Array
    is_complete: bool = True
    """False if the elimination stopped at a limit. The remaining vertices then have only their neighbours as
    separators, which is enough to order the variables, but not to fill tables."""

    @property
    def separator_sizes(self) -> Array:
        return np.diff(self.separator_starts)

    @property
    def width(self) -> int:
        return int(self.separator_sizes.max(initial=0))

    @property
    def table_size(self) -> int:
        """The number of assignments of all separators."""
        return sum(count << size for size, count in enumerate(np.bincount(self.separator_sizes).tolist()))

    def get_separator(self, vertex: int) -> list[int]:
        return self.separators[self.separator_starts[vertex] : self.separator_starts[vertex + 1]].tolist()

    def list_children(self) -> list[list[int]]:
        """Return the children of each vertex, by ascending separator size, and at the index -1 the roots."""
        children, parents = [[] for _ in range(len(self.parents) + 1)], self.parents.tolist()
        for vertex in np.argsort(self.separator_sizes, kind="stable").tolist():
            children[parents[vertex]].append(vertex)
        return children


def list_preorder(children: list[list[int]]) -> list[int]:
    """Return the vertices depth first, each before its `children`, in their order."""
    order, stack = [], children[-1][::-1]
    while stack:
        order.append(stack.pop())
        stack += reversed(children[order[-1]])
    return order
