"""Arc consistency for any constraint on two variables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array
from ...jit.function_pointers import CompiledFunction, Pointer, clear_lowest_bit
from ...jit.simd import find_lowest_bit
from ..engine.domains import count_bits, intersect_word
from ..engine.layout import Layout
from ..presolve.bitsets import (
    WORD_BITS,
    count_words,
    get_domain_mask,
    get_value_range,
    iterate_set_bits,
    split_into_words,
    unpack_bits,
)

MAX_WATCHED_MASKS = 4  # each is tested at every change, so with more a propagator is cheaper


SOURCE, SOURCE_WORDS, TARGET, TARGET_WORDS, CONFLICT_TABLE, MAX_CONFLICTS = range(6)  # the arguments


class BinaryTable(NamedTuple):
    scope: Sequence[int]
    conflict_masks: tuple[Mapping[int, int], Mapping[int, int]]
    """For each variable: maps a mask of the other's values to its values that conflict with exactly those."""

    @classmethod
    def build(cls, scope: Sequence[int], forbidden: Array, domains: Sequence[Domain]) -> Self:
        """Build from `forbidden`, a Boolean matrix over the two value ranges."""
        first, second = (get_domain_mask(domains[variable]) for variable in scope)
        return cls(
            scope, (_group_conflicts(forbidden, first, second), _group_conflicts(forbidden.T, second, first))
        )

    @classmethod
    def from_forbidden_blocks(cls, scope: Sequence[int], blocks: Sequence[tuple[int, int]]) -> Self:
        """Build from `blocks`, which are pairs of conflicting masks. No two blocks may share a value."""
        blocks = [block for block in blocks if all(block)]
        return cls(scope, ({target_mask: source_mask for source_mask, target_mask in blocks}, dict(blocks)))

    def post_propagators(self, layout: Layout) -> None:
        for side in (0, 1):
            source, target = self.scope[side], self.scope[1 - side]
            domain_mask = get_domain_mask(layout.domains[source])
            conflict_masks = self.conflict_masks[1 - side]
            mask_watch_count = sum(
                1 < mask.bit_count() < domain_mask.bit_count() - 1 for mask in conflict_masks
            )
            max_mask_count = MAX_WATCHED_MASKS if domain_mask >> WORD_BITS == 0 else 0
            if layout.propagators_only or mask_watch_count > max_mask_count:
                self._post_direction(layout, side)
                continue
            for mask, removed in conflict_masks.items():
                layout.remove_values(
                    target,
                    removed,
                    layout.watch_removal(source, domain_mask ^ mask) if mask != domain_mask else None,
                )

    def _post_direction(self, layout: Layout, side: int) -> None:
        source, target = self.scope[side], self.scope[1 - side]
        conflict_masks, word_count = self.conflict_masks[side], count_words(layout.domains[target])
        size = len(get_value_range(layout.domains[source]))

        def store_table() -> int:
            table = np.zeros((size, word_count), np.int64)
            for target_mask, source_mask in conflict_masks.items():
                table[unpack_bits(source_mask, size)] = split_into_words(target_mask, word_count)
            return layout.store_constants(table)

        table = layout.get_shared((size, word_count, *conflict_masks.items()), store_table)
        max_conflicts = max((mask.bit_count() for mask in self.conflict_masks[1 - side]), default=0)
        arguments = (
            *layout.ensure_bitset_span(source),
            *layout.ensure_bitset_span(target),
            table,
            max_conflicts,
        )
        layout.add_propagator(
            propagate_binary_table, arguments, self.scope, on_change=[source], is_exact=True
        )


def _group_conflicts(forbidden: Array, source_mask: int, target_mask: int) -> dict[int, int]:
    rows, groups = np.packbits(forbidden, axis=1, bitorder="little"), dict[int, int]()
    octets, width = rows.tobytes(), rows.shape[1]
    for bit in iterate_set_bits(source_mask):
        if mask := int.from_bytes(octets[bit * width : bit * width + width], "little") & target_mask:
            groups[mask] = groups.get(mask, 0) | 1 << bit
    return groups


@CompiledFunction
def propagate_binary_table(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    """Remove each target value that conflicts with every source value."""
    source, source_words = constants[offset + SOURCE], constants[offset + SOURCE_WORDS]
    target = constants[offset + TARGET]
    target_words = constants[offset + TARGET_WORDS]
    table = constants[offset + CONFLICT_TABLE]
    if count_bits(state, source, source_words) > constants[offset + MAX_CONFLICTS]:
        return 0
    cost = 0
    for word in range(target_words):
        unsupported = state[target + word]
        for source_word in range(source_words):
            bits = state[source + source_word]
            while (bits != 0) & (unsupported != 0):
                unsupported &= constants[
                    table + (source_word * WORD_BITS + find_lowest_bit(bits)) * target_words + word
                ]
                bits, cost = clear_lowest_bit(bits), cost + 1
        intersect_word(state, workspace, target + word, ~unsupported)
    return 5 + cost
