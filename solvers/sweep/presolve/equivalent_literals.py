"""Merge equivalent literals: two assignments that imply each other, as in `(x[i] == j) == (y[j] == i)`.

The state would otherwise record the first literal until the variable of the second is assigned. So one literal, the
representative, takes over the constraints of both. A variable's merged values are replaced by one placeholder
value, and a new constraint requires exactly one of their representatives or of its remaining values. That
constraint needs a single bit.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..constraints import BinaryTable, DisjointMasks, combine_masks
from ..factor_graph import FactorGraph
from .simplification import propagate_to_fixpoint

type Representatives = dict[int, tuple[int, int]]
"""Maps a value of one variable to the (variable, value) that represents it."""


def merge_equivalent_literals(graph: FactorGraph) -> None:
    """Merge the equivalent literals of `graph`. May raise UnsatisfiableError.

    Variables with the fewest merged values come first, so that one of two channelled arrays keeps all its values.
    """
    merged_counts, visited = Counter[int](), set[int]()
    queue = [
        (0, variable)
        for variable, size in graph.domain_sizes.items()
        if size > 2 and any(_iterate_equivalences(graph, variable))
    ]
    while queue:
        merged_count, variable = heapq.heappop(queue)
        if variable in visited or merged_count < merged_counts[variable]:
            continue
        equivalences = list(_iterate_equivalences(graph, variable))
        for _, other, _ in equivalences:
            merged_counts[other] += 1
            heapq.heappush(queue, (merged_counts[other], other))
        representatives = {
            value: (other, other_value)
            for value, other, other_value in equivalences
            if other in visited
            and (variable in graph.hidden_variables or other not in graph.hidden_variables)
        }
        if len(representatives) > 1 and all(
            isinstance(constraint, BinaryTable | DisjointMasks)
            for constraint in graph.incident_constraints[variable]
        ):
            _replace_by_representatives(graph, variable, representatives)
        visited.add(variable)
    propagate_to_fixpoint(graph)


def _iterate_equivalences(graph: FactorGraph, variable: int) -> Iterator[tuple[int, int, int]]:
    """Yield (value, other variable, other value) for each literal of `variable` that has an equivalent."""
    for table in graph.incident_constraints[variable]:
        if isinstance(table, BinaryTable):
            for value, row in enumerate(table.get_rows(variable)):
                other, other_value = table.get_other_variable(variable), row.bit_length() - 1
                if row.bit_count() == 1 and table.get_rows(other)[other_value] == 1 << value:
                    yield value, other, other_value


def _replace_by_representatives(graph: FactorGraph, variable: int, representatives: Representatives) -> None:
    remaining_values = [
        value for value in range(graph.domain_sizes[variable]) if value not in representatives
    ]
    sizes = graph.domain_sizes
    representative_masks: defaultdict[int, int] = defaultdict(int)
    for representative, value in representatives.values():
        representative_masks[representative] |= 1 << value
    for constraint in list(graph.incident_constraints[variable]):
        graph.remove_constraint(constraint)
        if isinstance(constraint, DisjointMasks):
            masks = constraint.value_masks.pop(variable)
            for merged_value, (representative, value) in representatives.items():
                constraint.add_masks(
                    representative,
                    [masks[merged_value] if index == value else 0 for index in range(sizes[representative])],
                )
            constraint.add_masks(variable, [*(masks[value] for value in remaining_values), 0])
            graph.add_constraint(constraint)
        elif isinstance(constraint, BinaryTable):
            other, rows = constraint.get_other_variable(variable), constraint.get_rows(variable)
            placeholder_row = combine_masks(rows[merged_value] for merged_value in representatives)
            domain_mask = (1 << sizes[other]) - 1
            # The new constraint already makes the representatives and the remaining values mutually exclusive.
            for merged_value, (representative, value) in representatives.items():
                if representative != other and (
                    conflict_mask := placeholder_row
                    & ~rows[merged_value]
                    & ~representative_masks.get(other, 0)
                ):
                    representative_rows = tuple(
                        [
                            domain_mask ^ conflict_mask if index == value else domain_mask
                            for index in range(sizes[representative])
                        ]
                    )
                    graph.add_constraint(
                        BinaryTable(representative, other, representative_rows, sizes[other])
                    )
            remaining_rows = (
                *(rows[value] | representative_masks.get(other, 0) for value in remaining_values),
                placeholder_row,
            )
            graph.add_constraint(BinaryTable(variable, other, remaining_rows, sizes[other]))
    graph.declare_variable(variable, [*(graph.labels[variable][value] for value in remaining_values), None])
    masks = {
        representative: tuple([mask >> index & 1 for index in range(sizes[representative])])
        for representative, mask in representative_masks.items()
    }
    graph.add_constraint(
        DisjointMasks({**masks, variable: (*[1] * len(remaining_values), 0)}, required_mask=1)
    )
