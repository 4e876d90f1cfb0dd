"""A hypergraph model of the state size, and kernels that find variable orders with small states.

An *edge* is a set of variables about which the state must hold information while only some of them are assigned.
Each member adds an *assigned weight* to the edge once it is assigned, and an *unassigned weight* until then. The
*load* of an edge is the minimum of those two sums and its maximum load. The unit is bits, or values for a counter.
"""

from math import exp, log2
from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array, inline_kernel, kernel

MAX_NEIGHBOUR_EDGE_SIZE = 256  # a larger edge says little about locality, and is slow to traverse
INFINITY = 1e18
NEVER_UPDATED, ASSIGNED = 0, -1
LOG_WEIGHT_PER_BIT = 0.4  # the logarithm of the factor by which one bit increases a layer's weight


class Hypergraph(NamedTuple):
    """A hypergraph in compressed rows. Variables are numbered from 0. A *pin* is one variable in one edge."""

    edge_offsets: Array  # by edge: the index of its first pin, with a final entry for the end
    pin_variables: Array  # by pin, like the next three
    pin_edges: Array
    assigned_weights: Array
    unassigned_weights: Array
    variable_offsets: Array  # by variable: the index of its first pin in `variable_pins`
    variable_pins: Array
    max_loads: Array  # by edge, like the remaining fields
    total_unassigned_weights: Array
    is_counter: Array
    is_star: Array  # only the first member is adjacent to the others
    lengths: Array


@inline_kernel
def _compute_load(
    hypergraph: Hypergraph, edge: int, assigned_weight: float, unassigned_weight: float
) -> float:
    load = max(min(assigned_weight, unassigned_weight, hypergraph.max_loads[edge]), 0.0)
    return log2(1 + load) if hypergraph.is_counter[edge] else load


@inline_kernel
def _compute_growth(
    hypergraph: Hypergraph, variable: int, assigned_weights: Array, unassigned_weights: Array, loads: Array
) -> float:
    """Return the number of bits that the state would gain if `variable` were assigned next."""
    growth = 0.0
    for index in range(hypergraph.variable_offsets[variable], hypergraph.variable_offsets[variable + 1]):
        pin = hypergraph.variable_pins[index]
        edge = hypergraph.pin_edges[pin]
        growth += (
            _compute_load(
                hypergraph,
                edge,
                assigned_weights[edge] + hypergraph.assigned_weights[pin],
                unassigned_weights[edge] - hypergraph.unassigned_weights[pin],
            )
            - loads[edge]
        )
    return growth


@inline_kernel
def _update_weights(
    hypergraph: Hypergraph, variable: int, sign: int, assigned_weights: Array, unassigned_weights: Array
) -> None:
    """Record `variable` as assigned if `sign` is 1, and as unassigned again if it is -1."""
    for index in range(hypergraph.variable_offsets[variable], hypergraph.variable_offsets[variable + 1]):
        pin = hypergraph.variable_pins[index]
        assigned_weights[hypergraph.pin_edges[pin]] += sign * hypergraph.assigned_weights[pin]
        unassigned_weights[hypergraph.pin_edges[pin]] -= sign * hypergraph.unassigned_weights[pin]


@inline_kernel
def _update_loads(
    hypergraph: Hypergraph, variable: int, assigned_weights: Array, unassigned_weights: Array, loads: Array
) -> float:
    """Update the loads of the edges of `variable`, and return their total increase."""
    growth = 0.0
    for index in range(hypergraph.variable_offsets[variable], hypergraph.variable_offsets[variable + 1]):
        edge = hypergraph.pin_edges[hypergraph.variable_pins[index]]
        load = _compute_load(hypergraph, edge, assigned_weights[edge], unassigned_weights[edge])
        growth, loads[edge] = growth + load - loads[edge], load
    return growth


@kernel
def build_greedy_order(
    hypergraph: Hypergraph,
    seed_order: Array,
    seed_weight: float,
    recency_weight: float,
    order: Array,
    profile: Array,
) -> None:
    """Fill `order`, and `profile` with the bits of the state after each variable.

    The next variable is the next of `seed_order`, or a neighbour of an assigned variable. It minimises the sum of
    its growth, `seed_weight` times its position in `seed_order`, and `recency_weight` times the steps since a
    neighbour was assigned.
    """
    variable_count = len(seed_order)
    assigned_weights = np.zeros(len(hypergraph.max_loads))
    unassigned_weights = hypergraph.total_unassigned_weights.copy()
    loads = np.zeros(len(hypergraph.max_loads))
    # The step after a neighbour was last assigned, or NEVER_UPDATED, or ASSIGNED.
    base_scores = np.zeros(variable_count)
    scores = np.zeros(variable_count)
    update_steps = np.zeros(variable_count)
    for index in range(variable_count):
        base_scores[seed_order[index]] = seed_weight * index
    frontier, frontier_size, seed_position, state_bits = np.zeros(variable_count, np.int64), 0, 0, 0.0
    for position in range(variable_count):
        while update_steps[seed_order[seed_position]] <= ASSIGNED:
            seed_position += 1
        best, best_score, retained_count = seed_order[seed_position], INFINITY, 0
        if update_steps[best] == NEVER_UPDATED:
            best_score = (
                _compute_growth(hypergraph, best, assigned_weights, unassigned_weights, loads)
                + base_scores[best]
            )
        for index in range(frontier_size):
            variable = frontier[retained_count] = frontier[index]
            if update_steps[variable] > NEVER_UPDATED:
                retained_count += 1
                if scores[variable] < best_score:
                    best, best_score = variable, scores[variable]
        frontier_size, update_steps[best] = retained_count, ASSIGNED
        _update_weights(hypergraph, best, 1, assigned_weights, unassigned_weights)
        state_bits += _update_loads(hypergraph, best, assigned_weights, unassigned_weights, loads)
        for index in range(hypergraph.variable_offsets[best], hypergraph.variable_offsets[best + 1]):
            edge = hypergraph.pin_edges[hypergraph.variable_pins[index]]
            first, stop = hypergraph.edge_offsets[edge], hypergraph.edge_offsets[edge + 1]
            if stop - first > MAX_NEIGHBOUR_EDGE_SIZE:
                continue
            for pin in range(first, stop):
                variable = hypergraph.pin_variables[pin]
                if NEVER_UPDATED <= update_steps[variable] <= position:
                    if update_steps[variable] == NEVER_UPDATED:
                        frontier[frontier_size] = variable
                        frontier_size += 1
                    update_steps[variable] = position + 1
                    growth = _compute_growth(
                        hypergraph, variable, assigned_weights, unassigned_weights, loads
                    )
                    scores[variable] = growth + base_scores[variable] - recency_weight * (position + 1)
        order[position], profile[position] = best, state_bits


@kernel
def sift_variables(hypergraph: Hypergraph, order: Array, profile: Array, window: int, noise: Array) -> None:
    """Move each variable by at most `window` positions, to where the layers have the fewest states.

    Each state count is first multiplied by an entry of `noise`, so a round can also make the order worse.
    """
    assigned_weights = np.zeros(len(hypergraph.max_loads))
    unassigned_weights = hypergraph.total_unassigned_weights.copy()
    loads = np.zeros(len(hypergraph.max_loads))
    # The bits of the state before and after the moved variable, at each candidate position.
    bits_before, bits_after = np.zeros(2 * window + 1), np.zeros(2 * window + 1)
    for position in range(len(order)):
        variable = order[position]
        first = max(position - window, 0)
        last = min(position + window, len(order) - 1)
        for index in range(first, position):
            _update_weights(hypergraph, order[index], -1, assigned_weights, unassigned_weights)
        for index in range(position, last):
            order[index] = order[index + 1]
        for index in range(first, last + 1):
            _update_loads(hypergraph, variable, assigned_weights, unassigned_weights, loads)
            growth = _compute_growth(hypergraph, variable, assigned_weights, unassigned_weights, loads)
            bits_before[index - first] = (
                profile[index] - growth if index >= position else profile[index - 1] if index else 0.0
            )
            bits_after[index - first] = bits_before[index - first] + growth
            if index < last:
                _update_weights(hypergraph, order[index], 1, assigned_weights, unassigned_weights)
        best = first + _find_best_position(bits_before, bits_after, last + 1 - first, noise, position)
        for index in range(first, last):
            _update_weights(hypergraph, order[index], -1, assigned_weights, unassigned_weights)
        for index in range(last, first - 1, -1):
            profile[index] = bits_after[index - first] if index >= best else bits_before[index + 1 - first]
            order[index] = order[index - 1] if index > best else variable if index == best else order[index]
        for index in range(first, position + 1):
            _update_weights(hypergraph, order[index], 1, assigned_weights, unassigned_weights)


@inline_kernel
def _find_best_position(
    bits_before: Array, bits_after: Array, position_count: int, noise: Array, offset: int
) -> int:
    max_bits = state_count = 0.0
    for index in range(position_count):
        max_bits = max(max_bits, bits_before[index], bits_after[index])
    for index in range(position_count):
        state_count += exp(LOG_WEIGHT_PER_BIT * (bits_after[index] - max_bits))
    best, best_score = 0, INFINITY
    for index in range(position_count):
        state_count += exp(LOG_WEIGHT_PER_BIT * (bits_before[index] - max_bits))
        if state_count * noise[offset + index] < best_score:
            best, best_score = index, state_count * noise[offset + index]
        state_count -= exp(LOG_WEIGHT_PER_BIT * (bits_after[index] - max_bits))
    return best


@kernel
def compute_distances(hypergraph: Hypergraph, start: int, distances: Array) -> None:
    """Fill `distances` with the shortest distance from `start` to each variable, by the lengths of the edges."""
    variable_count = len(distances)
    edge_distances = np.zeros(len(hypergraph.max_loads))
    queue = np.zeros(variable_count + 1, np.int64)
    is_queued = np.zeros(variable_count)
    for variable in range(variable_count):
        distances[variable] = INFINITY
    head, tail, queue[0], distances[start] = 0, 1, start, 0.0
    while head != tail:
        variable, head = queue[head], (head + 1) % (variable_count + 1)
        is_queued[variable] = 0
        for index in range(hypergraph.variable_offsets[variable], hypergraph.variable_offsets[variable + 1]):
            edge = hypergraph.pin_edges[hypergraph.variable_pins[index]]
            first, stop = hypergraph.edge_offsets[edge], hypergraph.edge_offsets[edge + 1]
            distance = distances[variable] + hypergraph.lengths[edge]
            is_traversable = not hypergraph.is_star[edge] or hypergraph.pin_variables[first] == variable
            if is_traversable and (edge_distances[edge] == 0 or distance < edge_distances[edge]):
                edge_distances[edge] = distance
                for pin in range(first, stop):
                    other = hypergraph.pin_variables[pin]
                    if distance < distances[other]:
                        distances[other] = distance
                        if not is_queued[other]:
                            queue[tail], is_queued[other], tail = other, 1, (tail + 1) % (variable_count + 1)


@kernel
def smooth_coordinates(hypergraph: Hypergraph, coordinates: Array, round_count: int) -> None:
    """Move each variable towards the centroids of its edges. `coordinates` converge to the graph's longest axis."""
    variable_count, centroids = len(coordinates), np.zeros(len(hypergraph.max_loads))
    for _ in range(round_count):
        for edge in range(len(centroids)):
            first, stop, total = hypergraph.edge_offsets[edge], hypergraph.edge_offsets[edge + 1], 0.0
            for pin in range(first, stop):
                total += coordinates[hypergraph.pin_variables[pin]]
            centroids[edge] = total / (stop - first)
        for variable in range(variable_count):
            total = weight = 0.0
            for index in range(
                hypergraph.variable_offsets[variable], hypergraph.variable_offsets[variable + 1]
            ):
                edge = hypergraph.pin_edges[hypergraph.variable_pins[index]]
                total = total + centroids[edge] / hypergraph.lengths[edge]
                weight = weight + 1 / hypergraph.lengths[edge]
            coordinates[variable] = total / weight
