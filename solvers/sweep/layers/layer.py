"""A *layer* holds the states between two variables, each with the number of assignments that reach it."""

from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from .expansion_kernel import multiply_limbs
from .hash_table import LIMB_BITS


class Block(NamedTuple):
    """The first `size` columns of `keys` and `counts` are states of one layer."""

    keys: Array
    counts: Array
    size: int

    def select_states(self, is_selected: Array) -> Block:
        keys, counts = (np.compress(is_selected, array[:, : self.size], axis=1) for array in self[:2])
        return Block(keys, counts, keys.shape[1])

    def multiply_counts(self, weight: int) -> Block:
        if weight == 1:
            return self
        digit_bits = LIMB_BITS // 2
        digits = [
            weight >> shift & (1 << digit_bits) - 1 for shift in range(0, weight.bit_length(), digit_bits)
        ]
        products = np.zeros((len(self.counts) + len(digits) // 2 + 1, self.size), np.int64)
        multiply_limbs(self.counts, np.array(digits, np.int64), products)
        return Block(self.keys, products, self.size)


type Layer = list[Block]


def create_initial_layer() -> Layer:
    return [Block(np.zeros((1, 1), np.int64), np.ones((1, 1), np.int64), 1)]


def count_states(layer: Layer) -> int:
    return sum([block.size for block in layer])


def estimate_layer_bytes(layer: Layer) -> int:
    return sum([8 * block.size * (len(block.keys) + len(block.counts) + 1) for block in layer])


def sum_counts(layer: Layer) -> int:
    """Return the sum of the counts in `layer`, which should have few states."""
    return sum(
        sum(limbs) << LIMB_BITS * limb_index
        for block in layer
        for limb_index, limbs in enumerate(block.counts[:, : block.size].tolist())
    )
