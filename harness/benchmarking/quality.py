"""Compare the solutions of one line on one optimisation case in two benchmarks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
lazy from fractions import Fraction

from ...problems.rationals import Rational
from ..results import Result
from .primal_gaps import CaseTarget, compute_primal_gap, compute_primal_integral, get_objective_value
from .statistics import (
    MIN_RELIABLE_ROUNDS,
    WIDENING,
    Ratio,
    estimate_median,
    estimate_ratio,
    select_median_bounds,
)

MIN_INTEGRAL_CHANGE = 0.01  # less is the jitter in the time of the first solution
MAX_LATE_GAP = 0.05  # a larger loss is never attributed to the time limit

type _Cost = Rational | float
"""An objective value, negated if it is maximised. Infinite for a run without a solution."""


class Trend(Enum):
    SAME = auto()
    BETTER = auto()
    WORSE = auto()
    MAYBE_WORSE = auto()


@dataclass(frozen=True)
class QualityChange:
    best_known: Rational | None
    """Over both benchmarks."""
    old_values: Sequence[Rational | None]
    """The objective value of each seed."""
    new_values: Sequence[Rational | None]
    objective_trend: Trend
    has_worse_median: bool
    """The median objective or primal integral is worse beyond the threshold, even if the intervals overlap."""
    integral_trend: Trend = Trend.SAME
    integrals: tuple[float, float] | None = None
    """The old and the new median primal integral, over the shorter time limit. None if a run has no trace."""
    integral_ratio: Ratio | None = None


def compare_quality(
    old: Sequence[Result],
    new: Sequence[Result],
    target: CaseTarget,
    timeouts: tuple[float, float],
    threshold: float,
) -> QualityChange | None:
    """Compare the seeds' results `old` and `new` against the `target` that both benchmarks share.

    `timeouts` has the old and the new time limit. Return None if neither has a solution, or values have no order.
    """
    old_values, new_values = (list(map(get_objective_value, results)) for results in (old, new))
    if target.best_known is None or all(value is None for value in (*old_values, *new_values)):
        return None
    new_costs = _sort_costs(new_values, target)
    trend = _compare_costs(_sort_costs(old_values, target), new_costs)
    early_values = [_get_value_at(result, timeouts[0] / threshold) for result in old]
    early_trend = _compare_costs(_sort_costs(early_values, target), new_costs)
    if trend is Trend.WORSE and early_trend is not Trend.WORSE and _is_gap_small(old_values, new_values):
        trend = Trend.MAYBE_WORSE
    has_worse_median = early_trend in (Trend.WORSE, Trend.MAYBE_WORSE)
    if any(result.best is not None and not result.incumbents for result in (*old, *new)):
        return QualityChange(target.best_known, old_values, new_values, trend, has_worse_median)
    before, after = (
        estimate_median(
            [compute_primal_integral(result, target.best_known, min(timeouts)) for result in results]
        )
        for results in (old, new)
    )
    ratio, integral_trend = estimate_ratio(after, before), Trend.SAME
    if abs(after.median - before.median) >= MIN_INTEGRAL_CHANGE:
        has_worse_median |= ratio.value > threshold
        if ratio.low > threshold:
            integral_trend = Trend.WORSE
        elif ratio.high < 1 / threshold:
            integral_trend = Trend.BETTER
    return QualityChange(
        target.best_known,
        old_values,
        new_values,
        trend,
        has_worse_median,
        integral_trend,
        (before.median, after.median),
        ratio,
    )


def _sort_costs(values: Sequence[Rational | None], target: CaseTarget) -> list[_Cost]:
    sign = -1 if target.is_maximised else 1
    return sorted(math.inf if value is None else sign * value for value in values)


def _compare_costs(old: Sequence[_Cost], new: Sequence[_Cost]) -> Trend:
    """Compare the sorted costs `old` and `new`. They differ only if the intervals of their medians are disjoint."""
    (old_low, old_high), (new_low, new_high) = _compute_interval(old), _compute_interval(new)
    if new_low > old_high:
        return Trend.WORSE
    if new_high < old_low:
        return Trend.BETTER
    return Trend.MAYBE_WORSE if new[(len(new) - 1) // 2] > select_median_bounds(old)[1] else Trend.SAME


def _compute_interval(costs: Sequence[_Cost]) -> tuple[_Cost, _Cost]:
    """Return the interval of the median of the sorted `costs`. As for times, the range of a few is widened."""
    low, high = select_median_bounds(costs)
    finite_costs = [cost for cost in costs if cost != math.inf]
    if len(costs) >= MIN_RELIABLE_ROUNDS or not finite_costs:
        return low, high
    margin = Fraction(WIDENING) * (finite_costs[-1] - finite_costs[0])
    return low - margin, high + margin


def _get_value_at(result: Result, cutoff_seconds: float) -> Rational | None:
    """Return the objective value of `result` at `cutoff_seconds` or, if it has no trace, its final value."""
    if not result.incumbents:
        return get_objective_value(result)
    return next((value for seconds, value in reversed(result.incumbents) if seconds <= cutoff_seconds), None)


def _is_gap_small(old_values: Sequence[Rational | None], new_values: Sequence[Rational | None]) -> bool:
    """Return whether each solution of `new_values` is within MAX_LATE_GAP of all `old_values`."""
    return all(
        new_value is None or compute_primal_gap(old_value, new_value) <= MAX_LATE_GAP
        for old_value in old_values
        for new_value in new_values
    )
