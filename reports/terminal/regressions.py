"""The output of `compare`."""

from collections.abc import Sequence
from statistics import median

from ...harness.benchmarking.changes import REGRESSIONS, Change, Difference
from ...harness.benchmarking.statistics import Ratio
from ...harness.commands.compare import Comparison
from ...harness.results import Result, Verdict
from ...problems.rationals import Rational
from ..content.formatting import format_cases, format_count, format_duration, format_percentage, format_ratio
from ..content.seeds import format_value_range
from .console import print_line, print_table, print_verdict, style_text
from .text_tables import MAX_PRINTED_ROWS

_SEVERITIES = {
    Change.SAME: "quiet",
    **dict.fromkeys((Change.FASTER, Change.BETTER_OBJECTIVE, Change.BETTER_PRIMAL_INTEGRAL), "good"),
    **dict.fromkeys(REGRESSIONS, "bad"),
}
_OBJECTIVE_CHANGES = frozenset({Change.WORSE_OBJECTIVE, Change.MAYBE_WORSE, Change.BETTER_OBJECTIVE})
_NEUTRAL_CHANGES = frozenset({Change.SAME, Change.SLOWER_MACHINE, Change.UNCLEAR})
_INTEGRAL_CHANGES = frozenset({Change.WORSE_PRIMAL_INTEGRAL, Change.BETTER_PRIMAL_INTEGRAL})


def print_comparison(comparison: Comparison) -> None:
    rows, is_long = [], len({difference.case for difference in comparison.differences}) > MAX_PRINTED_ROWS
    for difference in comparison.differences:
        if is_long and difference.change is Change.SAME:
            continue
        change = style_text(difference.change.replace("-", " "), _SEVERITIES.get(difference.change, "warn"))
        rows.append([difference.solver, difference.case, *_format_cells(difference), change])
    print_table(["solver", "case", "old", "new", "new / old", ""], rows, left_columns=[0, 1, 5])
    print_line()
    if unchanged_count := len(comparison.differences) - len(rows):
        print_line(f"{unchanged_count:,} results are the same, and are not listed.", "quiet")
    slowdowns = [
        difference.machine_slowdown for difference in comparison.differences if difference.machine_slowdown
    ]
    slowdown = median(slowdowns or [1])
    if (speed_ratio := max(slowdown, 1 / slowdown)) > comparison.threshold:
        direction = "slower" if slowdown > 1 else "faster"
        print_line(f"The machine was {format_ratio(speed_ratio)} {direction} in the new run.", "warn")
    for key, (old, new) in comparison.changed_settings.items():
        print_line(f"The runs differ in {key}: {old}, then {new}.", "warn")
    if changed_results := [
        difference.new
        for difference in comparison.differences
        if difference.new and difference.is_model_changed
    ]:
        print_line(f"The model has changed at {format_cases(changed_results, False, str)}.", "warn")
    regressions = sum(difference.change in REGRESSIONS for difference in comparison.differences)
    reasons = {
        Verdict.AGREE: f"no regression beyond the noise and {comparison.threshold:g}×",
        Verdict.DISAGREE: f"{regressions} {'regression' if regressions == 1 else 'regressions'}",
        Verdict.INCONCLUSIVE: comparison.inconclusive_reason,
    }
    print_verdict(comparison.verdict, reasons[comparison.verdict])


def _format_cells(difference: Difference) -> list[str]:
    """Format the old measure, the new one and their ratio, for the measure that decided the change."""
    change, quality = difference.change, difference.quality
    if quality and quality.integrals and change in _INTEGRAL_CHANGES:
        return [
            *map(format_percentage, quality.integrals),
            _format_interval(quality.integral_ratio),
        ]
    if quality and (change in _OBJECTIVE_CHANGES or (change in _NEUTRAL_CHANGES and not difference.ratio)):
        return [_format_values(quality.old_values), _format_values(quality.new_values), ""]
    cells = (
        _format_result(result, change is Change.COUNT_CHANGED) for result in (difference.old, difference.new)
    )
    return [*cells, _format_interval(difference.ratio)]


def _format_result(result: Result | None, shows_count: bool) -> str:
    if result is None:
        return "missing"
    if shows_count or result.seconds is None:
        return (
            f"{format_count(result.best if result.answer is None else result.answer)} {result.status}".strip()
        )
    return format_duration(result.seconds)


def _format_values(values: Sequence[Rational | None]) -> str:
    if not (objectives := [value for value in values if value is not None]):
        return "no solution"
    suffix = f" in {len(objectives)} of {len(values)} seeds" if len(objectives) < len(values) else ""
    return format_value_range(objectives) + suffix


def _format_interval(ratio: Ratio | None) -> str:
    return f"{format_ratio(ratio.value)} ({ratio.low:.2f} to {ratio.high:.2f})" if ratio else ""
