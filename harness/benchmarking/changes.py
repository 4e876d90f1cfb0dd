"""Classify the change of one line on one case between two benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median

from ..results import FAILURE_STATUSES, Result, Status
from .calibration import get_calibration_seconds, rescale_result
from .primal_gaps import CaseTarget, accept_unconfirmed_proof
from .quality import QualityChange, Trend, compare_quality
from .statistics import Ratio, estimate_median, estimate_ratio

MIN_CHANGE_SECONDS = 1e-3  # caches and clock speed cause shorter differences


class Change(StrEnum):
    SAME = "same"
    FASTER = "faster"
    SLOWER = "slower"
    MAYBE_SLOWER = "maybe-slower"
    SLOWER_MACHINE = "slower-machine"
    UNCLEAR = "unclear"
    COUNT_CHANGED = "count-changed"
    NO_LONGER_FINISHES = "no-longer-finishes"
    NOW_FAULTY = "now-faulty"
    NOW_FINISHES = "now-finishes"
    NEAR_LIMIT = "near-limit"
    ONLY_IN_OLD = "only-in-old"
    ONLY_IN_NEW = "only-in-new"
    WORSE_OBJECTIVE = "worse-objective"
    MAYBE_WORSE = "maybe-worse"
    BETTER_OBJECTIVE = "better-objective"
    WORSE_PRIMAL_INTEGRAL = "worse-primal-integral"
    BETTER_PRIMAL_INTEGRAL = "better-primal-integral"


REGRESSIONS = frozenset(
    {
        Change.SLOWER,
        Change.COUNT_CHANGED,
        Change.NO_LONGER_FINISHES,
        Change.NOW_FAULTY,
        Change.WORSE_OBJECTIVE,
        Change.WORSE_PRIMAL_INTEGRAL,
    }
)
_SPEED_DEPENDENT_CHANGES = (REGRESSIONS | {Change.MAYBE_SLOWER}) - {Change.COUNT_CHANGED, Change.NOW_FAULTY}


@dataclass(frozen=True)
class Difference:
    solver: str
    """The name of the line."""
    case: str
    n: int | None
    change: Change
    old: Result | None
    """With seeds, one result that stands for them all, with a sample for each."""
    new: Result | None
    ratio: Ratio | None = None
    """The new time over the old one."""
    quality: QualityChange | None = None
    """For an optimisation case on which either run has a solution."""
    is_model_changed: bool = False
    """The two cases have the same label, but different content."""
    machine_slowdown: float | None = None
    """For a change that the machine's speed could cause, the new calibration time over the old one."""


def compare_seeds(
    old_seeds: Sequence[Result],
    new_seeds: Sequence[Result],
    target: CaseTarget | None,
    timeouts: tuple[float, float],
    threshold: float,
) -> Difference:
    """Compare the seeds' results of one line on one case. A regression must also hold at equal machine speed.

    `target` is None unless both runs optimise the case. `timeouts` has the old and the new limit.
    """
    difference = _compare_as_measured(old_seeds, new_seeds, target, timeouts, threshold)
    old_calibration, new_calibration = map(get_calibration_seconds, (old_seeds, new_seeds))
    if old_calibration is None or new_calibration is None:
        return difference

    def compare_at_speed(calibration_seconds: float) -> Difference:
        old, new = (
            [rescale_result(result, calibration_seconds, timeout) for result in seeds]
            for seeds, timeout in zip((old_seeds, new_seeds), timeouts, strict=True)
        )
        return _compare_as_measured(old, new, target, timeouts, threshold)

    machine_slowdown = new_calibration / old_calibration
    is_measured = difference.ratio or difference.quality
    if is_measured and difference.change not in REGRESSIONS and machine_slowdown < 1 / threshold:
        if compare_at_speed(old_calibration).change in REGRESSIONS:  # the faster machine may hide it
            return replace(difference, change=Change.UNCLEAR, machine_slowdown=machine_slowdown)
    elif difference.change in _SPEED_DEPENDENT_CHANGES:
        change = _attribute_change(difference.change, compare_at_speed(new_calibration), threshold)
        return replace(difference, change=change, machine_slowdown=machine_slowdown)
    return difference


def _attribute_change(change: Change, calibrated: Difference, threshold: float) -> Change:
    """Attribute the measured `change` to the solver or the machine, given the `calibrated` comparison."""
    ratio, quality = calibrated.ratio, calibrated.quality
    is_explained = bool(ratio or quality) and not (
        calibrated.change in REGRESSIONS
        or (ratio and ratio.value > threshold)
        or (quality and quality.has_worse_median)
    )
    if is_explained:
        return Change.SLOWER_MACHINE
    if change is Change.MAYBE_SLOWER:
        return change
    return calibrated.change if calibrated.change in REGRESSIONS else Change.UNCLEAR


def _compare_as_measured(
    old_seeds: Sequence[Result],
    new_seeds: Sequence[Result],
    target: CaseTarget | None,
    timeouts: tuple[float, float],
    threshold: float,
) -> Difference:
    old, new = _merge_seeds(old_seeds, timeouts[0]), _merge_seeds(new_seeds, timeouts[1])
    change, ratio = _classify_change(
        old and accept_unconfirmed_proof(old), new and accept_unconfirmed_proof(new), threshold, timeouts[1]
    )
    if change is Change.SAME and _is_mostly_finished(old_seeds) and not _is_mostly_finished(new_seeds):
        change = Change.MAYBE_SLOWER
    quality = target and compare_quality(old_seeds, new_seeds, target, timeouts, threshold)
    if quality:
        change = _combine_changes(change, quality)
    result = (new_seeds or old_seeds)[0]
    return Difference(result.line, result.case, result.n, change, old, new, ratio, quality)


def _is_mostly_finished(results: Sequence[Result]) -> bool:
    return 2 * sum(result.answer is not None for result in results) > len(results)


def _merge_seeds(results: Sequence[Result], timeout: float) -> Result | None:
    """Return a failure among `results`, or else one result with each seed's time. An unfinished seed has `timeout`."""
    if len(results) <= 1:
        return results[0] if results else None
    if failure := next((result for result in results if result.status in FAILURE_STATUSES), None):
        return failure
    finished = [result for result in map(accept_unconfirmed_proof, results) if result.status is Status.OK]
    if not finished:
        return max(results, key=lambda result: result.answer is not None)
    unfinished_count = len(results) - len(finished)
    samples = (*(median(result.samples) for result in finished), *[timeout] * unfinished_count)
    return replace(finished[0], seed=None, seconds=median(samples), samples=samples)


def _combine_changes(time_change: Change, quality: QualityChange) -> Change:
    """Return the most severe of `time_change` and the changes in `quality`."""
    if time_change in REGRESSIONS:
        return time_change
    if quality.objective_trend is Trend.WORSE:
        return Change.WORSE_OBJECTIVE
    if quality.integral_trend is Trend.WORSE:
        return Change.WORSE_PRIMAL_INTEGRAL
    if time_change is not Change.SAME:
        return time_change
    if quality.objective_trend is Trend.MAYBE_WORSE:
        return Change.MAYBE_WORSE
    if quality.objective_trend is Trend.BETTER:
        return Change.BETTER_OBJECTIVE
    return Change.BETTER_PRIMAL_INTEGRAL if quality.integral_trend is Trend.BETTER else Change.SAME


def _classify_change(
    old: Result | None, new: Result | None, threshold: float, timeout: float
) -> tuple[Change, Ratio | None]:
    if old is None or new is None:
        return Change.ONLY_IN_NEW if old is None else Change.ONLY_IN_OLD, None
    if None not in (old.answer, new.answer) and old.answer != new.answer:
        return Change.COUNT_CHANGED, None
    if new.status in FAILURE_STATUSES and old.status not in FAILURE_STATUSES:
        return Change.NOW_FAULTY, None
    if old.status is not Status.OK:
        if old.status is Status.UNCONFIRMED and new.answer is None:
            return Change.NO_LONGER_FINISHES, None
        return Change.NOW_FINISHES if new.status is Status.OK else Change.SAME, None
    before = estimate_median(old.samples)
    if new.status is Status.TIMEOUT and before.high * threshold > timeout > before.low:
        return Change.NEAR_LIMIT, None  # a slow-down within the threshold explains it
    if new.status is Status.UNCONFIRMED and new.answer is not None:
        return Change.UNCLEAR, None  # the solver that confirmed its count did not finish, so it has no time
    if new.status is not Status.OK:
        return Change.NO_LONGER_FINISHES, None
    after = estimate_median(new.samples)
    ratio, is_measurable = (
        estimate_ratio(after, before),
        abs(after.median - before.median) >= MIN_CHANGE_SECONDS,
    )
    if is_measurable and ratio.low > threshold:
        return Change.SLOWER, ratio
    if is_measurable and ratio.value > threshold and ratio.low > 1:
        return Change.MAYBE_SLOWER, ratio
    return Change.FASTER if is_measurable and ratio.high < 1 / threshold else Change.SAME, ratio
