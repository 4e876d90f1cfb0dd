"""Select the static branching order of the caching search: the best candidate by `Hypergraph.estimate_cost`.

- A *frontier* order keeps few constraints partially assigned, which is best for grids.
- An *edge* order completes one constraint at a time, which is best for matrices.
- A *dissection* order starts with separators, which is best for trees and long chains.
"""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from random import Random

from ...runtime.context import iterate_cancellable, yield_or_cancel
from .order_cost import Hypergraph

MAX_FRONTIER_ORDERS = 12
FRONTIER_STEP_BUDGET = 100_000  # for all frontier orders, unless one needs more
LARGE_EDGE_SIZE = 40  # the variables of a larger edge are not rescored at every step
MAX_ELIMINATION_DEGREE = 24


def select_branching_order(graph: Hypergraph) -> list[int]:
    """Return an order of all variables, with the auxiliary variables last."""
    frontier_order = min(_iterate_frontier_orders(graph), key=graph.estimate_cost)
    edge_orders = [
        _order_by_edges(graph, seed_order, select_edge)
        for seed_order in (frontier_order, frontier_order[::-1])
        for select_edge in (min, max)
    ]
    candidate_orders = [
        frontier_order,
        frontier_order[::-1],
        *edge_orders,
        _order_by_dissection(graph, frontier_order),
    ]
    best = min(dict.fromkeys(map(tuple, candidate_orders)), key=graph.estimate_cost)
    fixed = [variable for variable, size in enumerate(graph.sizes) if size <= 1]
    return sorted([*best, *fixed], key=lambda variable: variable >= graph.counted)


def _iterate_frontier_orders(graph: Hypergraph) -> Iterator[list[int]]:
    yield graph.variables
    if not graph.edges:
        return
    steps = sum(len(edge.variables) * min(len(edge.variables), LARGE_EDGE_SIZE) for edge in graph.edges)
    random = Random(0)
    frontier_order = graph.variables
    for attempt in range(min(FRONTIER_STEP_BUDGET // steps + 1, MAX_FRONTIER_ORDERS)):
        starts = random.sample(graph.variables, len(graph.variables))
        starts.sort(key=lambda variable: len(graph.incident_edges[variable]))
        # The last variable of a frontier order is peripheral, and so a good start.
        frontier_order = _build_frontier_order(
            graph, [frontier_order[-1], *starts] if attempt % 2 else starts, attempt % 3 < 2
        )
        yield frontier_order


def _build_frontier_order(graph: Hypergraph, starts: Sequence[int], prefers_newest: bool) -> list[int]:
    """Greedily append the frontier variable that increases the width least."""
    assigned = [0] * len(graph.edges)
    steps = [edge.widths[1] for edge in graph.edges]
    width_increase = [
        sum(steps[edge_index] for edge_index in edge_indices) for edge_indices in graph.incident_edges
    ]
    entries: dict[int, tuple[float, int, int]] = {}
    heap: list[tuple[float, int, int]] = []
    order: dict[int, None] = {}

    def push_candidate(variable: int) -> None:
        age = -len(order) if prefers_newest else len(order)
        entries[variable] = round(width_increase[variable], 6), age, variable
        heappush(heap, entries[variable])

    def append_variable(variable: int) -> None:
        order[variable] = None
        for edge_index in graph.incident_edges[variable]:
            variables, widths = graph.edges[edge_index]
            assigned_count = assigned[edge_index] = assigned[edge_index] + 1
            unassigned_count = len(variables) - assigned_count
            if unassigned_count and (assigned_count == 1 or unassigned_count < LARGE_EDGE_SIZE):
                step = widths[assigned_count + 1] - widths[assigned_count]
                for other in variables:
                    if other not in order:
                        width_increase[other] += step - steps[edge_index]
                        push_candidate(other)
                steps[edge_index] = step

    for start in starts:
        push_candidate(start)
        while heap:
            entry = heappop(heap)
            _, _, candidate = entry
            if candidate not in order and entry is entries[candidate]:
                yield_or_cancel()
                append_variable(candidate)
    return list(order)


def _order_by_edges(
    graph: Hypergraph, frontier_order: Sequence[int], select_edge: Callable[..., Sequence[int]]
) -> list[int]:
    """Follow `frontier_order`, but append each variable together with one whole unstarted edge."""
    indices = {variable: index for index, variable in enumerate(frontier_order)}
    order: dict[int, None] = {}
    started: set[int] = set()
    for variable in iterate_cancellable(frontier_order):
        if variable not in order:
            unstarted_edges = [
                graph.edges[edge_index].variables
                for edge_index in graph.incident_edges[variable]
                if edge_index not in started
            ]
            for other in sorted(
                select_edge(unstarted_edges, key=len, default=[variable]), key=indices.__getitem__
            ):
                order[other] = None
                started.update(graph.incident_edges[other])
    return list(order)


def _order_by_dissection(graph: Hypergraph, frontier_order: Sequence[int]) -> list[int]:
    """Eliminate the variables of minimum degree, and branch in the reverse order of elimination.

    Each round eliminates an independent set, which halves a chain. The dense remainder keeps `frontier_order`.
    """
    neighbours: dict[int, set[int]] = {variable: set() for variable in frontier_order}
    for variables, _ in iterate_cancellable(graph.edges):
        if len(variables) <= MAX_ELIMINATION_DEGREE:
            for variable in variables:
                neighbours[variable].update(other for other in variables if other != variable)
    eliminated: list[int] = []
    while neighbours and (min_degree := max(min(map(len, neighbours.values())), 2)) <= MAX_ELIMINATION_DEGREE:
        changed: set[int] = set()
        for variable in iterate_cancellable(
            [variable for variable, adjacent in neighbours.items() if len(adjacent) <= min_degree]
        ):
            if variable not in changed:
                adjacent = neighbours.pop(variable)
                for other in adjacent:
                    neighbours[other] |= adjacent
                    neighbours[other] -= {variable, other}
                changed |= adjacent
                eliminated.append(variable)
    return [*neighbours, *reversed(eliminated)]
