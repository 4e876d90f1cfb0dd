"""x + y + constant == z on single-word variables. Shifting one domain by each value of another propagates holes."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer, clear_lowest_bit, shift_double_word_right
from ...jit.simd import find_lowest_bit, popcount
from ..engine.domains import FAILED, has_at_most_one_bit, intersect_word, mark_entailed
from ..engine.layout import Layout
from ..presolve.bitsets import WORD_BITS

X_WORD, Y_WORD, Z_WORD, SHIFT = range(4)  # the arguments


class TernarySum(NamedTuple):
    scope: Sequence[int]
    constant: int

    def post_propagators(self, layout: Layout) -> None:
        x, y, z = (layout.domains[variable][0] for variable in self.scope)
        arguments = *map(layout.ensure_bitset, self.scope), x + y + self.constant - z
        layout.add_propagator(
            propagate_ternary_sum,
            arguments,
            self.scope,
            on_change=self.scope,
            is_idempotent=True,
            is_exact=True,
        )


@CompiledFunction
def propagate_ternary_sum(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    x, y, z = constants[offset + X_WORD], constants[offset + Y_WORD], constants[offset + Z_WORD]
    if popcount(state[x]) > popcount(state[y]):
        x, y = y, x
    x_bits, y_bits, z_bits, base_shift = state[x], state[y], state[z], constants[offset + SHIFT]
    cost, supported_x, supported_y, supported_z = 3 * popcount(x_bits), 0, 0, 0
    while x_bits:
        bit = find_lowest_bit(x_bits)
        x_bits = clear_lowest_bit(x_bits)
        shift = bit + base_shift
        left_shift, right_shift = min(max(shift, 0), WORD_BITS - 1), min(max(-shift, 0), WORD_BITS - 1)
        reached = (
            shift_double_word_right(0, y_bits << left_shift, right_shift) & z_bits
            if abs(shift) < WORD_BITS
            else 0
        )
        supported_x |= 1 << bit if reached else 0
        supported_y |= shift_double_word_right(0, reached << right_shift, left_shift)
        supported_z |= reached
    if not intersect_word(state, workspace, z, supported_z):
        return FAILED
    intersect_word(state, workspace, x, supported_x)
    intersect_word(state, workspace, y, supported_y)
    if has_at_most_one_bit(supported_z) & has_at_most_one_bit(supported_x):
        mark_entailed(constants, offset, state)
    return 8 + cost
