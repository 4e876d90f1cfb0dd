"""Merge a solver's results on one case, one for each seed, into the single result that a table cell shows."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from statistics import median

from ...harness.results import FAILURE_STATUSES, Result, Status, group_by_solver_and_case
from ...problems.rationals import Rational
from .formatting import format_count


@dataclass(frozen=True)
class MergedResult(Result):
    """The result with the most severe status among `seed_results`. If all are `ok`, each seed's time is a sample."""

    seed_results: Sequence[Result] = ()


def merge_seeds(results: Iterable[Result]) -> list[Result]:
    """Return one result for each solver and case of `results`, in order of first appearance."""
    return [
        group[0] if len(group) == 1 else _merge_results(group) for group in group_by_solver_and_case(results)
    ]


def _merge_results(results: Sequence[Result]) -> MergedResult:
    worst = max(
        results, key=lambda result: (result.status in FAILURE_STATUSES, result.status is not Status.OK)
    )
    values = {field.name: getattr(worst, field.name) for field in fields(Result)}
    merged = MergedResult(**values, seed_results=results)
    if run_times := [result.run_seconds for result in results if result.run_seconds is not None]:
        merged = replace(merged, run_seconds=median(run_times))
    if worst.status is not Status.OK:
        expected = (result.answer if result.status is Status.OK else result.expected for result in results)
        return replace(merged, expected=next((answer for answer in expected if answer is not None), None))
    # The rounds of one seed are not independent samples, and would make the interval too narrow.
    samples = tuple(median(result.samples) for result in results if result.samples)
    return replace(merged, samples=samples, seconds=median(samples) if samples else worst.seconds)


def format_mixed_cell(result: Result, format_result: Callable[[Result], str]) -> str:
    """Format the cell of a `result` whose seeds differ in status or value. Return "" for any other."""
    if not isinstance(result, MergedResult) or result.status is Status.OK:
        return ""
    runs = result.seed_results
    status_counts = Counter(run.status for run in runs)
    if result.status in FAILURE_STATUSES:
        return f"{format_result(result)} in {status_counts[result.status]} of {len(runs)} seeds"
    values = [run.best for run in runs if run.best is not None]
    if len(status_counts) > 1:
        statuses = ", ".join(f"{count} {status}" for status, count in sorted(status_counts.items()))
        return f"{statuses}; {format_value_range(values)}" if len(set(values)) > 1 else statuses
    if result.status is Status.UNCONFIRMED or not values:
        return ""
    suffix = f" in {len(values)} of {len(runs)} seeds" if len(values) < len(runs) else ""
    return f"{result.status}, {format_value_range(values)} unproved{suffix}"


def format_value_range(values: Sequence[Rational]) -> str:
    low, high = min(values), max(values)
    return format_count(low) if low == high else f"{format_count(low)} to {format_count(high)}"
