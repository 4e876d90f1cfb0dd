"""Count a connected factor graph layer by layer in one variable order, within the memory budget.

A layer that would be too large is split on the bit that stays longest in the state. That is a split on the assigned
variables that set the bit, and while it stays the two *sublayers* have no common state, so no merge is lost. A
sublayer that has become small again is deferred, and merged with the later ones that reach its position.
"""

import sys
from collections import defaultdict
from math import inf, log2

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import get_budget
from ..constraints import list_set_bits
from ..factor_graph import FactorGraph
from ..ordering.candidates import VariableOrder
from .expansion import LayerTooLargeError, expand_layer
from .layer import Layer, count_states, create_initial_layer, estimate_layer_bytes, sum_counts
from .state_layout import WORD_BITS
from .transition_program import StepSequence

COST_PER_STEP = 8000  # the number of successors that take as long as building and starting one step
SAMPLE_SIZE = 1024
MAX_IMBALANCE, EXTRA_SHARD_BITS = 1.2, 6
MAX_ESTIMATED_BITS = 500


class DynamicProgram:
    """A resumable count in one order. Its `cost` is in successors, not seconds, so that runs are deterministic."""

    def __init__(self, graph: FactorGraph, order: VariableOrder) -> None:
        self.order, self.steps = order, StepSequence(graph, order.variables)
        self.solution_count = self.cost = 0
        self._sharding = 0, 0
        """The mask that partitions a layer into blocks, and the position of that layer."""
        self._peak_bits = [(0.0, 0.0)]
        """The estimated and the measured bits of each layer that was the widest so far."""
        self._next_domain_sizes = np.array(
            [graph.domain_sizes[variable] for variable in order.variables[1:]] + [0], float
        )
        self._sublayers: list[tuple[int, Layer]] = [(0, create_initial_layer())]
        self._deferred_layers: defaultdict[int, Layer] = defaultdict(list)

    @property
    def is_finished(self) -> bool:
        return not self._sublayers

    @property
    def is_split(self) -> bool:
        return len(self._sublayers) + len(self._deferred_layers) > 1

    @property
    def position(self) -> int:
        """The number of variables that every sublayer has assigned."""
        return min(
            [position for position, _ in self._sublayers] + list(self._deferred_layers),
            default=len(self._next_domain_sizes),
        )

    def estimate_widths(self) -> Array:
        """Estimate the state count after each variable, by scaling the profile to the layers so far."""
        (estimated_bits, measured_bits), profile = self._peak_bits[-1], self.order.profile
        ratio = measured_bits / max(estimated_bits, 1) if measured_bits else 1.0
        previous_estimated_bits, previous_measured_bits = next(
            peak for peak in self._peak_bits if peak[1] >= measured_bits / 2
        )
        slope = (measured_bits - previous_measured_bits) / max(estimated_bits - previous_estimated_bits, 1)
        extrapolated_bits = max(min(slope, 1) - ratio, 0) * np.maximum(profile - estimated_bits, 0)
        return np.exp2(np.minimum(ratio * profile + extrapolated_bits, MAX_ESTIMATED_BITS))

    def estimate_expansion_cost(self) -> float:
        position = max(self.position - 1, 0)
        return float(self.estimate_widths()[position:] @ self._next_domain_sizes[position:])

    def estimate_remaining_cost(self) -> float:
        """Estimate the remaining cost of expanding states and of building steps."""
        return self.estimate_expansion_cost() + COST_PER_STEP * (len(self._next_domain_sizes) - self.position)

    def run_steps(self, cost_limit: float, max_steps: int = sys.maxsize) -> None:
        """Run until the cumulative cost reaches `cost_limit`, `max_steps` more steps are done, or the count ends."""
        while self._sublayers and self.cost < cost_limit and (max_steps := max_steps - 1) >= 0:
            position, layer = self._sublayers.pop()
            layer += self._deferred_layers.pop(position, [])
            if position == len(self._next_domain_sizes) or not layer:
                self.solution_count += sum_counts(layer)
            else:
                self._advance_layer(position, layer)
            if self._deferred_layers and not self._sublayers:
                self._sublayers.append((min(self._deferred_layers), []))

    def _advance_layer(self, position: int, layer: Layer) -> None:
        is_unsplit = not self._sublayers and not self._deferred_layers
        used_bytes = (
            0
            if is_unsplit
            else sum(
                map(
                    estimate_layer_bytes,
                    [*(sublayer for _, sublayer in self._sublayers), *self._deferred_layers.values()],
                )
            )
        )
        max_bytes = (get_budget().memory - used_bytes) / 4
        step = self.steps[position]
        state_count = count_states(layer)
        if is_unsplit:
            self.steps.release_before(position)
        self.cost += state_count * len(step.program.masks)
        try:
            successors = expand_layer(
                layer,
                step,
                max_bytes if state_count > 1 else inf,
                get_shard_mask=lambda: self._select_shard_mask(position, layer),
            )
        except LayerTooLargeError:
            self._sublayers += [(position, half) for half in self._split_layer(position, layer)]
            return
        if is_unsplit and (bits := log2(max(count_states(successors), 1))) > self._peak_bits[-1][1]:
            self._peak_bits.append((float(self.order.profile[position]), bits))
        if (
            self._sublayers
            and 16 * estimate_layer_bytes(successors) < max_bytes
            and used_bytes < get_budget().memory / 2
        ):
            self._deferred_layers[position + 1] += [
                block.select_states(np.ones(block.size, bool)) for block in successors
            ]
        else:
            self._sublayers.append((position + 1, successors))

    def _select_shard_mask(self, position: int, layer: Layer) -> int | None:
        """Return the mask by which threads partition the successors, or None if the current partition still holds."""
        block_sizes = [block.size for block in layer]
        cores = get_budget().cores
        (mask, mask_position) = self._sharding
        is_balanced = len(block_sizes) == cores and max(block_sizes) < MAX_IMBALANCE * min(block_sizes)
        if mask_position == position and is_balanced and not mask & self.steps[position].changed_mask:
            self._sharding = mask, position + 1
            return None
        min_bit_count = cores.bit_length() + EXTRA_SHARD_BITS
        # A subset of the bits balances worse than all of them, and is useful only if the next step keeps it too.
        next_position = min(position + 1, len(self._next_domain_sizes) - 1)
        kept_mask, mask = ~(self.steps[position].changed_mask | self.steps[next_position].changed_mask), -1
        if kept_mask.bit_count() >= min_bit_count:
            stable_mask = self._find_stable_bits(position, layer, min_bit_count) & kept_mask
            mask = stable_mask if stable_mask.bit_count() >= min_bit_count else -1
        self._sharding = mask, position + 1
        return mask

    def _split_layer(self, position: int, layer: Layer) -> list[Layer]:
        if stable_mask := self._find_stable_bits(position, layer, 1):
            bit = list_set_bits(stable_mask)[0]
            sides = [block.keys[bit // WORD_BITS, : block.size] >> bit % WORD_BITS & 1 for block in layer]
        else:
            sides = np.split(
                np.arange(count_states(layer)) & 1, np.cumsum([block.size for block in layer[:-1]])
            )
        halves = (
            [
                block.select_states(block_sides == side)
                for block, block_sides in zip(layer, sides, strict=True)
            ]
            for side in (0, 1)
        )
        return [[block for block in half if block.size] for half in halves]

    def _find_stable_bits(self, position: int, layer: Layer, min_bit_count: int) -> int:
        """Return a mask of the longest-lived bits that split `layer` about evenly: at least `min_bit_count`, or all."""
        stride = count_states(layer) // SAMPLE_SIZE + 1
        sample = np.concatenate([block.keys[:, : block.size : stride].T for block in layer])
        bits = np.unpackbits(np.ascontiguousarray(sample).view(np.uint8), axis=1, bitorder="little")
        balanced_mask = sum(1 << bit for bit in np.flatnonzero(abs(bits.mean(axis=0) - 0.5) < 0.3).tolist())
        while (
            position < len(self._next_domain_sizes)
            and (unchanged_mask := balanced_mask & ~self.steps[position].changed_mask).bit_count()
            >= min_bit_count
        ):
            balanced_mask, position = unchanged_mask, position + 1
        return balanced_mask
