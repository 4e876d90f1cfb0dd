"""result == items[position], propagated on bitsets if all variables allow them, and otherwise on bounds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer, clear_lowest_bit
from ...jit.simd import find_lowest_bit
from ..engine.domains import FAILED, extract_word, get_max, get_min, intersect_word, set_bounds
from ..engine.layout import Layout
from ..presolve.bitsets import WORD_BITS, can_shift, count_words, get_value_range, pack_bits, to_signed_word
from ..presolve.views import AffineView

# The arguments. The result's operand is followed by one item's for each bit of the index.
WORK_BUFFER, INDEX, INDEX_WORDS, RESULT = range(4)
# A bitset operand has the size of a view. Its shift is relative to the result's bitset.
FIRST_WORD, WORD_COUNT, SHIFT, OPERAND_SIZE = range(4)


class ElementConstraint(NamedTuple):
    result: AffineView
    position: AffineView
    items: Mapping[int, AffineView]
    """Only for the feasible positions."""

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in (self.result, self.position, *self.items.values())})

    def post_propagators(self, layout: Layout) -> None:
        (result, index, items), domains = self, layout.domains
        positions = [value + index.offset for value in get_value_range(domains[index.variable])]
        views = [result, *(items.get(position, result) for position in positions)]
        layout.remove_values(index.variable, pack_bits([position not in items for position in positions]))
        uses_bitsets = all(can_shift(domains[view.variable]) for view in views)
        if uses_bitsets:
            base = domains[result.variable][0] + result.offset
            fields = [
                field
                for variable, offset, _ in views
                for field in (*layout.ensure_bitset_span(variable), base - domains[variable][0] - offset)
            ]
        else:
            fields = layout.encode_views(views)
        result_and_index = {result.variable, index.variable}
        slot = layout.add_propagator(
            propagate_element_domains if uses_bitsets else propagate_element_bounds,
            [*layout.ensure_bitset_span(index.variable), *fields],
            self.scope,
            on_change=result_and_index,
            work_buffer=[0] * (count_words(domains[result.variable]) if uses_bitsets else 1),
            is_idempotent=uses_bitsets
            and len(result_and_index) == 2
            and result_and_index.isdisjoint(item.variable for item in items.values()),
        )
        for bit, position in enumerate(positions):
            if position in items and len(domains[variable := items[position].variable]) > 1:
                word = layout.ensure_bitset(index.variable) + bit // WORD_BITS
                layout.watch_domain(variable).guards += word, to_signed_word(1 << bit % WORD_BITS), slot


@CompiledFunction
def propagate_element_domains(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    result = constants[offset + RESULT + FIRST_WORD]
    word_count = constants[offset + RESULT + WORD_COUNT]
    supported_values = constants[offset + WORK_BUFFER]
    support_count = support = cost = 0
    for index_word in range(constants[offset + INDEX_WORDS]):
        bits = retained = state[constants[offset + INDEX] + index_word]
        while bits:
            bit = find_lowest_bit(bits)
            bits, item, common = (
                clear_lowest_bit(bits),
                offset + RESULT + OPERAND_SIZE * (1 + index_word * WORD_BITS + bit),
                0,
            )
            for word in range(word_count):
                shared = state[result + word] & extract_word(
                    state,
                    constants[item + FIRST_WORD],
                    constants[item + WORD_COUNT],
                    word * WORD_BITS + constants[item + SHIFT],
                )
                workspace[supported_values + word] |= shared
                common |= shared
            retained ^= 0 if common else 1 << bit
            support_count, support, cost = (
                support_count + (common != 0),
                item if common else support,
                cost + 4 * word_count,
            )
        intersect_word(state, workspace, constants[offset + INDEX] + index_word, retained)
    for word in range(word_count):
        intersect_word(state, workspace, result + word, workspace[supported_values + word])
        workspace[supported_values + word] = 0
    if support_count == 1:
        for word in range(constants[support + WORD_COUNT]):
            intersect_word(
                state,
                workspace,
                constants[support + FIRST_WORD] + word,
                extract_word(state, result, word_count, word * WORD_BITS - constants[support + SHIFT]),
            )
    return 10 + cost if support_count else FAILED


@CompiledFunction
def propagate_element_bounds(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    result = offset + RESULT
    result_min, result_max = get_min(constants, state, result), get_max(constants, state, result)
    new_min, new_max, support_count, support, cost = result_max + 1, result_min - 1, 0, 0, 10
    for index_word in range(constants[offset + INDEX_WORDS]):
        bits = retained = state[constants[offset + INDEX] + index_word]
        while bits:
            bit = find_lowest_bit(bits)
            bits, item, cost = (
                clear_lowest_bit(bits),
                result + OPERAND_SIZE * (1 + index_word * WORD_BITS + bit),
                cost + 4,
            )
            item_min, item_max = get_min(constants, state, item), get_max(constants, state, item)
            if item_min > result_max or item_max < result_min:
                retained ^= 1 << bit
            else:
                new_min, new_max, support_count, support = (
                    min(new_min, item_min),
                    max(new_max, item_max),
                    support_count + 1,
                    item,
                )
        intersect_word(state, workspace, constants[offset + INDEX] + index_word, retained)
    if not (support_count and set_bounds(constants, state, workspace, result, new_min, new_max)):
        return FAILED
    return (
        cost
        if support_count > 1 or set_bounds(constants, state, workspace, support, result_min, result_max)
        else FAILED
    )
