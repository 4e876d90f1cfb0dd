"""Find interchangeable *blocks* of a state, so that sorting them merges states.

Swapping two blocks must map the remaining variables and constraints onto themselves. The two states then have
equally many completions. Only the remaining problem matters, so an asymmetric model often gains symmetry as
variables are assigned.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile

from ...runtime.context import yield_or_cancel
from ..constraints import BinaryTable, Constraint, DisjointMasks, LinearConstraint
from ..factor_graph import FactorGraph
from .state_layout import WORD_BITS, StateLayout, to_signed_word

NO_ROLE = -1
MAX_REMAINING_VARIABLES = 400  # limited because each step examines all of them

type BitRange = tuple[Sequence[int], int]
"""A range of bits that every block has: its start in each block, and its width."""
type BlockGroup = list[BitRange]


class ConstraintSymmetry:
    """Finds linear or mask constraints whose remaining variables match, with equal roles in all other constraints.

    The columns of a matrix are an example, if the rows are such constraints too.
    """

    def __init__(self, graph: FactorGraph) -> None:
        self.graph = graph
        self._roles: dict[Constraint, list[int]] = {}
        """The roles of each constraint's variables in reverse order, up to the first that has none."""
        self._role_indices: dict[Hashable, int] = {}
        self._groups: defaultdict[Hashable, dict[Constraint, None]] = defaultdict(dict)
        self._signatures: dict[Constraint, Hashable] = {}

    def iterate_groups(self, layout: StateLayout, changed_owners: Sequence[Hashable]) -> Iterator[BlockGroup]:
        """Yield the groups with a register of `changed_owners`. The other groups are still sorted."""
        if len(self.graph.constraints) <= 2:  # a symmetry needs two constraints, and a third that links them
            return
        changed_signatures = {}
        for constraint in changed_owners:
            if isinstance(constraint, LinearConstraint | DisjointMasks):
                if constraint in self._signatures:
                    del self._groups[self._signatures.pop(constraint)][constraint]
                if (
                    constraint in layout.registers
                    and (signature := self._compute_signature(constraint, layout)) is not None
                ):
                    self._signatures[constraint] = signature
                    self._groups[signature][constraint] = changed_signatures[signature] = None
        for signature in changed_signatures:
            if len(self._groups[signature]) > 1:
                registers = [layout.registers[constraint] for constraint in self._groups[signature]]
                yield [(sorted([start for start, _ in registers]), registers[0].width)]

    def _compute_signature(
        self, constraint: LinearConstraint | DisjointMasks, layout: StateLayout
    ) -> Hashable | None:
        """Return a key that is equal for interchangeable constraints, or None if `constraint` can match no other."""
        remaining_variables = layout.remaining_variables[constraint]
        width = layout.registers[constraint].width
        if constraint not in self._roles:
            yield_or_cancel()
            all_roles = (
                self._compute_role(constraint, variable)
                for variable in remaining_variables[:MAX_REMAINING_VARIABLES]
            )
            self._roles[constraint] = list(takewhile(lambda role: role != NO_ROLE, all_roles))
        roles = self._roles[constraint][: len(remaining_variables)]
        if width >= WORD_BITS or len(roles) < len(remaining_variables):
            return None
        if isinstance(constraint, DisjointMasks):
            return "exclusive", constraint.required_mask, width, *sorted(roles)
        return (
            constraint.is_disequality,
            constraint.upper_bound - constraint.lower_bound if constraint.lower_bound else None,
            width,
            *sorted(roles),
        )

    def _compute_role(self, owner: Constraint, variable: int) -> int:
        terms = {}
        for constraint in self.graph.incident_constraints[variable]:
            if isinstance(constraint, LinearConstraint):
                terms[constraint] = constraint.contributions[variable]
            elif isinstance(constraint, DisjointMasks):
                terms[constraint] = constraint.value_masks[variable]
            else:
                return NO_ROLE
        weights = tuple(self.graph.weights.get(variable, ()))
        return self._role_indices.setdefault(
            (terms.pop(owner), weights, frozenset(terms.items())), len(self._role_indices)
        )


class ValueSymmetry:
    """Finds values that the same remaining variables have, where those variables only have to differ, like colours."""

    def __init__(self, graph: FactorGraph, order: Sequence[int]) -> None:
        self.graph, self._positions = graph, {variable: position for position, variable in enumerate(order)}
        self._label_bits = {
            constraint: self._map_labels_to_bits(constraint)
            for constraint in graph.constraints
            if isinstance(constraint, DisjointMasks)
        }
        self._position_masks: defaultdict[int | None, int] = defaultdict(int)
        """By label, a bit for each position in the order whose variable has that label."""
        self._symmetric_positions: dict[int | None, int] = {}
        """By label, the position after the last variable that distinguishes it from other labels."""
        label_count = len(set().union(*graph.labels.values()))
        for position in reversed(range(len(order))):
            if len(self._symmetric_positions) == label_count:
                break
            for label in graph.labels[order[position]]:
                self._position_masks[label] |= 1 << position
            for variable in self._find_asymmetric_variables(order[position]):
                self._symmetric_positions = (
                    dict.fromkeys(graph.labels[variable], position + 1) | self._symmetric_positions
                )
        starts = sorted(self._symmetric_positions.get(label, 0) for label in self._position_masks)
        self.first_symmetric_position = starts[1] if len(starts) > 1 else len(order)
        """Before this position, no two values are interchangeable."""

    def iterate_groups(self, layout: StateLayout, position: int) -> Iterator[BlockGroup]:
        """Yield the groups of interchangeable values for the variables from `position` on."""
        if position < self.first_symmetric_position:
            return
        labels_by_mask = defaultdict(list)
        for label, position_mask in self._position_masks.items():
            if position_mask >> position and self._symmetric_positions.get(label, 0) <= position:
                labels_by_mask[position_mask >> position].append(label)
        for labels in labels_by_mask.values():
            if len(labels) > 1:
                bit_ranges: BlockGroup = [
                    ([start + bit for bit in bits], 1)
                    for owner, (start, _) in layout.registers.items()
                    if (bits := self._locate_labels(owner, labels, layout))
                ]
                if bit_ranges:
                    yield bit_ranges

    def _locate_labels(self, owner: Hashable, labels: list[int | None], layout: StateLayout) -> list[int]:
        """Return the bits of `labels` in the register of `owner`, or [] if its remaining variables lack them."""
        if isinstance(owner, int):
            variable_labels = self.graph.labels[owner]
            return [variable_labels.index(label) for label in labels] if labels[0] in variable_labels else []
        if isinstance(owner, DisjointMasks) and (bits := self._label_bits[owner]):
            is_relevant = any(
                labels[0] in self.graph.labels[variable] for variable in layout.remaining_variables[owner]
            )
            return [bits[label] for label in labels] if is_relevant else []
        return []

    def _find_asymmetric_variables(self, variable: int) -> set[int]:
        """Return the variables whose values are distinguishable while `variable` is unassigned."""
        asymmetric_variables = {variable} if variable in self.graph.weights else set()
        for constraint in self.graph.incident_constraints[variable]:
            if isinstance(constraint, BinaryTable):
                other = constraint.get_other_variable(variable)
                if self._positions[other] > self._positions[variable] and not self._is_disequality(
                    constraint, variable, other
                ):
                    asymmetric_variables |= {variable, other}
            elif not (isinstance(constraint, DisjointMasks) and self._label_bits[constraint]):
                asymmetric_variables.add(variable)
        return asymmetric_variables

    def _is_disequality(self, table: BinaryTable, variable: int, other: int) -> bool:
        label_masks = {label: 1 << index for index, label in enumerate(self.graph.labels[other])}
        domain_mask = (1 << len(label_masks)) - 1
        rows = [domain_mask ^ label_masks.get(label, 0) for label in self.graph.labels[variable]]
        return tuple(rows) == table.get_rows(variable)

    def _map_labels_to_bits(self, constraint: DisjointMasks) -> dict[int | None, int]:
        """Return the bit of each label if `constraint` is an all-different on variables, and {} otherwise."""
        pairs = {
            label_and_mask
            for variable, value_masks in constraint.value_masks.items()
            for label_and_mask in zip(self.graph.labels[variable], value_masks, strict=True)
        }
        masks_by_label = dict(pairs)
        is_all_different = len(pairs) == len(masks_by_label) == len(
            set(masks_by_label.values())
        ) and constraint.required_mask in (0, constraint.combined_mask)
        is_all_different = is_all_different and all(mask.bit_count() == 1 for mask in masks_by_label.values())
        return (
            {label: mask.bit_length() - 1 for label, mask in masks_by_label.items()}
            if is_all_different
            else {}
        )


def split_into_segments(group: BlockGroup) -> list[list[tuple[int, int, int]]]:
    """Return each block as (word, shift, mask) segments. Ranges with the same layout in every block form one."""
    masks: defaultdict[tuple[tuple[int, int], ...], int] = defaultdict(int)
    for starts, width in group:
        lowest = min([start % WORD_BITS for start in starts])
        layout = tuple([(start // WORD_BITS, start % WORD_BITS - lowest) for start in starts])
        masks[layout] |= (1 << width) - 1 << lowest
    segments = [(layout, to_signed_word(mask)) for layout, mask in masks.items()]
    return [[(*layout[block], mask) for layout, mask in segments] for block in range(len(group[0][0]))]
