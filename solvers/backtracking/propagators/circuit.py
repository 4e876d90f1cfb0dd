"""The successors form no subtour. Separate constraints make them a permutation."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import FAILED, VIEW_SIZE, get_max, get_min, remove_value
from ..engine.layout import Layout, get_record_offset
from ..presolve.views import AffineView

WORK_BUFFER, NODE_COUNT, FIRST_SUCCESSOR = range(3)  # the arguments
SUCCESSOR_RECORD, SUCCESSOR_CONSTANT, SUCCESSOR_SIZE = range(
    VIEW_SIZE, VIEW_SIZE + 3
)  # after each successor's view
UNFIXED = -1


class CircuitConstraint(NamedTuple):
    successors: Sequence[AffineView]

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in self.successors})

    def post_propagators(self, layout: Layout) -> None:
        fields, node_count = list[int](), len(self.successors)
        for view in self.successors:
            fields += *layout.encode_views([view]), get_record_offset(view.variable), view.offset
        layout.add_propagator(
            propagate_circuit,
            [node_count, *fields],
            self.scope,
            on_fix=self.scope,
            work_buffer=[0] * 2 * node_count,
        )


@CompiledFunction
def propagate_circuit(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    """Follow each path of fixed successors, and remove its start from the successors of its end."""
    node_count, first = constants[offset + NODE_COUNT], offset + FIRST_SUCCESSOR
    successors = constants[offset + WORK_BUFFER]
    has_predecessor = constants[offset + WORK_BUFFER] + node_count
    for node in range(node_count):
        workspace[has_predecessor + node] = 0
    for node in range(node_count):
        view = first + SUCCESSOR_SIZE * node
        value = workspace[successors + node] = get_min(constants, state, view)
        if value != get_max(constants, state, view):
            workspace[successors + node] = UNFIXED
        elif not 0 <= value < node_count or workspace[has_predecessor + value]:
            return FAILED
        else:
            workspace[has_predecessor + value] = 1
    visited_count = 0
    for start in range(node_count):
        if not workspace[has_predecessor + start]:
            end, length = start, 1
            while workspace[successors + end] != UNFIXED:
                end, length = workspace[successors + end], length + 1
            visited_count, last_successor = visited_count + length, first + SUCCESSOR_SIZE * end
            if length < node_count and not remove_value(
                constants,
                state,
                workspace,
                constants[last_successor + SUCCESSOR_RECORD],
                start - constants[last_successor + SUCCESSOR_CONSTANT],
            ):
                return FAILED
    if not visited_count:  # all are fixed
        node, visited_count = workspace[successors], 1
        while node:
            node, visited_count = workspace[successors + node], visited_count + 1
    return 8 * node_count if visited_count == node_count else FAILED
