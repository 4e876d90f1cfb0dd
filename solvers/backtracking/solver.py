"""The `backtracking` solver: dispatch to the queens counter or to the general searches."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, cast

import numba

from ...problems import Instance, Solution
from ..jit.decorators import warm_up_kernels
from ..lowering_solver import LoweringSolver
from ..solver import Part, get_target_part_count
from .components import (
    ComponentCounter,
    enumerate_solutions,
    find_expensive_factors,
    find_oversized_component,
)
from .optimisation import optimise_model
from .presolve.constraint_factory import TAKES
from .queens.solver import count_board, count_board_part, is_supported_board, partition_board
from .strategy.legacy_partition import build_legacy_parts


def _dispatch_queens[Method: Callable[..., Any]](
    queens_function: Callable[..., Any],
) -> Callable[[Method], Method]:
    """Return a decorator that calls `queens_function` instead of a method if the instance is a supported board."""

    def decorate_method(method: Method) -> Method:
        @wraps(method)
        def dispatch_call(solver: Backtracking, instance: Instance, *arguments: Any, **keywords: Any) -> Any:
            if is_supported_board(instance):
                return queens_function(instance, *arguments, **keywords)
            return method(solver, instance, *arguments, **keywords)

        return cast(Method, dispatch_call)

    return decorate_method


class Backtracking(LoweringSolver):
    family = "backtracking"
    version = f"numba {numba.__version__}"
    releases_gil = True
    takes = TAKES
    _counter: ComponentCounter | None = None
    """Caches the model whose parts are being counted, so that it is encoded only once."""

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_counter": None}

    def warm_up(self) -> None:
        warm_up_kernels("backtracking")

    @_dispatch_queens(lambda _board: "")
    def get_unsupported_reason(self, instance: Instance) -> str:
        return super().get_unsupported_reason(instance) or find_oversized_component(
            self.lower_model(instance).instance
        )

    @_dispatch_queens(count_board)
    def count(self, instance: Instance) -> int:
        return super().count(instance)

    def count_lowered(self, instance: Instance) -> int:
        return ComponentCounter(instance).count()

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        return enumerate_solutions(instance)

    def optimise(self, instance: Instance) -> Iterator[Solution]:
        return optimise_model(instance, self.lower_model)

    @_dispatch_queens(lambda board: [board])
    def independent_factors(self, instance: Instance) -> Sequence[Instance]:
        if self.lower_model(instance).filters:
            return [instance]
        factors = find_expensive_factors(self.lower_model(instance).instance)
        return factors if len(factors) > 1 else [instance]

    @_dispatch_queens(partition_board)
    def parts(self, instance: Instance) -> Sequence[Part]:
        if self.lower_model(instance).filters:
            return super().parts(instance)
        return self._get_counter(instance).build_parts(get_target_part_count(instance))

    @_dispatch_queens(partition_board)
    def build_legacy_partition(self, instance: Instance) -> Sequence[Part]:
        """Return the parts that a checkpoint of version 0.1.0 refers to."""
        if self.lower_model(instance).filters:
            return self.parts(instance)
        return build_legacy_parts(
            self._get_counter(instance).largest.instance, get_target_part_count(instance)
        )

    @_dispatch_queens(count_board_part)
    def count_part(self, instance: Instance, part: Part) -> int:
        if self.lower_model(instance).filters:
            return super().count_part(instance, part)
        return self._get_counter(instance).count(part)

    def _get_counter(self, instance: Instance) -> ComponentCounter:
        lowered_instance, counter = self.lower_model(instance).instance, self._counter
        if counter is None or counter.instance is not lowered_instance:
            counter = self._counter = ComponentCounter(lowered_instance)
        return counter
