"""Build reduced multi-valued decision diagrams (MDDs) of linear constraints and tables.

An MDD has a layer of nodes for each variable. A node maps each value to a node of the next layer, or to TRUE_NODE
if the constraint is then entailed. A value without an edge violates the constraint. No two nodes of a layer are
equal.
"""

import math
import operator
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...domains import Domain
from .clauses import check_clause_limit

FALSE_NODE, TRUE_NODE = -2, -1
CLAUSES_PER_NODE = 20  # the number of clauses that cost as much time and memory as one node

type Edges = tuple[tuple[int, int], ...]
"""A node, as its pairs of a value and a child."""


class Mdd:
    def __init__(self, domains: Sequence[Domain]) -> None:
        self.domains = domains
        self._node_indices: list[dict[Edges, int]] = [{} for _ in domains]
        self.root = FALSE_NODE

    @property
    def layers(self) -> list[list[Edges]]:
        return list(map(list, self._node_indices))

    def intern_node(self, depth: int, edges: Iterable[tuple[int, int]]) -> int:
        live_edges = tuple([edge for edge in edges if edge[1] != FALSE_NODE])
        if not live_edges:
            return FALSE_NODE
        if len(live_edges) == len(self.domains[depth]) and all(child == TRUE_NODE for _, child in live_edges):
            return TRUE_NODE
        return self._node_indices[depth].setdefault(live_edges, len(self._node_indices[depth]))


def build_table_mdd(domains: Sequence[Domain], rows: Collection[tuple[int | None, ...]]) -> Mdd:
    mdd, domain_sets = Mdd(domains), list(map(set, domains))
    nodes = {row: TRUE_NODE for row in sorted(rows) if all(map(operator.contains, domain_sets, row))}
    for depth in reversed(range(len(domains))):
        edges_by_prefix = defaultdict(list)
        for row, child in nodes.items():
            edges_by_prefix[row[:-1]].append((row[-1], child))
        nodes = {prefix: mdd.intern_node(depth, edges) for prefix, edges in edges_by_prefix.items()}
    mdd.root = nodes.get((), FALSE_NODE)
    return mdd


def build_regular_mdd(
    domains: Sequence[Domain], transitions: Iterable[Sequence[int]], start: int, accepting: Collection[int]
) -> Mdd:
    """Unroll the deterministic automaton with the sorted `transitions` (state, value, next state) over `domains`."""
    edges_by_state = defaultdict(list)
    for source, value, target in transitions:
        edges_by_state[source].append((value, target))
    layers, states, cost = [], {start}, 0
    for values in map(set, domains):
        layers.append(
            {state: [edge for edge in edges_by_state[state] if edge[0] in values] for state in states}
        )
        states = {target for edges in layers[-1].values() for _, target in edges}
        check_clause_limit(cost := cost + sum(map(len, layers[-1].values())))
    mdd, nodes = Mdd(domains), {state: TRUE_NODE if state in accepting else FALSE_NODE for state in states}
    for depth in reversed(range(len(domains))):
        nodes = {
            state: mdd.intern_node(depth, [(value, nodes[target]) for value, target in edges])
            for state, edges in layers[depth].items()
        }
    mdd.root = nodes[start]
    return mdd


class _Interval(NamedTuple):
    """The partial sums from `low` to `high`, which all lead to `node`."""

    low: float
    high: float
    node: int


def build_linear_mdd(domains: Sequence[Domain], weights: Sequence[int], constant: int, relation: str) -> Mdd:
    """Build the MDD of `constant + weights · values RELATION 0`.

    An interval of partial sums shares one node, so large weights cost little.
    """
    mdd, intervals = Mdd(domains), _compute_terminal_intervals(domains, weights, relation)

    def find_interval(depth: int, partial_sum: int) -> _Interval | None:
        interval = intervals[depth][bisect_right(intervals[depth], (partial_sum, math.inf, math.inf)) - 1]
        return interval if partial_sum <= interval.high else None

    # An explicit stack, because the term count can exceed Python's recursion limit.
    stack: list[tuple[int, list[_Interval]]] = [] if find_interval(0, constant) else [(constant, [])]
    cost = 0
    while stack:
        depth, (partial_sum, children) = len(stack) - 1, stack[-1]
        domain, weight = domains[depth], weights[depth]
        for position in range(len(children), len(domain)):
            if (
                child := find_interval(depth + 1, next_sum := partial_sum + weight * domain[position])
            ) is None:
                stack.append((next_sum, []))
                break
            children.append(child)
        else:
            check_clause_limit(cost := cost + len(domain) + CLAUSES_PER_NODE)
            edges = list(zip(domain, children, strict=True))
            low = max([child.low - weight * value for value, child in edges])
            high = min([child.high - weight * value for value, child in edges])
            node = mdd.intern_node(depth, [(value, child.node) for value, child in edges])
            insort(intervals[depth], _Interval(low, high, node))
            stack.pop()
    root = find_interval(0, constant)
    assert root is not None
    mdd.root = root.node
    return mdd


def _compute_terminal_intervals(
    domains: Sequence[Domain], weights: Sequence[int], relation: str
) -> list[list[_Interval]]:
    """Return, for each depth, the partial sums for which the bounds of the remaining terms decide `relation`."""
    below, zero, above = {
        "==": (FALSE_NODE, TRUE_NODE, FALSE_NODE),
        "!=": (TRUE_NODE, FALSE_NODE, TRUE_NODE),
        "<=": (TRUE_NODE, TRUE_NODE, FALSE_NODE),
    }[relation]
    intervals = [[_Interval(-math.inf, -1, below), _Interval(0, 0, zero), _Interval(1, math.inf, above)]]
    if below == zero:
        intervals[0][:2] = [_Interval(-math.inf, 0, below)]
    for domain, weight in zip(domains[::-1], weights[::-1], strict=True):
        term_min, term_max = sorted([weight * domain[0], weight * domain[-1]])
        first, last = intervals[-1][0], intervals[-1][-1]
        intervals.append([first._replace(high=first.high - term_max), last._replace(low=last.low - term_min)])
    return intervals[::-1]
