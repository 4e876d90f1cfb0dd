"""The transition programs of an order, one for each variable. They are built lazily, as most orders are abandoned."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ..constraints import combine_masks
from ..factor_graph import FactorGraph
from .state_layout import WORD_BITS, StateLayout, Transition
from .successors import TransitionProgram
from .symmetry import ConstraintSymmetry, ValueSymmetry, split_into_segments

EMPTY_VECTOR, EMPTY_MATRIX = np.empty(0, np.int64), np.empty((0, 0), np.int64)


class Step(NamedTuple):
    program: TransitionProgram
    word_count: int
    """The length of a state after this step."""
    values_by_weight: list[tuple[int, Array]]
    """Each weight, with the values that have it."""
    changed_mask: int
    """The bits of the state that this step may change."""


class StepSequence:
    def __init__(self, graph: FactorGraph, order: Sequence[int]) -> None:
        self.graph, self.order = graph, order
        self._constraint_symmetry = ConstraintSymmetry(graph)
        self._value_symmetry = ValueSymmetry(graph, order)
        self._layout = StateLayout(graph, order, self._value_symmetry.first_symmetric_position)
        self._steps: dict[int, Step] = {}
        self._built_count = self._released_count = 0

    def __getitem__(self, position: int) -> Step:
        while self._built_count <= position:
            self._steps[self._built_count] = self._build_step(self._built_count)
            self._built_count += 1
        return self._steps[position]

    def release_before(self, index: int) -> None:
        """Free the steps before `index`, which must not be requested again."""
        while self._released_count < index:
            del self._steps[self._released_count]
            self._released_count += 1

    def _build_step(self, position: int) -> Step:
        variable, layout = self.order[position], self._layout
        previous_mask = layout.used_mask
        transition = layout.build_transition(variable)
        groups = []
        if not self.graph.hidden_variables:  # a projection needs the states themselves, not just their counts
            groups = [
                *self._value_symmetry.iterate_groups(layout, position + 1),
                *self._constraint_symmetry.iterate_groups(layout, transition.changed_owners),
            ]
        sort_groups, segments = [], []
        for blocks in map(split_into_segments, groups):
            sort_groups.append((len(blocks), len(blocks[0]), len(segments)))
            segments += chain.from_iterable(blocks)
        program = _pack_program(
            transition, _count_words(previous_mask | layout.used_mask), sort_groups, segments
        )
        swapped_mask = combine_masks(
            (1 << width) - 1 << start for starts, width in chain(*groups) for start in starts
        )
        changed_mask = ~transition.keep_mask | combine_masks(transition.set_masks) | swapped_mask
        return Step(
            program, _count_words(layout.used_mask), self._group_values_by_weight(variable), changed_mask
        )

    def _group_values_by_weight(self, variable: int) -> list[tuple[int, Array]]:
        weights = self.graph.weights.get(variable)
        if weights is None:
            return [(1, np.arange(self.graph.domain_sizes[variable]))]
        return [
            (weight, np.flatnonzero([value_weight == weight for value_weight in weights]))
            for weight in dict.fromkeys(weights)
        ]


def _count_words(mask: int) -> int:
    return max(-(-mask.bit_length() // WORD_BITS), 1)


def _pack_program(
    transition: Transition,
    word_count: int,
    sort_groups: list[tuple[int, ...]],
    segments: list[tuple[int, ...]],
) -> TransitionProgram:
    masks = [
        transition.keep_mask,
        *chain.from_iterable(
            zip(transition.test_masks, transition.expected_bits, transition.set_masks, strict=True)
        ),
    ]
    mask_words = np.frombuffer(
        bytearray().join([mask.to_bytes(8 * word_count, "little") for mask in masks]), "<i8"
    )
    return TransitionProgram(
        masks=mask_words[word_count:].reshape(-1, 3, word_count),
        keep_mask=mask_words[:word_count],
        fields=_to_matrix(transition.fields),
        contributions=_to_matrix(transition.contributions),
        arcs=np.concatenate(transition.arcs) if transition.arcs else EMPTY_VECTOR,
        wipeout_masks=_to_matrix(transition.wipeout_masks),
        sort_groups=_to_matrix(sort_groups),
        segments=_to_matrix(segments),
    )


def _to_matrix(rows: Sequence[Iterable[int]]) -> Array:
    return np.array(rows, np.int64) if rows else EMPTY_MATRIX
