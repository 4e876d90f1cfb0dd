"""result == max(items), propagated on bounds. Minima and absolute values use negated views."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import FAILED, VIEW_SIZE, get_max, get_min, set_bounds, set_max, set_min
from ..engine.layout import Layout
from ..presolve.views import AffineView

ITEM_COUNT, RESULT = range(2)  # the arguments; the items' views follow the result's
COST_PER_VIEW = 6


class MaximumConstraint(NamedTuple):
    result: AffineView
    items: Sequence[AffineView]

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in (self.result, *self.items)})

    def post_propagators(self, layout: Layout) -> None:
        arguments = len(self.items), *layout.encode_views([self.result, *self.items])
        layout.add_propagator(propagate_maximum, arguments, self.scope, on_change=self.scope)


@CompiledFunction
def propagate_maximum(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    result = offset + RESULT
    result_min, result_max = get_min(constants, state, result), get_max(constants, state, result)
    new_min, new_max, support_count, support = result_min, result_min - 1, 0, 0
    for item in range(
        result + VIEW_SIZE, result + VIEW_SIZE * (constants[offset + ITEM_COUNT] + 1), VIEW_SIZE
    ):
        if not set_max(constants, state, workspace, item, result_max):
            return FAILED
        new_min, new_max = (
            max(new_min, get_min(constants, state, item)),
            max(new_max, get_max(constants, state, item)),
        )
        if get_max(constants, state, item) >= result_min:
            support_count, support = support_count + 1, item
    if not set_bounds(constants, state, workspace, result, new_min, new_max):
        return FAILED
    if support_count == 1 and not set_min(constants, state, workspace, support, result_min):
        return FAILED
    return COST_PER_VIEW * (constants[offset + ITEM_COUNT] + 1)
