"""All-different."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer, clear_lowest_bit, shift_double_word_right
from ...jit.simd import find_lowest_bit, popcount
from ..engine.domains import (
    FAILED,
    STATE_OFFSET,
    VIEW_SIZE,
    get_max,
    get_min,
    has_at_most_one_bit,
    intersect_word,
    mark_entailed,
    remove_value,
)
from ..engine.layout import Layout, get_record_offset
from ..presolve.bitsets import MAX_BITSET_VALUES, WORD_BITS, get_domain_mask, get_value_range, to_signed_word
from ..presolve.views import AffineView, LinearSum

MAX_SURPLUS_VALUES = 2  # with more, counting the remaining values seldom prunes
# In the state, after the wake counter: the mask of the unfixed members, and that of the fixed members' values.
UNFIXED_MEMBERS, USED_VALUES = 1, 2
# The arguments of propagate_single_word_all_different, for each member.
MEMBER_WORD, MEMBER_SHIFT, WORD_MEMBER_SIZE = range(3)
# The arguments of propagate_fixed_member, after the member's view. The constant members start at MEMBERS_END.
FIXED_MEMBER, FIRST_MEMBER, MEMBERS_END, CONSTANT_COUNT = range(VIEW_SIZE, VIEW_SIZE + 4)
MEMBER_RECORD, MEMBER_FACTOR, MEMBER_CONSTANT, MEMBER_SIZE = range(4)


class AllDifferentConstraint(NamedTuple):
    members: Sequence[LinearSum]
    """Sums without literals. Only forward checking supports a member with several terms."""

    @property
    def scope(self) -> Sequence[int]:
        return sorted({variable for member in self.members for variable, _ in member.terms})

    def post_propagators(self, layout: Layout) -> None:
        domains, members = layout.domains, [member for member in self.members if member.terms]
        constants = [member.constant for member in self.members if not member.terms]
        bounds = [end for member in members for end in member.compute_bounds(domains)]
        is_one_word = 0 < len(members) <= WORD_BITS and max(bounds) - min(bounds) < WORD_BITS
        if is_one_word and all(member.terms[0][1] == 1 for member in members):
            self._post_in_one_word(layout, members, constants, min(bounds))
        else:
            self._post_by_member(layout, members, constants)

    def _post_in_one_word(
        self, layout: Layout, members: list[LinearSum], constants: list[int], base: int
    ) -> None:
        fields, values = list[int](), 0
        used_values = sum(1 << value - base for value in constants if 0 <= value - base < WORD_BITS)
        for constant, ((variable, _),), _ in members:
            fields += layout.ensure_bitset(variable), layout.domains[variable][0] + constant - base
            values |= get_domain_mask(layout.domains[variable]) << fields[-1]
        scope, is_tight = self.scope, (values & ~used_values).bit_count() <= len(members) + MAX_SURPLUS_VALUES
        layout.add_propagator(
            propagate_single_word_all_different,
            fields,
            scope,
            on_change=scope if is_tight else (),
            on_fix=() if is_tight else scope,
            initial_state=[to_signed_word((1 << len(members)) - 1), to_signed_word(used_values)],
            is_idempotent=len(scope) == len(members),
        )

    def _post_by_member(self, layout: Layout, members: list[LinearSum], constants: list[int]) -> None:
        for variable in self.scope:
            if len(get_value_range(layout.domains[variable])) <= MAX_BITSET_VALUES:
                layout.ensure_bitset(variable)
        first = layout.store_constants(
            field
            for constant, ((variable, coefficient),), _ in members
            for field in (get_record_offset(variable), coefficient, constant)
        )
        end = layout.store_constants(constants)
        for offset, (_, ((variable, _),), _) in zip(range(first, end, MEMBER_SIZE), members, strict=True):
            arguments = *layout.encode_views([AffineView(variable)]), offset, first, end, len(constants)
            layout.add_propagator(propagate_fixed_member, arguments, [variable], on_fix=[variable])


@CompiledFunction
def propagate_single_word_all_different(
    constants: Pointer, offset: int, state: Pointer, workspace: Pointer
) -> int:
    """Remove fixed members' values from the others. If all values must be used, assign those with one candidate."""
    state_offset = constants[offset + STATE_OFFSET]
    members = state[state_offset + UNFIXED_MEMBERS]
    used_values = state[state_offset + USED_VALUES]
    required_values = 0
    cost = 0
    while True:
        remaining_members, seen_once, seen_twice, previous_used_values = members, 0, 0, used_values
        while remaining_members:
            member = find_lowest_bit(remaining_members)
            remaining_members, cost = clear_lowest_bit(remaining_members), cost + 3
            word = constants[offset + WORD_MEMBER_SIZE * member + MEMBER_WORD]
            shift = constants[offset + WORD_MEMBER_SIZE * member + MEMBER_SHIFT]
            values = state[word] << shift & ~used_values
            if values & required_values:
                values &= required_values
                if not has_at_most_one_bit(values):
                    return FAILED
            if not intersect_word(state, workspace, word, shift_double_word_right(0, values, shift)):
                return FAILED
            if has_at_most_one_bit(values):
                members, used_values = members ^ 1 << member, used_values | values
            else:
                seen_once, seen_twice = seen_once | values, seen_twice | seen_once & values
        required_values = 0
        if used_values == previous_used_values:
            if popcount(seen_once) < popcount(members):
                return FAILED
            required_values = seen_once & ~seen_twice if popcount(seen_once) == popcount(members) else 0
            if not required_values:
                break
    state[state_offset + UNFIXED_MEMBERS], state[state_offset + USED_VALUES] = members, used_values
    if has_at_most_one_bit(members):
        mark_entailed(constants, offset, state)
    return 5 + cost


@CompiledFunction
def propagate_fixed_member(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    """Remove the value of one member, once it is fixed, from all other members."""
    value = get_min(constants, state, offset)
    if value != get_max(constants, state, offset):
        return 0
    fixed_member = constants[offset + FIXED_MEMBER]
    first = constants[offset + FIRST_MEMBER]
    end = constants[offset + MEMBERS_END]
    value = constants[fixed_member + MEMBER_FACTOR] * value + constants[fixed_member + MEMBER_CONSTANT]
    for field in range(end, end + constants[offset + CONSTANT_COUNT]):
        if constants[field] == value:
            return FAILED
    for other_member in range(first, end, MEMBER_SIZE):
        factor = constants[other_member + MEMBER_FACTOR]
        difference = value - constants[other_member + MEMBER_CONSTANT]
        is_reachable = other_member != fixed_member and (factor == 1 or difference % factor == 0)
        if is_reachable and not remove_value(
            constants,
            state,
            workspace,
            constants[other_member + MEMBER_RECORD],
            difference if factor == 1 else difference // factor,
        ):
            return FAILED
    mark_entailed(constants, offset, state)
    return end - first
