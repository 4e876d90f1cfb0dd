"""result == left * right, propagated on bounds."""

from collections.abc import Sequence
from typing import NamedTuple

from ...jit.decorators import noinline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import FAILED, VIEW_SIZE, get_max, get_min, set_bounds
from ..engine.layout import Layout
from ..presolve.views import AffineView

RESULT, LEFT, RIGHT = range(0, 3 * VIEW_SIZE, VIEW_SIZE)  # the arguments


class ProductConstraint(NamedTuple):
    result: AffineView
    left: AffineView
    right: AffineView

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in self})

    def post_propagators(self, layout: Layout) -> None:
        layout.add_propagator(propagate_product, layout.encode_views(self), self.scope, on_change=self.scope)


@CompiledFunction
def propagate_product(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    result, left, right = offset + RESULT, offset + LEFT, offset + RIGHT
    left_min, left_max = get_min(constants, state, left), get_max(constants, state, left)
    right_min, right_max = get_min(constants, state, right), get_max(constants, state, right)
    new_min = min(
        min(left_min * right_min, left_min * right_max), min(left_max * right_min, left_max * right_max)
    )
    new_max = max(
        max(left_min * right_min, left_min * right_max), max(left_max * right_min, left_max * right_max)
    )
    is_result_unconstrained = (
        get_min(constants, state, result) <= new_min and get_max(constants, state, result) >= new_max
    )
    if not set_bounds(constants, state, workspace, result, new_min, new_max):
        return FAILED
    if is_result_unconstrained:
        return 15
    is_feasible = _bound_factor(constants, result, state, workspace, left, right) and _bound_factor(
        constants, result, state, workspace, right, left
    )
    return 60 if is_feasible else FAILED


@noinline_kernel
def _bound_factor(
    constants: Pointer, result: int, state: Pointer, workspace: Pointer, factor: int, other: int
) -> bool:
    """Bound `factor` by `result` / `other`. The extremes use a bound of `result`, and a bound of `other`, -1 or 1."""
    result_min, result_max = get_min(constants, state, result), get_max(constants, state, result)
    other_min, other_max = get_min(constants, state, other), get_max(constants, state, other)
    if other_min <= 0 <= other_max and result_min <= 0 <= result_max:
        return True
    new_min, new_max = 1 << 61, -1 << 61
    for divisor in (other_min, other_max, -1, 1):
        if divisor != 0 and other_min <= divisor <= other_max:
            start, stop = (result_min, result_max) if divisor > 0 else (result_max, result_min)
            new_min, new_max = min(new_min, -(-start // divisor)), max(new_max, stop // divisor)
    return set_bounds(constants, state, workspace, factor, new_min, new_max)
