"""One list is lexicographically less than another of the same length."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ...jit.decorators import inline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import (
    FAILED,
    STATE_OFFSET,
    VIEW_SIZE,
    get_max,
    get_min,
    mark_entailed,
    set_max,
    set_min,
)
from ..engine.layout import Layout
from ..presolve.views import AffineView

PAIR_COUNT, OR_EQUAL, FIRST_PAIR = range(3)  # the arguments
PAIR_SIZE = 2 * VIEW_SIZE
EQUAL_PREFIX_LENGTH = 1  # in the state, after the wake counter


class LexLessConstraint(NamedTuple):
    left: Sequence[AffineView]
    right: Sequence[AffineView]
    or_equal: bool

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in (*self.left, *self.right)})

    def post_propagators(self, layout: Layout) -> None:
        # Drop identical pairs, whose equality would be detected only once they are fixed.
        pairs = [pair for pair in zip(self.left, self.right, strict=True) if pair[0] != pair[1]]
        arguments = len(pairs), self.or_equal, *layout.encode_views(chain.from_iterable(pairs))
        layout.add_propagator(
            propagate_lex_less, arguments, self.scope, on_change=self.scope, initial_state=[0]
        )


@CompiledFunction
def propagate_lex_less(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    """Order the first pair that may differ, strictly if the remaining pairs cannot be in order."""
    state_offset, first = constants[offset + STATE_OFFSET], offset + FIRST_PAIR
    pair = first + PAIR_SIZE * state[state_offset + EQUAL_PREFIX_LENGTH]
    end = first + PAIR_SIZE * constants[offset + PAIR_COUNT]
    while pair < end and _is_fixed_and_equal(constants, state, pair, pair + VIEW_SIZE):
        pair += PAIR_SIZE
        state[state_offset + EQUAL_PREFIX_LENGTH] += 1
    if pair == end:
        return 5 if constants[offset + OR_EQUAL] else FAILED
    if get_max(constants, state, pair) < get_min(constants, state, pair + VIEW_SIZE):
        mark_entailed(constants, offset, state)
        return 5
    next_pair = pair + PAIR_SIZE
    while next_pair < end and get_min(constants, state, next_pair) == get_max(
        constants, state, next_pair + VIEW_SIZE
    ):
        next_pair += PAIR_SIZE
    is_strict = (
        get_min(constants, state, next_pair) > get_max(constants, state, next_pair + VIEW_SIZE)
        if next_pair < end
        else constants[offset + OR_EQUAL] == 0
    )
    if not set_max(
        constants, state, workspace, pair, get_max(constants, state, pair + VIEW_SIZE) - is_strict
    ):
        return FAILED
    if not set_min(
        constants, state, workspace, pair + VIEW_SIZE, get_min(constants, state, pair) + is_strict
    ):
        return FAILED
    return 10 + next_pair - pair


@inline_kernel
def _is_fixed_and_equal(constants: Pointer, state: Pointer, left: int, right: int) -> bool:
    return get_min(constants, state, left) == get_max(constants, state, right) and get_max(
        constants, state, left
    ) == get_min(constants, state, right)
