"""The trace of an optimisation run: its objective value over time."""

from collections.abc import Iterable
from operator import itemgetter

from ...problems import Instance, Solution
from ...problems.objective import evaluate_unscaled_objective, scale_value
from ...problems.rationals import Rational


def build_trace(
    instance: Instance, timed_solutions: Iterable[tuple[float, Solution]]
) -> tuple[tuple[float, Rational], ...]:
    """Return the seconds and the objective value of each strictly improving one of the valid `timed_solutions`."""
    if (objective := instance.objective) is None:
        return ()
    sign, best_value, trace = -1 if objective.is_maximised else 1, None, []
    for seconds, solution in sorted(timed_solutions, key=itemgetter(0)):
        value = evaluate_unscaled_objective(instance, solution)
        if best_value is None or sign * value < sign * best_value:
            best_value = value
            trace.append((seconds, scale_value(objective, value)))
    return tuple(trace)
