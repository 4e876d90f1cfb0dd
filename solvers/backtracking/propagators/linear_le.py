"""A weighted sum of literals and variables is at most a bound.

The *slack* is the bound minus the sum's minimum. No addend's range may exceed it. Watch lists maintain the slack
incrementally, as the wake counter plus the largest range at the last run. The propagator therefore runs only when it
might prune.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ...jit.decorators import inline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import (
    FAILED,
    FIRST_CHANGED,
    LAST_CHANGED,
    LAST_WAKE_COUNTER,
    STATE_OFFSET,
    intersect_word,
    mark_entailed,
    raise_bound,
)
from ..engine.layout import Layout
from ..presolve.bitsets import to_signed_word
from ..presolve.views import Literal

MAX_RANGE = 1  # in the state, after the wake counter
LITERALS_SIZE, TERMS_SIZE, FIRST_ENTRY = range(3)  # the arguments: the literals' entries, then the terms'
LITERAL_WORD, LITERAL_MASK, LITERAL_WEIGHT, ENTRY_SIZE = range(4)
TERM_SLOT, TERM_WEIGHT, TERM_INITIAL_RANGE = range(3)  # a term's entry has the same size


class LinearLessEqual(NamedTuple):
    literals: Sequence[tuple[Literal, int]]
    """The weights are positive."""
    terms: Sequence[tuple[int, int]]
    slack: int
    """The slack with the initial domains."""

    @property
    def scope(self) -> Sequence[int]:
        return sorted(
            {literal.variable for literal, _ in self.literals} | {variable for variable, _ in self.terms}
        )

    def post_propagators(self, layout: Layout) -> None:
        domains, scope = layout.domains, self.scope
        literals = sorted(self.literals, key=lambda weighted_literal: -weighted_literal[1])
        terms = [
            (
                layout.ensure_bounds(variable) + (coefficient < 0),
                abs(coefficient),
                abs(coefficient) * (domains[variable][-1] - domains[variable][0]),
            )
            for variable, coefficient in self.terms
        ]
        terms.sort(key=lambda term_entry: -term_entry[TERM_INITIAL_RANGE])
        fields = [
            entry
            for literal, weight in literals
            for entry in (layout.ensure_bitset(literal.variable), to_signed_word(literal.true_mask), weight)
        ]
        arguments = [len(fields), ENTRY_SIZE * len(terms), *fields, *chain.from_iterable(terms)]
        is_exact = len(scope) == len(literals) + len(terms)
        slot = layout.add_propagator(
            propagate_linear_le, arguments, scope, initial_state=[self.slack + 1], is_exact=is_exact
        )
        for literal, weight in literals:
            layout.watch_literal(literal).counters += slot, weight
        for bound, weight, _ in terms:
            layout.watch_bound(bound).counters += slot, weight


@CompiledFunction
def propagate_linear_le(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    state_offset, entry = constants[offset + STATE_OFFSET], offset + FIRST_ENTRY
    slack = workspace[LAST_WAKE_COUNTER] + state[state_offset + MAX_RANGE]
    first_term = entry + constants[offset + LITERALS_SIZE]
    if slack < 0:
        return FAILED
    max_range, has_visited_all = 0, True
    while entry < first_term:
        word, mask = constants[entry + LITERAL_WORD], constants[entry + LITERAL_MASK]
        if (state[word] & mask != 0) & (state[word] & ~mask != 0):
            if constants[entry + LITERAL_WEIGHT] <= slack:
                max_range = constants[entry + LITERAL_WEIGHT]
                has_visited_all = entry + ENTRY_SIZE == first_term
                break
            intersect_word(state, workspace, word, ~mask)
        entry += ENTRY_SIZE
    total_range, end = max_range, first_term + constants[offset + TERMS_SIZE]
    cost, entry = entry - offset, first_term
    while entry < end:
        if constants[entry + TERM_INITIAL_RANGE] <= max_range and end - entry > 2 * ENTRY_SIZE:
            has_visited_all = False
            break
        bound, weight = constants[entry + TERM_SLOT], constants[entry + TERM_WEIGHT]
        term_range = -weight * (state[bound] + state[bound ^ 1])
        if term_range > slack:
            steps = slack if weight == 1 else slack // weight
            raise_bound(state, workspace, bound ^ 1, -state[bound] - steps)
            term_range = weight * steps
        max_range, total_range = max(max_range, term_range), total_range + term_range
        entry += ENTRY_SIZE
    state[state_offset], state[state_offset + MAX_RANGE] = slack - max_range, max_range
    # With pending changes, a variable that occurs twice may still raise the sum.
    if has_visited_all and total_range <= slack and workspace[LAST_CHANGED] < workspace[FIRST_CHANGED]:
        mark_entailed(constants, offset, state)
    return cost + entry - first_term


@inline_kernel
def get_slack(constants: Pointer, offset: int, state: Pointer) -> int:
    return state[constants[offset + STATE_OFFSET]] + state[constants[offset + STATE_OFFSET] + MAX_RANGE]


@inline_kernel
def can_fail(constants: Pointer, offset: int, state: Pointer) -> bool:
    first_term, total_range = offset + FIRST_ENTRY + constants[offset + LITERALS_SIZE], 0
    for entry in range(offset + FIRST_ENTRY, first_term, ENTRY_SIZE):
        bits = state[constants[entry + LITERAL_WORD]]
        total_range += constants[entry + LITERAL_WEIGHT] * (
            (bits & constants[entry + LITERAL_MASK] != 0) & (bits & ~constants[entry + LITERAL_MASK] != 0)
        )
    for entry in range(first_term, first_term + constants[offset + TERMS_SIZE], ENTRY_SIZE):
        total_range -= constants[entry + TERM_WEIGHT] * (
            state[constants[entry + TERM_SLOT]] + state[constants[entry + TERM_SLOT] ^ 1]
        )
    return total_range > get_slack(constants, offset, state)
