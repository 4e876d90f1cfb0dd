"""`tree`: the tree of the textbook search on a small queens board."""

from dataclasses import dataclass
from itertools import accumulate
from operator import mul

from ...problems import InputError, Instance, Solution
from ...problems.errors import FilePath
from ...solvers.reference.column_array import ColumnArray
from ..cases.selection import select_cases

MAX_TREE_N = 11


@dataclass(frozen=True)
class SearchTree:
    instance: Instance
    nodes: list[Solution]
    """The placements that pruning keeps, in the order of the search, from the empty one."""

    @property
    def pruned_by_depth(self) -> list[int]:
        sizes = [0] * (self.instance.n + 1)
        for node in self.nodes:
            sizes[len(node)] += 1
        return sizes

    @property
    def unpruned_by_depth(self) -> list[int]:
        return list(accumulate(map(len, self.instance.domains), mul, initial=1))


def build_search_tree(n: int | None, board: FilePath | None = None) -> SearchTree:
    case = select_cases(n, {"board": board}).get_single_case()
    if case.n > MAX_TREE_N:
        raise InputError(f"tree takes a queens board of at most N={MAX_TREE_N}")
    return SearchTree(case.instance, [tuple(placed) for placed in ColumnArray().iterate_nodes(case.instance)])
