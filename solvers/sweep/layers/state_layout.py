"""Allocate the bits of a state to constraints, and compute how each variable changes them.

A constraint has a *register* from its first variable to its last, after which the bits are reused:

- a LinearConstraint stores its slack, clamped where a larger one makes no difference;
- a DisjointMasks stores the used bits that a remaining variable could also use;
- a TableConstraint stores a node of its reduced decision diagram;
- the BinaryTables of an unassigned variable share one register, with a bit for each value that they removed.

Masks here are Python integers over the whole state.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...jit.decorators import Array
from ..constraints import (
    BinaryTable,
    Constraint,
    DisjointMasks,
    LinearConstraint,
    TableConstraint,
    combine_masks,
)
from ..factor_graph import FactorGraph
from .mdd import build_table_mdd
from .successors import NO_ARCS

WORD_BITS = 64
UNBOUNDED = 2**62


class Register(NamedTuple):
    start: int
    width: int

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.start


class _FieldLimits(NamedTuple):
    """The last four columns of `TransitionProgram.fields`."""

    min_value: int
    max_value: int
    excluded_value: int
    clamp_value: int


@dataclass
class Transition:
    """The `TransitionProgram` of one variable, before it is packed into words."""

    test_masks: list[int]
    expected_bits: list[int]
    set_masks: list[int]
    keep_mask: int
    fields: list[tuple[int, ...]] = field(default_factory=list)
    contributions: list[Sequence[int]] = field(default_factory=list)
    arcs: list[Array] = field(default_factory=list)
    wipeout_masks: list[tuple[int, int]] = field(default_factory=list)
    changed_owners: list[Hashable] = field(default_factory=list)
    """The owners of the registers that the variable writes."""


class StateLayout:
    """The registers of a state. Call `build_transition` for each variable of the order in sequence."""

    def __init__(self, graph: FactorGraph, order: Sequence[int], first_symmetric_position: int) -> None:
        """From `first_symmetric_position` in `order` on, the register of a variable has a bit for every value."""
        self.graph, self.first_symmetric_position = graph, first_symmetric_position
        self.positions = {variable: position for position, variable in enumerate(order)}
        self.registers: dict[Hashable, Register] = {}
        """By owner: a constraint, or for binary tables the unassigned variable."""
        self.remaining_variables: dict[Constraint, list[int]] = {}
        """The unassigned variables of each open constraint except binary tables, in reverse order."""
        self.used_mask = 0
        self._remaining_data: dict[Constraint, list[Array]] = {}
        self._first_values: dict[int, int] = {}

    def build_transition(self, variable: int) -> Transition:
        size = self.graph.domain_sizes[variable]
        transition = Transition([0] * size, [0] * size, [0] * size, self.used_mask)
        if variable in self.registers:
            start, width = self.registers[variable]
            first_value = self._first_values.pop(variable)
            transition.test_masks[first_value : first_value + width] = [
                1 << start + index for index in range(width)
            ]
            transition.keep_mask &= ~self.registers[variable].mask
            self._free_register(variable)
        # Open constraints come first, so that new ones can reuse the bits of those that end.
        for constraint in sorted(
            self.graph.incident_constraints[variable],
            key=lambda constraint: constraint not in self.remaining_variables,
        ):
            if isinstance(constraint, BinaryTable):
                self._add_binary_table(constraint, variable, transition)
                continue
            is_first_variable = constraint not in self.remaining_variables
            if is_first_variable:
                self.remaining_variables[constraint] = sorted(
                    constraint.scope, key=self.positions.__getitem__, reverse=True
                )
            match constraint:
                case LinearConstraint():
                    self._add_linear_constraint(constraint, variable, is_first_variable, transition)
                case DisjointMasks():
                    self._add_disjoint_masks(constraint, variable, is_first_variable, transition)
                case TableConstraint():
                    self._add_table_constraint(constraint, is_first_variable, transition)
            self.remaining_variables[constraint].pop()
            transition.changed_owners.append(constraint)
            if not self.remaining_variables[constraint]:
                del self.remaining_variables[constraint], self._remaining_data[constraint]
                self._free_register(constraint)
        return transition

    def _add_binary_table(self, table: BinaryTable, variable: int, transition: Transition) -> None:
        other = table.get_other_variable(variable)
        if self.positions[other] < self.positions[variable]:
            return
        size = self.graph.domain_sizes[other]
        domain_mask = (1 << size) - 1
        if other not in self.registers:
            removable_mask = (
                domain_mask
                if self.positions[other] >= self.first_symmetric_position
                else self._find_removable_values(other)
            )
            first_value = self._first_values[other] = (removable_mask & -removable_mask).bit_length() - 1
            self._allocate_register(other, removable_mask.bit_length() - first_value)
        elif (register := self.registers[other]).width == size <= WORD_BITS:
            transition.wipeout_masks.append(
                (register.start // WORD_BITS, to_signed_word(domain_mask << register.start % WORD_BITS))
            )
        start = self.registers[other].start
        first_value = self._first_values[other]
        set_masks = transition.set_masks
        for value, row in enumerate(table.get_rows(variable)):
            set_masks[value] |= (domain_mask ^ row) >> first_value << start
        transition.changed_owners.append(other)

    def _find_removable_values(self, variable: int) -> int:
        """Return the mask of the values of `variable` that a previous variable can remove."""
        domain_mask, removable_mask = (1 << self.graph.domain_sizes[variable]) - 1, 0
        for table in self.graph.incident_constraints[variable]:
            if (
                isinstance(table, BinaryTable)
                and self.positions[other := table.get_other_variable(variable)] < self.positions[variable]
            ):
                for row in table.get_rows(other):
                    removable_mask |= domain_mask ^ row
        return removable_mask

    def _add_linear_constraint(
        self, constraint: LinearConstraint, variable: int, is_first_variable: bool, transition: Transition
    ) -> None:
        """Update the slack of `constraint`, which is its upper bound minus the partial sum."""
        if is_first_variable:
            self._remaining_data[constraint] = max_remaining_sums = [0]
            for other in self.remaining_variables[constraint][:-1]:
                max_remaining_sums.append(max_remaining_sums[-1] + max(constraint.contributions[other]))
            self._allocate_register(
                constraint,
                (
                    max_remaining_sums[-1] + 1
                    if constraint.is_disequality
                    else max(constraint.upper_bound, 1)
                ).bit_length(),
            )
        max_remaining_sum = self._remaining_data[constraint].pop()
        is_last = len(self.remaining_variables[constraint]) == 1
        if constraint.is_disequality:  # all slacks from which equality is unreachable are one state
            limits = _FieldLimits(-UNBOUNDED, UNBOUNDED, 0 if is_last else UNBOUNDED, max_remaining_sum + 1)
        elif constraint.lower_bound == 0:
            limits = _FieldLimits(0, UNBOUNDED, UNBOUNDED, max_remaining_sum)
        else:
            limits = _FieldLimits(
                0, max_remaining_sum + constraint.upper_bound - constraint.lower_bound, UNBOUNDED, UNBOUNDED
            )
        if is_last:
            limits = limits._replace(clamp_value=0)
        initial_slack = constraint.upper_bound if is_first_variable else 0
        contributions = [initial_slack - contribution for contribution in constraint.contributions[variable]]
        self._add_field(constraint, is_first_variable, NO_ARCS, limits, contributions, transition)

    def _add_table_constraint(
        self, constraint: TableConstraint, is_first_variable: bool, transition: Transition
    ) -> None:
        if is_first_variable:
            self._remaining_data[constraint] = layers = build_table_mdd(
                constraint, self.remaining_variables[constraint][::-1], self.graph.domain_sizes
            )[::-1]
            self._allocate_register(
                constraint, max(max(layer.shape[1] for layer in layers) - 1, 1).bit_length()
            )
        arcs = self._remaining_data[constraint].pop()
        first_arc = sum(map(len, transition.arcs))
        transition.arcs.append(arcs.ravel())
        limits = _FieldLimits(0, UNBOUNDED, UNBOUNDED, (1 << self.registers[constraint].width) - 1)
        self._add_field(
            constraint, is_first_variable, first_arc, limits, range(0, arcs.size, arcs.shape[1]), transition
        )

    def _add_field(
        self,
        constraint: Constraint,
        is_first_variable: bool,
        arc_offset: int,
        limits: _FieldLimits,
        contributions: Sequence[int],
        transition: Transition,
    ) -> None:
        start, width = self.registers[constraint]
        mask = (1 << width) - 1
        transition.keep_mask &= ~(mask << start)
        transition.fields.append(
            (start // WORD_BITS, start % WORD_BITS, 0 if is_first_variable else mask, arc_offset, *limits)
        )
        transition.contributions.append(contributions)

    def _add_disjoint_masks(
        self, constraint: DisjointMasks, variable: int, is_first_variable: bool, transition: Transition
    ) -> None:
        if is_first_variable:
            self._remaining_data[constraint] = remaining_masks = [0]
            for other in self.remaining_variables[constraint][:-1]:
                remaining_masks.append(remaining_masks[-1] | combine_masks(constraint.value_masks[other]))
            self._allocate_register(constraint, max(remaining_masks[-1].bit_length(), 1))
        remaining_mask = self._remaining_data[constraint].pop()
        masks = constraint.value_masks[variable]
        register = self.registers[constraint]
        start, forced_mask = register.start, constraint.required_mask & combine_masks(masks) & ~remaining_mask
        transition.keep_mask &= ~(register.mask & ~(remaining_mask << start))
        for value, mask in enumerate(masks):
            transition.set_masks[value] |= (mask & remaining_mask) << start
            if not is_first_variable:  # the bits of a new register may still belong to another
                transition.test_masks[value] |= (mask | forced_mask) << start
                transition.expected_bits[value] |= (forced_mask & ~mask) << start

    def _allocate_register(self, owner: Hashable, width: int) -> None:
        """Allocate `width` bits by first fit. Only a register wider than a word may cross a word boundary."""
        start, mask = 0, (1 << width) - 1
        while (overlap := self.used_mask >> start & mask) or (
            width <= WORD_BITS and start % WORD_BITS + width > WORD_BITS
        ):
            start += overlap.bit_length() or WORD_BITS - start % WORD_BITS
            start += ((higher_bits := self.used_mask >> start) ^ higher_bits + 1).bit_length() - 1
        self.registers[owner] = Register(start, width)
        self.used_mask |= mask << start

    def _free_register(self, owner: Hashable) -> None:
        self.used_mask &= ~self.registers.pop(owner).mask


def to_signed_word(word: int) -> int:
    return word - (word >> WORD_BITS - 1 << WORD_BITS)
