"""A literal is true if and only if two views are equal."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import FAILED, count_bits, extract_word, intersect_word, mark_entailed
from ..engine.layout import Layout
from ..presolve.bitsets import WORD_BITS, to_signed_word
from ..presolve.views import AffineView, Literal

LITERAL_WORD, LITERAL_MASK, SHIFT, LEFT, LEFT_WORDS, RIGHT, RIGHT_WORDS = range(7)  # the arguments


class ReifiedEqual(NamedTuple):
    literal: Literal
    left: AffineView
    right: AffineView

    @property
    def scope(self) -> Sequence[int]:
        return sorted({self.literal.variable, self.left.variable, self.right.variable})

    def post_propagators(self, layout: Layout) -> None:
        literal, left, right = self
        shift = (
            layout.domains[left.variable][0] + left.offset - layout.domains[right.variable][0] - right.offset
        )
        arguments = layout.ensure_bitset(literal.variable), to_signed_word(literal.true_mask), shift
        has_distinct_variables = len(self.scope) == 3
        slot = layout.add_propagator(
            propagate_reified_equal,
            [
                *arguments,
                *layout.ensure_bitset_span(left.variable),
                *layout.ensure_bitset_span(right.variable),
            ],
            self.scope,
            on_change=[left.variable, right.variable],
            is_idempotent=has_distinct_variables,
            is_exact=has_distinct_variables,
        )
        for outcome in (literal, ~literal):
            layout.watch_literal(outcome).counters += slot, 0


@CompiledFunction
def propagate_reified_equal(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    literal_word = constants[offset + LITERAL_WORD]
    mask = constants[offset + LITERAL_MASK]
    shift = constants[offset + SHIFT]
    left, left_words = constants[offset + LEFT], constants[offset + LEFT_WORDS]
    right, right_words = constants[offset + RIGHT], constants[offset + RIGHT_WORDS]
    common = 0
    for word in range(left_words):
        common |= state[left + word] & extract_word(state, right, right_words, word * WORD_BITS + shift)
    is_left_fixed = count_bits(state, left, left_words) == 1
    is_right_fixed = count_bits(state, right, right_words) == 1
    if not common or (is_left_fixed and is_right_fixed):
        mark_entailed(constants, offset, state)
        return 5 if intersect_word(state, workspace, literal_word, mask if common else ~mask) else FAILED
    is_true, is_false = not state[literal_word] & ~mask, not state[literal_word] & mask
    inversion_mask = -1 if is_false else 0
    if is_true or (is_false and is_right_fixed):
        for word in range(left_words):
            intersect_word(
                state,
                workspace,
                left + word,
                extract_word(state, right, right_words, word * WORD_BITS + shift) ^ inversion_mask,
            )
    if is_true or (is_false and is_left_fixed):
        for word in range(right_words):
            intersect_word(
                state,
                workspace,
                right + word,
                extract_word(state, left, left_words, word * WORD_BITS - shift) ^ inversion_mask,
            )
    if is_false and (is_left_fixed or is_right_fixed):
        mark_entailed(constants, offset, state)
    return 5 * left_words
