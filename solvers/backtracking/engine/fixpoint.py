"""Propagate the pending domain changes of a state to a fixpoint.

A change notifies *watch lists*, whose four sections `WatchList` in `layout.py` describes. Most constraints need
nothing else. The others have a propagator, with a *wake counter* in the state that watch lists decrement. When it
becomes negative, the propagator joins the propagation queue. All changes are processed before the next propagator
runs.
"""

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer, call_function, clear_lowest_bit
from ...jit.simd import find_highest_bit, find_lowest_bit
from ..presolve.bitsets import WORD_BITS, WORD_SHIFT
from .domains import (
    BOUNDS,
    CHANGE_COUNT,
    COST,
    COUNTER_RESET,
    DELTAS,
    ENTRY_ADDRESS,
    FAILED,
    FIRST_CHANGED,
    FIRST_WORD,
    LAST_CHANGED,
    LAST_WAKE_COUNTER,
    NO_BOUNDS,
    QUEUE,
    QUEUE_HEAD,
    QUEUE_MASK,
    QUEUE_TAIL,
    RECENT_LENGTH,
    RECENT_VARIABLES,
    RECORDS,
    WORD_COUNT,
    build_mask_from,
    decode_value,
    find_lower_bound_bit,
    has_at_most_one_bit,
    intersect_word,
    raise_bound,
)

FIXPOINT, INTERRUPTED = range(2)

# The record of a domain slot. Each ON_ field is the offset of a watch list, or 0.
KIND, VARIABLE, RECORD, ON_CHANGE, ON_FIX, WATCHED_REMOVALS, WATCHED_FIXES, BY_BIT, MASK_COUNT, FIRST_MASK = (
    range(10)
)
# The kinds. For TWO_VALUES, ON_CHANGE watches the removal of the lower value, and ON_FIX that of the higher.
TWO_VALUES, BITSET, BOUND = range(3)
# An entry of the BY_BIT table, and an entry of the list that starts at FIRST_MASK.
BIT_ON_REMOVAL, BIT_ON_FIX, BIT_ENTRY_SIZE = range(3)
WATCHED_MASK, MASK_WATCH_LIST, MASK_ENTRY_SIZE = range(3)

# A watch list: the end offsets of its four sections, then their entries.
REMOVALS_END, CLAUSES_END, GUARDS_END, COUNTERS_END, WATCH_HEADER_SIZE = range(5)
WATCH_WORD, WATCH_MASK, REMOVAL_SIZE = range(3)  # a clause is two such pairs
CLAUSE_SIZE = 2 * REMOVAL_SIZE
GUARD_SLOT, GUARD_SIZE = 2, 3  # after WATCH_WORD and WATCH_MASK
COUNTER_SLOT, COUNTER_WEIGHT, COUNTER_SIZE = range(3)

COST_PER_CHANGE, COST_PER_PROPAGATOR = 10, 10


@CompiledFunction
def propagate_to_fixpoint(constants: Pointer, cost_limit: int, state: Pointer, workspace: Pointer) -> int:
    """Return FIXPOINT, FAILED, or INTERRUPTED if the cost exceeds `cost_limit`. An interrupted call can be resumed."""
    records, queue, queue_mask = workspace[RECORDS], workspace[QUEUE], workspace[QUEUE_MASK]
    idempotent_slot = -1  # the last propagator, if its own changes need not reschedule it
    while True:
        outcome = 0
        while workspace[LAST_CHANGED] >= workspace[FIRST_CHANGED]:
            slot = workspace[workspace[LAST_CHANGED]]
            workspace[LAST_CHANGED] -= 1
            outcome |= _process_change(constants, constants[records + slot], state, workspace, slot)
            if outcome == FAILED:
                return _abort_propagation(workspace)
        if idempotent_slot >= 0 and state[idempotent_slot] < 0:
            should_schedule = outcome != 0 and state[idempotent_slot] < -1
            state[idempotent_slot] = 0
            _schedule_propagator(should_schedule, state, workspace, idempotent_slot)
        if workspace[QUEUE_HEAD] == workspace[QUEUE_TAIL]:
            return FIXPOINT
        if workspace[COST] > cost_limit:
            return INTERRUPTED
        slot = workspace[queue + (workspace[QUEUE_HEAD] & queue_mask)]
        workspace[QUEUE_HEAD] += 1
        offset = constants[records + slot]
        workspace[LAST_WAKE_COUNTER], state[slot] = state[slot], constants[offset + COUNTER_RESET]
        idempotent_slot = slot if constants[offset + COUNTER_RESET] else -1
        cost = call_function(constants[offset + ENTRY_ADDRESS], constants, offset, state, workspace)
        workspace[COST] += COST_PER_PROPAGATOR + cost
        if cost == FAILED:
            return _abort_propagation(workspace)


@noinline_kernel
def _abort_propagation(workspace: Pointer) -> int:
    """Clear the pending changes and the propagation queue, and return FAILED."""
    for offset in range(workspace[FIRST_CHANGED], workspace[LAST_CHANGED] + 1):
        workspace[DELTAS + workspace[offset]] = 0
    workspace[LAST_CHANGED], workspace[QUEUE_HEAD] = workspace[FIRST_CHANGED] - 1, workspace[QUEUE_TAIL]
    workspace[COST] += 2 * COST_PER_PROPAGATOR
    return FAILED


@inline_kernel
def _process_change(constants: Pointer, offset: int, state: Pointer, workspace: Pointer, slot: int) -> int:
    """Notify the watch lists of `slot`. Return FAILED, 1 if they changed a domain, or else 0."""
    delta, workspace[DELTAS + slot] = workspace[DELTAS + slot], 0
    workspace[RECENT_VARIABLES + (workspace[CHANGE_COUNT] & RECENT_LENGTH - 1)] = constants[offset + VARIABLE]
    workspace[CHANGE_COUNT] += 1
    workspace[COST] += COST_PER_CHANGE
    if constants[offset + KIND] == TWO_VALUES:
        if not state[slot]:
            return FAILED
        watch_list = constants[offset + ON_CHANGE + (state[slot] & 1)]
        return _notify_if_watched(constants, watch_list, state, workspace, 1)
    if constants[offset + KIND] == BITSET:
        return _process_removal(constants, offset, state, workspace, slot, delta)
    _apply_bound_to_bitset(constants, constants[offset + RECORD], state, workspace, slot)
    return _notify_if_watched(constants, constants[offset + ON_CHANGE], state, workspace, delta)


@inline_kernel
def _process_removal(
    constants: Pointer, offset: int, state: Pointer, workspace: Pointer, word: int, removed: int
) -> int:
    record, bits = constants[offset + RECORD], state[word]
    start = constants[record + FIRST_WORD]
    first, last = _find_nonzero_words(state, start, start + constants[record + WORD_COUNT] - 1)
    if not state[first]:
        return FAILED
    is_fixed, bit = (first == last) & has_at_most_one_bit(state[first]), find_lowest_bit(state[first])
    bounds = constants[record + BOUNDS]
    if bounds != NO_BOUNDS:
        lower = decode_value(constants, record, (first - start) * WORD_BITS + bit)
        upper = decode_value(constants, record, (last - start) * WORD_BITS + find_highest_bit(state[last]))
        if not (
            raise_bound(state, workspace, bounds, lower) and raise_bound(state, workspace, bounds + 1, -upper)
        ):
            return FAILED
    outcome = _notify_if_watched(constants, constants[offset + ON_CHANGE], state, workspace, 1)
    watched = removed & constants[offset + WATCHED_REMOVALS]
    while watched:
        bit_entry = constants[offset + BY_BIT] + BIT_ENTRY_SIZE * find_lowest_bit(watched)
        outcome |= _notify_watch_list(constants, constants[bit_entry + BIT_ON_REMOVAL], state, workspace, 1)
        watched = clear_lowest_bit(watched)
    for entry in range(
        offset + FIRST_MASK,
        offset + FIRST_MASK + MASK_ENTRY_SIZE * constants[offset + MASK_COUNT],
        MASK_ENTRY_SIZE,
    ):
        if (removed & constants[entry + WATCHED_MASK] != 0) & (bits & constants[entry + WATCHED_MASK] == 0):
            outcome |= _notify_watch_list(constants, constants[entry + MASK_WATCH_LIST], state, workspace, 1)
    if is_fixed:
        fixed_word_record = constants[workspace[RECORDS] + first]
        outcome |= _notify_if_watched(constants, constants[fixed_word_record + ON_FIX], state, workspace, 1)
        if constants[fixed_word_record + WATCHED_FIXES] >> bit & 1:
            bit_entry = constants[fixed_word_record + BY_BIT] + BIT_ENTRY_SIZE * bit
            outcome |= _notify_watch_list(constants, constants[bit_entry + BIT_ON_FIX], state, workspace, 1)
    return outcome


@inline_kernel
def _find_nonzero_words(state: Pointer, first: int, last: int) -> tuple[int, int]:
    """Return the first and the last nonzero word in `first`..`last`."""
    while first < last and not state[first]:
        first += 1
    while first < last and not state[last]:
        last -= 1
    return first, last


@inline_kernel
def _apply_bound_to_bitset(
    constants: Pointer, record: int, state: Pointer, workspace: Pointer, slot: int
) -> None:
    first, word_count = constants[record + FIRST_WORD], constants[record + WORD_COUNT]
    is_upper_bound = slot & 1
    if word_count:
        bound_bit = find_lower_bound_bit(
            constants, record, 1 - state[slot] if is_upper_bound else state[slot]
        )
        for word in range(
            bound_bit >> WORD_SHIFT if is_upper_bound else 0,
            word_count if is_upper_bound else min((bound_bit >> WORD_SHIFT) + 1, word_count),
        ):
            intersect_word(
                state,
                workspace,
                first + word,
                build_mask_from(bound_bit - word * WORD_BITS) ^ -is_upper_bound,
            )


@inline_kernel
def _notify_if_watched(
    constants: Pointer, watch_list: int, state: Pointer, workspace: Pointer, step_count: int
) -> int:
    return _notify_watch_list(constants, watch_list, state, workspace, step_count) if watch_list else 0


@noinline_kernel
def _notify_watch_list(
    constants: Pointer, watch_list: int, state: Pointer, workspace: Pointer, step_count: int
) -> int:
    """Apply `watch_list` for a bound change of `step_count`. Return 1 if it changed a domain, or else 0."""
    offset, changed, top = watch_list + WATCH_HEADER_SIZE, 0, workspace[LAST_CHANGED]
    removals_end, clauses_end = constants[watch_list + REMOVALS_END], constants[watch_list + CLAUSES_END]
    guards_end, counters_end = constants[watch_list + GUARDS_END], constants[watch_list + COUNTERS_END]
    while offset < removals_end:  # branchless, since removals are unpredictable
        word = constants[offset + WATCH_WORD]
        removed, pending = state[word] & constants[offset + WATCH_MASK], workspace[DELTAS + word]
        state[word] ^= removed
        workspace[DELTAS + word], workspace[top + 1] = pending | removed, word
        top += (pending == 0) & (removed != 0)
        changed |= removed
        offset += REMOVAL_SIZE
    workspace[LAST_CHANGED] = top
    while offset < clauses_end:
        is_first_possible = state[constants[offset + WATCH_WORD]] & constants[offset + WATCH_MASK] != 0
        is_second_possible = (
            state[constants[offset + REMOVAL_SIZE + WATCH_WORD]]
            & constants[offset + REMOVAL_SIZE + WATCH_MASK]
            != 0
        )
        if not (is_first_possible & is_second_possible):
            unit_literal = offset + REMOVAL_SIZE * (not is_first_possible)
            changed |= state[constants[unit_literal + WATCH_WORD]] & ~constants[unit_literal + WATCH_MASK]
            intersect_word(
                state, workspace, constants[unit_literal + WATCH_WORD], constants[unit_literal + WATCH_MASK]
            )
        offset += CLAUSE_SIZE
    while offset < guards_end:
        _schedule_propagator(
            state[constants[offset + WATCH_WORD]] & constants[offset + WATCH_MASK] != 0,
            state,
            workspace,
            constants[offset + GUARD_SLOT],
        )
        offset += GUARD_SIZE
    queue, queue_mask, tail = workspace[QUEUE], workspace[QUEUE_MASK], workspace[QUEUE_TAIL]
    while offset < counters_end:
        slot = constants[offset + COUNTER_SLOT]
        decrement = max(constants[offset + COUNTER_WEIGHT] * step_count, 1)
        counter = state[slot]
        state[slot], workspace[queue + (tail & queue_mask)] = counter - decrement, slot
        tail += (counter >= 0) & (counter < decrement)
        offset += COUNTER_SIZE
    workspace[QUEUE_TAIL] = tail
    workspace[COST] += 4 + offset - watch_list
    return 1 if changed else 0


@inline_kernel
def _schedule_propagator(is_triggered: bool, state: Pointer, workspace: Pointer, slot: int) -> None:
    workspace[workspace[QUEUE] + (workspace[QUEUE_TAIL] & workspace[QUEUE_MASK])] = slot
    workspace[QUEUE_TAIL] += is_triggered & (state[slot] == 0)
    state[slot] -= is_triggered
