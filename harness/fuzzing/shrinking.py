"""Shrink a failing instance with the passes of `reduce`, and a test that the campaign supplies."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ...problems import Instance
from ...solvers.runtime.clock import clock
from ..reduction.formats.instance_model import InstanceModel
from ..reduction.model import Assignment, ReducibleModel
from ..reduction.passes import BudgetExhausted, Guidance, reduce_model


def shrink_instance(instance: Instance, has_failure: Callable[[Instance], bool], timeout: float) -> Instance:
    """Take any simpler instance that `has_failure`, until there is none or `timeout` expires."""
    test = _PredicateTest(InstanceModel.from_instance(instance), has_failure, clock() + timeout)
    with suppress(BudgetExhausted):
        reduce_model(test)
    return test.model.read_instance().instance


class _PredicateTest:
    guidance, slot_count = Guidance(), 1

    def __init__(
        self, model: ReducibleModel, has_failure: Callable[[Instance], bool], deadline: float
    ) -> None:
        self.model, self._has_failure, self._deadline = model, has_failure, deadline

    def accept_first(
        self, models: Sequence[ReducibleModel], retained_witness: Assignment | None
    ) -> int | None:
        current = self.model.read_instance().instance
        for index, model in enumerate(models):
            if clock() > self._deadline:
                raise BudgetExhausted
            instance = model.read_instance().instance
            if instance == current:
                return index
            if (instance.objective is None) == (current.objective is None) and self._has_failure(instance):
                self.model = model
                return index
        return None
