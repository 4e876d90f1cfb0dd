"""Convert results to another machine speed. A machine that is k times slower multiplies every time by k."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from ..results import Result, Status
from .primal_gaps import get_run_seconds

_SPEED_DEPENDENT_STATUSES = frozenset({Status.OK, Status.UNCONFIRMED, Status.TIMEOUT, Status.SKIPPED})


def fill_skipped_calibrations(results: Sequence[Result]) -> Iterator[Result]:
    """Yield `results`. A skipped size gets the calibration of the run whose timeout caused the skip."""
    latest_yardsticks: dict[tuple[str, int | None], tuple[float, ...]] = {}
    for result in results:
        key = result.line, result.seed
        if result.status is Status.SKIPPED:
            yield replace(result, yardsticks=latest_yardsticks.get(key, ()))
        else:
            latest_yardsticks[key] = result.yardsticks if result.status is Status.TIMEOUT else ()
            yield result


def get_calibration_seconds(results: Sequence[Result]) -> float | None:
    """Return the median calibration time of `results`. None if one has none, or has a status that no speed explains."""
    if results and all(
        result.yardsticks and result.status in _SPEED_DEPENDENT_STATUSES for result in results
    ):
        return median(median(result.yardsticks) for result in results)
    return None


def rescale_result(result: Result, calibration_seconds: float, timeout: float) -> Result:
    """Return `result` as on a machine with `calibration_seconds`, without what that would find after `timeout`."""
    factor = calibration_seconds / median(result.yardsticks)
    samples = tuple(seconds * factor for seconds in result.samples)
    if len(samples) == len(result.yardsticks):  # the speed can change between rounds
        rounds = zip(result.samples, result.yardsticks, strict=True)
        samples = tuple(seconds * calibration_seconds / yardstick for seconds, yardstick in rounds)
    incumbents = tuple(
        (seconds * factor, value) for seconds, value in result.incumbents if seconds * factor <= timeout
    )
    best = result.best
    if len(incumbents) < len(result.incumbents):
        best = incumbents[-1][1] if incumbents else None
    rescaled = replace(result, incumbents=incumbents, best=best)
    if result.answer is None:
        return rescaled
    seconds = median(samples) if samples else get_run_seconds(result, timeout) * factor
    if seconds > timeout:
        return replace(rescaled.replace_answer(None), status=Status.TIMEOUT, seconds=None, samples=())
    return replace(
        rescaled,
        samples=samples,
        seconds=seconds if samples else None,
        run_seconds=result.run_seconds and seconds,
    )
