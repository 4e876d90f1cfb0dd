"""Convert the dual bounds that a solver reports to exact objective values."""

import math
lazy from fractions import Fraction

from ...problems.instance import Objective
from ...problems.objective import scale_value
from ...solvers.runtime.context import BoundFound, SolverEvent, SolverListener

ROUNDING_TOLERANCE = 1e-6  # in units of the objective's integer expression


class BoundFilter:
    """A listener that forwards every event, except a bound that is not finite or not tighter than the last."""

    def __init__(self, objective: Objective | None, on_event: SolverListener) -> None:
        self._objective, self._on_event = objective, on_event
        self._tightest = -math.inf  # as a lower bound: negated if the objective is maximised

    def __call__(self, event: SolverEvent) -> None:
        if not isinstance(event, BoundFound):
            return self._on_event(event)
        if (objective := self._objective) is None or not math.isfinite(event.value):
            return
        value, sign = Fraction(event.value), -1 if objective.is_maximised else 1
        if event.is_scaled:
            value = (value - objective.offset) / objective.scale
        if (lower_bound := math.ceil(sign * value - Fraction(ROUNDING_TOLERANCE))) > self._tightest:
            self._tightest = lower_bound
            self._on_event(BoundFound(scale_value(objective, sign * lower_bound), is_scaled=True))
