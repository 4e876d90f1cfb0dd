"""Generate candidate variable orders for a connected factor graph. No one heuristic suits every structure."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from math import log2
from random import Random
from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import yield_or_cancel
from ..constraints import (
    BinaryTable,
    Constraint,
    DisjointMasks,
    LinearConstraint,
    TableConstraint,
    combine_masks,
    list_set_bits,
)
from ..factor_graph import FactorGraph
from .hypergraph import Hypergraph, build_greedy_order, compute_distances, sift_variables, smooth_coordinates

# How closely the greedy order follows its seed order.
STRICT_SEED_WEIGHT, LOOSE_SEED_WEIGHT, TIE_BREAK_SEED_WEIGHT = 1e3, 0.05, 1e-7
PIN_VARIABLE, PIN_ASSIGNED_WEIGHT, PIN_UNASSIGNED_WEIGHT = range(3)
SIFT_WINDOW = 24  # the maximum distance of one move
TEMPERATURE_PER_ROUND, MAX_TEMPERATURE = 5e-4, 0.3  # a longer annealing can undo more
MAX_UNSCALED_DEGREE = 4
MAX_SMOOTHING_COST = 2_000_000  # rounds times pins


class VariableOrder(NamedTuple):
    variables: list[int]
    profile: Array
    """The estimated number of bits of the state after each variable."""

    @property
    def log_state_count(self) -> float:
        """The base-2 logarithm of the total state count of all layers, estimated from `profile`."""
        return float(np.logaddexp2.reduce(self.profile))


class _Hyperedge(NamedTuple):
    pins: Sequence[tuple[int, float, float]]
    """(variable, assigned weight, unassigned weight)"""
    max_load: float
    is_counter: bool = False
    is_star: bool = False


class OrderGenerator:
    def __init__(self, graph: FactorGraph) -> None:
        self.graph, self.variables = graph, list(graph.domain_sizes)
        self._variable_indices = {variable: index for index, variable in enumerate(self.variables)}
        # A variable in many constraints adds no more information, because their registers are correlated.
        self._weight_scales = {
            variable: MAX_UNSCALED_DEGREE
            / max(
                sum(not isinstance(constraint, BinaryTable) for constraint in constraints),
                MAX_UNSCALED_DEGREE,
            )
            for variable, constraints in graph.incident_constraints.items()
        }
        self._hypergraph = self._pack_hypergraph(
            chain(
                self._iterate_binary_edges(),
                chain.from_iterable(map(self._iterate_constraint_edges, graph.constraints)),
            )
        )

    def build_initial_order(self) -> VariableOrder:
        """Return a cheap order, which suffices for a small graph."""
        return self._follow_seed_order(np.arange(len(self.variables)), TIE_BREAK_SEED_WEIGHT)

    def generate_candidates(self, seed: int) -> list[VariableOrder]:
        """Return several orders. `seed` selects the start variables."""
        orders = [] if seed else [self._follow_seed_order(np.arange(len(self.variables)), STRICT_SEED_WEIGHT)]
        seed_orders = list(self._generate_seed_orders(Random(seed)))
        orders += [
            self._follow_seed_order(seed_order, seed_weight)
            for seed_order in seed_orders
            for seed_weight in (STRICT_SEED_WEIGHT, LOOSE_SEED_WEIGHT)
        ]
        orders += [
            self._follow_seed_order(seed_orders[0], TIE_BREAK_SEED_WEIGHT, recency_weight)
            for recency_weight in (0, 1e-3, 1)
        ]
        return orders

    def anneal_order(self, initial_order: VariableOrder, seed: int, move_count: int) -> VariableOrder:
        """Return `initial_order` after about `move_count` moves of simulated annealing. The result may be worse."""
        variable_count, random = len(self.variables), np.random.default_rng(seed)
        order = np.searchsorted(self.variables, initial_order.variables)
        profile = initial_order.profile.copy()
        round_count = move_count // (variable_count * SIFT_WINDOW) + 1
        initial_temperature = min(TEMPERATURE_PER_ROUND * round_count, MAX_TEMPERATURE)
        for temperature in np.linspace(initial_temperature, 0, round_count):
            yield_or_cancel()
            noise = np.exp(-temperature * random.gumbel(size=variable_count + 2 * SIFT_WINDOW))
            sift_variables(self._hypergraph, order, profile, SIFT_WINDOW, noise)
        return VariableOrder([self.variables[index] for index in order.tolist()], profile)

    def _follow_seed_order(
        self, seed_order: Array, seed_weight: float, recency_weight: float = 0
    ) -> VariableOrder:
        yield_or_cancel()
        order, profile = np.empty_like(seed_order), np.empty(len(seed_order))
        build_greedy_order(self._hypergraph, seed_order, seed_weight, float(recency_weight), order, profile)
        return VariableOrder([self.variables[index] for index in order.tolist()], profile)

    def _generate_seed_orders(self, random: Random) -> Iterator[Array]:
        """Yield orders by distance from three peripheral variables: on a grid, the diagonals, rows and columns."""
        first = self._measure_distances(
            self._measure_distances(random.randrange(len(self.variables))).argmax()
        )
        second = self._measure_distances(first.argmax())
        min_distances = np.minimum(first, second)
        third = self._measure_distances(
            np.lexsort([self._measure_distances(min_distances.argmax()), min_distances])[-1]
        )
        yield (outward_order := np.lexsort([third, first]))
        yield np.lexsort([first, first - third])
        yield np.lexsort([second, second - third])
        coordinates = first - second
        smooth_coordinates(
            self._hypergraph,
            coordinates,
            min(len(coordinates), MAX_SMOOTHING_COST // len(self._hypergraph.pin_edges) + 1),
        )
        yield coordinates.argsort()
        yield from self._generate_row_orders([self.variables[index] for index in outward_order.tolist()])

    def _measure_distances(self, start: int | np.integer) -> Array:
        distances = np.empty(len(self.variables))
        compute_distances(self._hypergraph, int(start), distances)
        return distances

    def _generate_row_orders(self, outward_order: list[int]) -> Iterator[Array]:
        """Yield orders that traverse long constraints with disjoint scopes one by one, like the rows of a matrix."""
        incident_constraints = self.graph.incident_constraints
        rows = list(
            dict.fromkeys(
                constraint
                for variable in outward_order
                for constraint in incident_constraints[variable]
                if len(constraint.scope) > 2
            )
        )
        rows.sort(key=lambda constraint: -len(constraint.scope))
        crossing_rows = [
            constraint for constraint in rows[1:] if not set(rows[0].scope).isdisjoint(constraint.scope)
        ]
        for first_row in rows[:1] + crossing_rows[:1]:
            constraint_ranks: dict[Constraint, int] = {}
            ordered_variables: dict[int, None] = {}
            for row in (first_row, *rows):
                if ordered_variables.keys().isdisjoint(row.scope):
                    for variable in sorted(
                        row.scope,
                        key=lambda variable: min(
                            constraint_ranks.get(constraint, len(constraint_ranks))
                            for constraint in incident_constraints[variable]
                        ),
                    ):
                        ordered_variables[variable] = None
                        for constraint in incident_constraints[variable]:
                            constraint_ranks.setdefault(constraint, len(constraint_ranks))
            yield np.array(
                [
                    self._variable_indices[variable]
                    for variable in ordered_variables | dict.fromkeys(outward_order)
                ]
            )

    def _iterate_binary_edges(self) -> Iterator[_Hyperedge]:
        """Yield a star for each variable, whose value matters until all its binary tables are fully assigned."""
        for variable, constraints in self.graph.incident_constraints.items():
            if neighbours := [
                constraint.get_other_variable(variable)
                for constraint in constraints
                if isinstance(constraint, BinaryTable)
            ]:
                bits = log2(self.graph.domain_sizes[variable])
                yield _Hyperedge(
                    [(variable, bits, 0), *((other, 0, bits) for other in neighbours)], bits, is_star=True
                )

    def _iterate_constraint_edges(self, constraint: Constraint) -> Iterator[_Hyperedge]:
        sizes, scales = self.graph.domain_sizes, self._weight_scales
        if isinstance(constraint, LinearConstraint):
            spans = [
                (variable, max(contributions)) for variable, contributions in constraint.contributions.items()
            ]
            weights = [
                (variable, log2(len(set(contributions))))
                for variable, contributions in constraint.contributions.items()
            ]
            max_load = min(constraint.upper_bound, constraint.max_sum - constraint.lower_bound)
            if log2(1 + max_load) < sum(bits for _, bits in weights) / 2 or max_load < 4:
                pins = [(variable, (1 + span) ** scales[variable] - 1, span) for variable, span in spans]
                yield _Hyperedge(pins, max(max_load, 1), is_counter=True)
            else:  # the reachable sums are sparse
                yield _Hyperedge(
                    [(variable, bits * scales[variable], bits * 2) for variable, bits in weights],
                    log2(1 + max_load),
                )
        elif isinstance(constraint, TableConstraint):
            weights = [(variable, log2(sizes[variable])) for variable in constraint.scope]
            yield _Hyperedge(
                [(variable, bits * scales[variable], bits) for variable, bits in weights],
                log2(1 + len(constraint.rows)),
            )
        elif isinstance(constraint, DisjointMasks):
            variables_by_bit = defaultdict(list)
            for variable, masks in constraint.value_masks.items():
                for bit in list_set_bits(combine_masks(masks)):
                    variables_by_bit[bit].append(variable)
            bit_counts = Counter(
                (tuple(variables), constraint.required_mask >> bit & 1)
                for bit, variables in variables_by_bit.items()
                if len(variables) > 1
            )
            for (variables, is_required), bits in bit_counts.items():
                weights = [
                    (variable, bits * min(2 * log2(sizes[variable]) / sizes[variable], 1))
                    for variable in variables
                ]
                yield _Hyperedge(
                    [
                        (variable, weight * scales[variable], weight if is_required else bits)
                        for variable, weight in weights
                    ],
                    bits,
                )
            # An edge without load keeps the hypergraph connected.
            yield _Hyperedge([(variable, 0, 0) for variable in constraint.scope], 0)

    def _pack_hypergraph(self, edges: Iterable[_Hyperedge]) -> Hypergraph:
        # Flat arrays, because a list of all the edges would take several times the memory.
        pin_fields, edge_fields, pin_counts = array("d"), array("d"), []
        for edge in edges:
            pin_fields.extend(chain.from_iterable(edge.pins))
            length = 1 if edge.is_star else max(len(edge.pins) - 3, 1)
            edge_fields.extend((edge.max_load, edge.is_counter, edge.is_star, length))
            pin_counts.append(len(edge.pins))
        pins = np.frombuffer(pin_fields).reshape(-1, 3)
        max_loads, is_counter, is_star, lengths = np.frombuffer(edge_fields).reshape(-1, 4).T.copy()
        pin_variables = np.searchsorted(self.variables, pins[:, PIN_VARIABLE].astype(np.int64))
        pin_edges = np.repeat(np.arange(len(pin_counts)), pin_counts)
        return Hypergraph(
            edge_offsets=np.array(list(accumulate(pin_counts, initial=0))),
            pin_variables=pin_variables,
            pin_edges=pin_edges,
            assigned_weights=pins[:, PIN_ASSIGNED_WEIGHT].copy(),
            unassigned_weights=pins[:, PIN_UNASSIGNED_WEIGHT].copy(),
            variable_offsets=np.concatenate([[0], np.bincount(pin_variables).cumsum()]),
            variable_pins=pin_variables.argsort(kind="stable"),
            max_loads=max_loads,
            total_unassigned_weights=np.bincount(pin_edges, pins[:, PIN_UNASSIGNED_WEIGHT], len(pin_counts)),
            is_counter=is_counter.astype(bool),
            is_star=is_star.astype(bool),
            lengths=lengths,
        )
