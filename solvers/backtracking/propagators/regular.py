"""The items form a word that a small automaton accepts.

A set of automaton states is one machine word. Transitions that add the same amount to a state's index form one
*move*: a mask and a rotation. A forward pass finds the reachable states, and a backward pass those that can reach
acceptance.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ....problems import nodes
from ....problems.domains import Domain
from ...jit.function_pointers import CompiledFunction, Pointer, shift_double_word_right
from ..engine.domains import FAILED, intersect_word
from ..engine.layout import Layout
from ..presolve.bitsets import WORD_BITS, to_signed_word
from ..presolve.views import AffineView

MAX_MOVES = 24  # with more, one table for each item is faster
WORK_BUFFER, LENGTH, START, ACCEPTING, MOVE_COUNT, FIRST_MOVE = range(6)
VALUES, SOURCES, ROTATION, MOVE_SIZE = range(4)
ITEM_WORD, ITEM_SHIFT, ITEM_SIZE = range(3)


class RegularConstraint(NamedTuple):
    items: Sequence[AffineView]
    automaton: nodes.Regular

    @staticmethod
    def supports_automaton(automaton: nodes.Regular, domains: Sequence[Domain]) -> bool:
        bounds = [bound for item in automaton.items for bound in item.compute_bounds(domains)]
        state_indices, moves = _group_transitions(automaton.transitions, automaton.start)
        return (
            max(bounds) - min(bounds) < WORD_BITS
            and len(state_indices) <= WORD_BITS
            and len(moves) <= MAX_MOVES
        )

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in self.items})

    def post_propagators(self, layout: Layout) -> None:
        state_indices, moves = _group_transitions(self.automaton.transitions, self.automaton.start)
        minima = [layout.domains[variable][0] + offset for variable, offset, _ in self.items]
        base, scope = min(minima), self.scope
        accepting = sum(
            1 << index for state, index in state_indices.items() if state in self.automaton.accepting
        )
        fields = [len(minima), 1 << state_indices[self.automaton.start], accepting, len(moves)]
        for (sources, rotation), values in moves.items():
            fields += (
                sum(1 << value - base for value in values if 0 <= value - base < WORD_BITS),
                sources,
                rotation,
            )
        for item, minimum in zip(self.items, minima, strict=True):
            fields += layout.ensure_bitset(item.variable), minimum - base
        has_distinct_variables = len(scope) == len(minima)
        layout.add_propagator(
            propagate_regular,
            map(to_signed_word, fields),
            scope,
            on_change=scope,
            work_buffer=[0] * len(minima),
            is_idempotent=has_distinct_variables,
            is_exact=has_distinct_variables,
        )


@lru_cache(maxsize=16)
def _group_transitions(
    transitions: Sequence[tuple[int, int, int]], start: int
) -> tuple[dict[int, int], dict[tuple[int, int], list[int]]]:
    """Return the index of each state, and the values of each move, by (source mask, rotation)."""
    states = sorted({start, *(state for arc in transitions for state in arc[::2])})
    state_indices = {state: index for index, state in enumerate(states)}
    sources = defaultdict[tuple[int, int], int](int)
    for source, value, target in transitions:
        sources[value, (state_indices[source] - state_indices[target]) % WORD_BITS] |= (
            1 << state_indices[source]
        )
    moves = defaultdict(list)
    for (value, rotation), mask in sources.items():
        moves[mask, rotation].append(value)
    return state_indices, moves


@CompiledFunction
def propagate_regular(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    reached, length, first = constants[offset + WORK_BUFFER], constants[offset + LENGTH], offset + FIRST_MOVE
    items, states = first + MOVE_SIZE * constants[offset + MOVE_COUNT], constants[offset + START]
    for index in range(length):
        values = (
            state[constants[items + ITEM_SIZE * index + ITEM_WORD]]
            << constants[items + ITEM_SIZE * index + ITEM_SHIFT]
        )
        previous_states = states
        workspace[reached + index], states = previous_states, 0
        for move in range(first, items, MOVE_SIZE):
            sources = previous_states & constants[move + SOURCES] & -(values & constants[move + VALUES] != 0)
            states |= shift_double_word_right(sources, sources, constants[move + ROTATION])
    states &= constants[offset + ACCEPTING]
    if not states:
        return FAILED
    for index in range(length - 1, -1, -1):
        item = items + ITEM_SIZE * index
        word, shift, next_states = constants[item + ITEM_WORD], constants[item + ITEM_SHIFT], states
        values = state[word] << shift
        previous_states = workspace[reached + index]
        supported_values = 0
        states = 0
        for move in range(first, items, MOVE_SIZE):
            sources = (
                shift_double_word_right(next_states, next_states, -constants[move + ROTATION] & WORD_BITS - 1)
                & constants[move + SOURCES]
                & previous_states
            )
            move_values = values & constants[move + VALUES]
            supported_values |= move_values & -(sources != 0)
            states |= sources & -(move_values != 0)
        intersect_word(state, workspace, word, shift_double_word_right(0, supported_values, shift))
    return length * (4 + items - first)
