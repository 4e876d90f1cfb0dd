"""The kernel memory layout, and the domain operations of propagators. `layout.py` builds three integer arrays:

- `constants` is read-only. It holds the arguments of each propagator, and the watch lists.
- `state` holds all backtrackable data, and is copied at each decision. Each *slot* is a word of a domain's bitset, a
  bound, a propagator's wake counter, or other state of a propagator.
- `workspace` belongs to one search. It holds the pending domain changes and the propagation queue.

A variable has a bitset, bounds or both. Its bounds are two slots: the minimum, then the negated maximum. Both only
increase, and `slot ^ 1` bounds the negated variable. Bitset and bounds agree whenever a propagator starts.

A `view` parameter is the offset in `constants` of an encoded affine view.
"""

from ...jit.decorators import inline_kernel
from ...jit.function_pointers import Pointer, clear_lowest_bit, shift_double_word_right
from ...jit.simd import find_highest_bit, find_lowest_bit, popcount
from ..presolve.bitsets import WORD_BITS, WORD_SHIFT

FAILED = -1
INFINITY = 1 << 62
ENTAILED = INFINITY  # a wake counter that never becomes negative

# The header of the workspace.
(
    COST,
    RECORDS,
    FIRST_CHANGED,
    LAST_CHANGED,
    QUEUE,
    QUEUE_MASK,
    QUEUE_HEAD,
    QUEUE_TAIL,
    LAST_WAKE_COUNTER,
    CHANGE_COUNT,
) = range(10)
# A circular buffer of the most recently changed variables. CHANGE_COUNT is the number ever written.
RECENT_VARIABLES, RECENT_LENGTH = 10, 16
DELTAS = RECENT_VARIABLES + RECENT_LENGTH  # by slot: the removed bits, or the increase of the bound

# The header of a propagator, relative to its arguments. STATE_OFFSET gives the slot of its wake counter.
ENTRY_ADDRESS, COUNTER_RESET, STATE_OFFSET = -3, -2, -1

# A variable's record. It has no VALUES if its universe is an interval.
FIRST_WORD, WORD_COUNT, BOUNDS, BASE, VALUES, RANGE_SIZE, RECORD_SIZE = range(7)
FIRST_RECORD = 1  # offset 0 means no watch list
NO_BOUNDS = -1

# An encoded view: a slot, a constant to add, and whether the slot is a single-word bitset instead of a bound.
VIEW_SLOT, VIEW_CONSTANT, VIEW_IS_BITSET, VIEW_SIZE = range(4)


@inline_kernel
def record_change(workspace: Pointer, slot: int, delta: int) -> None:
    pending, top = workspace[DELTAS + slot], workspace[LAST_CHANGED]
    workspace[DELTAS + slot] = pending + delta
    workspace[top + 1] = slot
    workspace[LAST_CHANGED] = top + (pending == 0)


@inline_kernel
def intersect_word(state: Pointer, workspace: Pointer, word: int, mask: int) -> bool:
    """Intersect `state[word]` with `mask`, and return whether any bit remains.

    A propagator may ignore the result: the engine detects an empty domain before the next propagator runs.
    """
    bits = state[word]
    if bits & ~mask:
        state[word] = bits & mask
        record_change(workspace, word, bits & ~mask)
    return bits & mask != 0


@inline_kernel
def raise_bound(state: Pointer, workspace: Pointer, slot: int, value: int) -> bool:
    """Raise `state[slot]` to `value`. Return False if it would cross the opposite bound; the caller must then fail."""
    if value > state[slot]:
        if value + state[slot ^ 1] > 0:
            return False
        record_change(workspace, slot, value - state[slot])
        state[slot] = value
    return True


@inline_kernel
def mark_entailed(constants: Pointer, offset: int, state: Pointer) -> None:
    """Stop scheduling the propagator at `offset` in the current subtree."""
    state[constants[offset + STATE_OFFSET]] = ENTAILED


@inline_kernel
def has_at_most_one_bit(bits: int) -> bool:
    return clear_lowest_bit(bits) == 0


@inline_kernel
def build_mask_from(first: int) -> int:
    """Return the mask of bit `first` and all higher bits. `first` may be outside the word."""
    return -1 << max(first, 0) if first < WORD_BITS else 0


@inline_kernel
def extract_word(state: Pointer, first: int, word_count: int, start: int) -> int:
    """Return 64 bits of the bitset at `first`, from bit `start`, which may be outside the bitset."""
    word_index = start >> WORD_SHIFT
    lower = state[first + word_index] if 0 <= word_index < word_count else 0
    upper = state[first + word_index + 1] if 0 <= word_index + 1 < word_count else 0
    return shift_double_word_right(upper, lower, start & WORD_BITS - 1)


@inline_kernel
def count_bits(state: Pointer, first: int, word_count: int) -> int:
    bit_count = popcount(state[first])
    while word_count > 1:
        word_count -= 1
        bit_count += popcount(state[first + word_count])
    return bit_count


@inline_kernel
def get_min(constants: Pointer, state: Pointer, view: int) -> int:
    slot_value = state[constants[view + VIEW_SLOT]]
    return constants[view + VIEW_CONSTANT] + (
        find_lowest_bit(slot_value) if constants[view + VIEW_IS_BITSET] else slot_value
    )


@inline_kernel
def get_max(constants: Pointer, state: Pointer, view: int) -> int:
    slot = constants[view + VIEW_SLOT]
    return constants[view + VIEW_CONSTANT] + (
        find_highest_bit(state[slot]) if constants[view + VIEW_IS_BITSET] else -state[slot ^ 1]
    )


@inline_kernel
def set_min(constants: Pointer, state: Pointer, workspace: Pointer, view: int, value: int) -> bool:
    if constants[view + VIEW_IS_BITSET]:
        return intersect_word(
            state,
            workspace,
            constants[view + VIEW_SLOT],
            build_mask_from(value - constants[view + VIEW_CONSTANT]),
        )
    return raise_bound(state, workspace, constants[view + VIEW_SLOT], value - constants[view + VIEW_CONSTANT])


@inline_kernel
def set_max(constants: Pointer, state: Pointer, workspace: Pointer, view: int, value: int) -> bool:
    if constants[view + VIEW_IS_BITSET]:
        return intersect_word(
            state,
            workspace,
            constants[view + VIEW_SLOT],
            ~build_mask_from(value - constants[view + VIEW_CONSTANT] + 1),
        )
    return raise_bound(
        state, workspace, constants[view + VIEW_SLOT] ^ 1, constants[view + VIEW_CONSTANT] - value
    )


@inline_kernel
def decode_value(constants: Pointer, record: int, bit: int) -> int:
    return (
        constants[constants[record + VALUES] + bit]
        if constants[record + VALUES]
        else constants[record + BASE] + bit
    )


@inline_kernel
def count_lower_values(constants: Pointer, first: int, stride: int, count: int, value: int) -> int:
    """Return how many of `count` sorted constants, `stride` apart from `first`, are lower than `value`."""
    start = 0
    while start < count:
        middle = (start + count) >> 1
        start, count = (middle + 1, count) if constants[first + stride * middle] < value else (start, middle)
    return start


@inline_kernel
def find_lower_bound_bit(constants: Pointer, record: int, value: int) -> int:
    """Return the index in the value range of the first value >= `value`. The index may be out of range."""
    if constants[record + VALUES]:
        return count_lower_values(
            constants, constants[record + VALUES], 1, constants[record + RANGE_SIZE], value
        )
    return value - constants[record + BASE]


@inline_kernel
def remove_value(constants: Pointer, state: Pointer, workspace: Pointer, record: int, value: int) -> bool:
    """Remove `value`, which may be any integer. Without a bitset, only a bound is removed. Return False on failure."""
    if constants[record + WORD_COUNT]:
        bit = find_lower_bound_bit(constants, record, value)
        if 0 <= bit < constants[record + RANGE_SIZE] and decode_value(constants, record, bit) == value:
            intersect_word(
                state,
                workspace,
                constants[record + FIRST_WORD] + (bit >> WORD_SHIFT),
                ~(1 << (bit & WORD_BITS - 1)),
            )
        return True
    slot = constants[record + BOUNDS]
    if state[slot] == value:
        return raise_bound(state, workspace, slot, value + 1)
    return state[slot + 1] != -value or raise_bound(state, workspace, slot + 1, 1 - value)


@inline_kernel
def set_bounds(
    constants: Pointer, state: Pointer, workspace: Pointer, view: int, new_min: int, new_max: int
) -> bool:
    return set_min(constants, state, workspace, view, new_min) and set_max(
        constants, state, workspace, view, new_max
    )
