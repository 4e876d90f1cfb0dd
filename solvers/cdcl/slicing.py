"""Run a resumable kernel in short calls, between which the solver can be cancelled or paused."""

from collections.abc import Callable
from typing import Protocol

from ..runtime.context import yield_or_cancel

SLICE_COST = 10_000_000


class Metered(Protocol):
    cost: int
    """The work done, in units of about a memory access. Budgets use it, because it is deterministic."""


def run_in_slices(state: Metered, max_cost: float, continue_kernel: Callable[[int], int]) -> int:
    """Call `continue_kernel(cost_limit)` until it returns a non-zero result. Return 0 once it has cost `max_cost`."""
    cost_limit, result = state.cost + max_cost, 0
    while not result and state.cost < cost_limit:
        yield_or_cancel()
        result = continue_kernel(int(min(cost_limit, state.cost + SLICE_COST)))
    return result
