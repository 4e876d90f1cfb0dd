"""The constraints and the sizes that a solver supports.

Stored fingerprints depend on the path of this module and on the attribute names of `Takes`.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..problems import Constraint, Expression, Instance
from ..problems.domains import Domain
from ..problems.lowering import (
    BASIC_CAPACITY,
    Capacity,
    TooLarge,
    Vocabulary,
    are_auxiliaries_determined,
    has_only_basic_kinds,
    lower_instance,
)
from ..problems.nodes.call import Call, OnlyCallable
from .runtime.context import yield_or_cancel


class LoweredModel(NamedTuple):
    instance: Instance
    needs_projection: bool = False
    """Several solutions may agree on the counted variables, and the solver cannot merge them."""
    unsupported_reason: str = ""
    """Empty if the solver supports the instance."""
    filters: tuple[Call, ...] = ()
    """The Python functions that were removed from the instance, which each solution must still satisfy."""


class Takes:
    def __init__(
        self,
        native: Collection[type[Expression]] = (),
        reified: Collection[type[Constraint]] = (),
        suits: Callable[[Constraint, Sequence[Domain]], bool] | None = None,
        projects: bool = False,
        capacity: Capacity = BASIC_CAPACITY,
        filters: bool = False,
    ) -> None:
        """Declare the supported nodes. `problems/lowering/vocabulary.py` specifies the form in which they arrive.

        A solver that `projects` counts and yields each assignment of the counted variables once.
        One that `filters` enumerates so fast that a Python function can be evaluated on each solution.
        """
        self.vocabulary, self.projects, self.capacity = Vocabulary(native, reified, suits), projects, capacity
        self.filters = filters
        self._last: tuple[Instance, LoweredModel] | None = None

    def lower_model(self, instance: Instance) -> LoweredModel:
        """Lower `instance`. The last result is cached, since every part of a count requests it."""
        cached = self._last
        if cached is not None and (cached[0] is instance or cached[0] == instance):
            lowered_model = cached[1]
        else:
            lowered_model = self._lower_uncached(instance)
        self._last = instance, lowered_model
        return lowered_model

    def clear_cache(self) -> None:
        self._last = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_last": None}

    def _lower_uncached(self, instance: Instance) -> LoweredModel:
        constraints = instance.constraints
        if self.filters and (calls := tuple(node for node in constraints if type(node) is Call)):
            remaining_constraints = tuple(node for node in constraints if type(node) is not Call)
            relaxation = self._lower_uncached(instance.replace_unvalidated(constraints=remaining_constraints))
            return relaxation._replace(
                needs_projection=not are_auxiliaries_determined(instance), filters=calls
            )
        try:
            lowered_instance = _lower_within_capacity(instance, self.vocabulary, self.capacity)
        except (TooLarge, OnlyCallable) as error:
            return LoweredModel(instance, unsupported_reason=str(error))
        return LoweredModel(
            lowered_instance, needs_projection=not (self.projects or are_auxiliaries_determined(instance))
        )


def _lower_within_capacity(instance: Instance, vocabulary: Vocabulary, capacity: Capacity) -> Instance:
    # A basic model that exceeds `capacity` is lowered too, since that may shrink its domains enough.
    if has_only_basic_kinds(instance) and not capacity.find_exceeded_limit(instance):
        return instance
    lowered_instance = lower_instance(instance, vocabulary, capacity, yield_or_cancel)
    if message := capacity.find_exceeded_limit(lowered_instance):
        raise TooLarge(message)
    return lowered_instance
