"""Scheduling constraints of OR-Tools and CPMpy that have no node class."""

from collections.abc import Sequence
from typing import Any

from ...nodes import And, Constraint, Cumulative, IfThenElse
from ...nodes.sums import sum_expressions

Presences = Sequence[Any]
"""For each task, its presence literal, or None if the task is mandatory."""


def build_optional_cumulative(
    starts: Sequence[Any],
    durations: Sequence[Any],
    demands: Sequence[Any],
    capacity: Any,
    presences: Presences,
) -> Constraint:
    return Cumulative(starts, _mask_absent(durations, presences), _mask_absent(demands, presences), capacity)


def build_reservoir(
    times: Sequence[Any], changes: Sequence[Any], min_level: int, max_level: int, presences: Presences
) -> Constraint:
    """Keep a level that starts at 0 within `min_level`..`max_level` after all `changes` at each of `times`."""
    events = list(zip(times, _mask_absent(changes, presences), strict=True))
    levels = (
        sum_expressions(IfThenElse(time <= current_time, change, 0) for time, change in events)
        for current_time in times
    )
    return And([min_level <= 0 <= max_level, *([level >= min_level, level <= max_level] for level in levels)])


def _mask_absent(amounts: Sequence[Any], presences: Presences) -> list[Any]:
    pairs = zip(amounts, presences, strict=True)
    return [amount if presence is None else IfThenElse(presence, amount, 0) for amount, presence in pairs]
