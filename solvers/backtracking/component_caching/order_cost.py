"""Estimate the cost of the caching search for a branching order.

A component is counted once for each distinct effect of the assigned variables on it. Its *width* is the logarithm of
that number. Both the constraints that it shares with those variables and their domains bound the width.
"""

from collections.abc import Sequence
from math import exp, lgamma, log, log1p
from random import Random
from typing import NamedTuple

from ...runtime.context import iterate_cancellable
from ..engine.layout import ModelConstraint
from ..presolve.model import ConstraintModel
from ..propagators.all_different import AllDifferentConstraint
from ..propagators.clause import Clause
from ..propagators.linear import LinearConstraint

BRANCH_OVERHEAD = 20  # in units of one variable of the component
MAX_WIDTH = 600.0  # so that its exponential is a float
BOUNDARY_WIDTH_FACTOR = 1.25


class Hyperedge(NamedTuple):
    variables: Sequence[int]
    widths: Sequence[float]  # by how many of them are assigned


class Hypergraph:
    """The unfixed variables, with a hyperedge for each constraint scope."""

    def __init__(self, model: ConstraintModel, sizes: Sequence[int]) -> None:
        self.sizes, self.counted = sizes, model.counted
        self.variables = [variable for variable, size in enumerate(sizes) if size > 1]
        random = Random(0)
        self._hash_keys = [
            random.getrandbits(40) for _ in sizes
        ]  # their sum is the hash of a set of variables
        self._log_sizes = [log(max(size, 1)) for size in sizes]
        edges: dict[tuple[int, ...], list[float]] = {}
        for constraint in iterate_cancellable(model.constraints):
            scope = tuple(sorted(variable for variable in constraint.scope if sizes[variable] > 1))
            if len(scope) > 1:
                widths = self._compute_widths(model, constraint, scope)
                edges[scope] = list(map(max, widths, edges.get(scope, widths)))
        self.edges = [Hyperedge(*edge) for edge in edges.items()]
        self.incident_edges: list[list[int]] = [[] for _ in sizes]
        for edge_index, edge in enumerate(iterate_cancellable(self.edges)):
            for variable in edge.variables:
                self.incident_edges[variable].append(edge_index)

    def estimate_cost(self, order: Sequence[int]) -> float:
        """Unassign the variables in reverse `order`, merging components, and sum the cost of branching on each."""
        parents = list(range(len(self.sizes)))
        assigned = [len(edge.variables) for edge in self.edges]
        edge_hashes = [sum(self._hash_keys[variable] for variable in edge.variables) for edge in self.edges]
        last_undone = [-1] * len(self.edges)
        components: dict[int, _Component] = {}
        total_cost = 0.0
        for variable in iterate_cancellable(reversed(order)):
            component = _Component()
            for edge_index in self.incident_edges[variable]:
                variables, widths = self.edges[edge_index]
                if last_undone[edge_index] < 0:
                    for other in variables:
                        component.boundary.add_item(other, self._log_sizes[other])
                else:
                    if (other := find_root(parents, last_undone[edge_index])) != variable:
                        parents[other] = variable
                        component.merge_component(components.pop(other))
                    component.sources.remove_item(edge_hashes[edge_index])
                    component.edge_width -= widths[assigned[edge_index]]
                assigned[edge_index] -= 1
                edge_hashes[edge_index] -= self._hash_keys[variable]
                component.sources.add_item(edge_hashes[edge_index], widths[assigned[edge_index]])
                component.edge_width += widths[assigned[edge_index]]
                last_undone[edge_index] = variable
            component.boundary.remove_item(variable, len(self.incident_edges[variable]))
            components[variable] = component
            total_cost += exp(component.width) * self.sizes[variable] * (component.length + BRANCH_OVERHEAD)
        return total_cost

    def _compute_widths(
        self, model: ConstraintModel, constraint: ModelConstraint, scope: Sequence[int]
    ) -> list[float]:
        length = len(scope)
        mean_log_size = sum(self._log_sizes[variable] for variable in scope) / length
        smaller_sides = [min(assigned, length - assigned) for assigned in range(length + 1)]
        if length > 2 and isinstance(constraint, Clause):
            return [log(2) if side_size else 0.0 for side_size in smaller_sides]
        if length > 2 and isinstance(constraint, LinearConstraint):
            lower, upper = constraint.linear_sum.compute_bounds(model.domains)
            max_slack = max(min(-lower, upper), 1)
            return [
                min(side_size * mean_log_size, log1p(min(side_size * (upper - lower) / length, max_slack)))
                for side_size in smaller_sides
            ]
        if length > 2 and isinstance(constraint, AllDifferentConstraint):
            value_count = max(length, *(self.sizes[variable] for variable in scope))
            return [
                lgamma(value_count + 1) - lgamma(side_size + 1) - lgamma(value_count - side_size + 1)
                for side_size in smaller_sides
            ]
        return [side_size * mean_log_size for side_size in smaller_sides]


class _WeightedMultiset:
    """A multiset in which each distinct item contributes to `width` once."""

    def __init__(self) -> None:
        self.items: dict[int, tuple[float, int]] = {}
        self.width = 0.0

    def add_item(self, item: int, width: float, multiplicity: int = 1) -> None:
        previous_width, previous_count = self.items.get(item, (0.0, 0))
        self.items[item] = max(previous_width, width), previous_count + multiplicity
        self.width += max(width - previous_width, 0.0)

    def remove_item(self, item: int, multiplicity: int = 1) -> None:
        width, previous_count = self.items.pop(item, (0.0, 0))
        if previous_count > multiplicity:
            self.items[item] = width, previous_count - multiplicity
        else:
            self.width -= width

    def merge_items(self, other: _WeightedMultiset) -> _WeightedMultiset:
        if len(other.items) > len(self.items):
            return other.merge_items(self)
        for item, (width, multiplicity) in other.items.items():
            self.add_item(item, width, multiplicity)
        return self


class _Component:
    def __init__(self) -> None:
        self.length, self.edge_width = 1, 0.0
        self.boundary = _WeightedMultiset()  # the assigned variables of its edges
        # Its edges. Those with the same assigned variables are assumed to be redundant.
        self.sources = _WeightedMultiset()

    @property
    def width(self) -> float:
        return min(
            self.edge_width, BOUNDARY_WIDTH_FACTOR * min(self.boundary.width, self.sources.width), MAX_WIDTH
        )

    def merge_component(self, other: _Component) -> None:
        self.boundary, self.sources = (
            self.boundary.merge_items(other.boundary),
            self.sources.merge_items(other.sources),
        )
        self.length += other.length
        self.edge_width += other.edge_width


def find_root(parents: list[int], variable: int) -> int:
    """Return the root of `variable` in the union-find forest `parents`, with path halving."""
    while parents[variable] != variable:
        parents[variable] = parents[parents[variable]]
        variable = parents[variable]
    return variable
