"""Detect all-different constraints that a model states as pairwise disequalities.

CP-SAT 10 does not detect them, and then needs exponential time to refute a pigeonhole instance.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....problems import Compare, Instance
from ....problems.lowering import as_linear

MIN_CLIQUE_SIZE = 5


def find_tight_cliques(instance: Instance) -> Iterator[list[int]]:
    """Greedily yield disjoint cliques of disequalities that have no more values than variables."""
    neighbours = _build_disequality_graph(instance)
    unused = set(neighbours)
    for first in sorted(neighbours, key=lambda variable: -len(neighbours[variable])):
        if first not in unused:
            continue
        clique, candidates = [first], neighbours[first] & unused
        while candidates:
            clique.append(min(candidates))
            candidates &= neighbours[clique[-1]]
        domains = [instance.domains[variable] for variable in clique]
        size = len(clique)
        # Check the domain sizes first, as the union of wide domains is expensive.
        if size >= MIN_CLIQUE_SIZE and max(map(len, domains)) <= size and len(set().union(*domains)) <= size:
            unused.difference_update(clique)
            yield clique


def _build_disequality_graph(instance: Instance) -> dict[int, set[int]]:
    neighbours = defaultdict(set)
    for constraint in instance.constraints:
        if isinstance(constraint, Compare) and constraint.relation == "!=":
            difference = as_linear(constraint.expression)
            match difference.terms:
                case ((left, left_coefficient), (right, right_coefficient)):
                    if left_coefficient == -right_coefficient and not difference.constant:
                        neighbours[left].add(right)
                        neighbours[right].add(left)
    return neighbours
