"""A variable is restricted to a subset of its domain."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ....problems.domains import Domain, get_domain_runs
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import (
    FAILED,
    VIEW_SIZE,
    count_lower_values,
    get_max,
    get_min,
    mark_entailed,
    set_max,
    set_min,
)
from ..engine.layout import Layout
from ..presolve.bitsets import MAX_BITSET_VALUES, encode_mask, get_domain_mask
from ..presolve.views import AffineView

RUN_COUNT, FIRST_RUN = range(VIEW_SIZE, VIEW_SIZE + 2)  # the arguments, after the variable's view
RUN_MIN, RUN_MAX, RUN_SIZE = range(3)


class UnaryConstraint(NamedTuple):
    variable: int
    values: Domain

    @property
    def scope(self) -> Sequence[int]:
        return (self.variable,)

    def compute_removal_mask(self, domains: Sequence[Domain]) -> int:
        domain = domains[self.variable]
        return get_domain_mask(domain) & ~encode_mask(self.values, domain)

    def post_propagators(self, layout: Layout) -> None:
        if len(layout.domains[self.variable]) <= MAX_BITSET_VALUES:
            layout.remove_values(self.variable, self.compute_removal_mask(layout.domains))
        else:
            runs = get_domain_runs(self.values)
            arguments = [
                *layout.encode_views([AffineView(self.variable)]),
                len(runs),
                *chain.from_iterable(runs),
            ]
            layout.add_propagator(propagate_unary, arguments, self.scope, on_change=self.scope)


@CompiledFunction
def propagate_unary(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    run_count, runs = constants[offset + RUN_COUNT], offset + FIRST_RUN
    first = count_lower_values(
        constants, runs + RUN_MAX, RUN_SIZE, run_count, get_min(constants, state, offset)
    )
    last = (
        count_lower_values(
            constants, runs + RUN_MIN, RUN_SIZE, run_count, get_max(constants, state, offset) + 1
        )
        - 1
    )
    if first > last:
        return FAILED
    set_min(constants, state, workspace, offset, constants[runs + RUN_SIZE * first + RUN_MIN])
    set_max(constants, state, workspace, offset, constants[runs + RUN_SIZE * last + RUN_MAX])
    if first == last:
        mark_entailed(constants, offset, state)
    return 10
