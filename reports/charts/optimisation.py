"""The charts of an optimisation benchmark."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import median, median_low
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import (
    CaseTarget,
    Steps,
    get_objective_value,
    get_run_seconds,
    get_trace,
)
from ...harness.benchmarking.scores import Scores
from ...harness.benchmarking.summary import Summary
from ...harness.results import Result, Status
from ...problems.rationals import Rational
from ..content import optimisation
from ..content.formatting import escape_controls, format_count, format_duration
from ..content.score_tables import list_pairs
from .styles import Styles, assign_styles
from .variants import build_variant_charts
from .vega_lite import SECONDS_LABEL, Spec, add_reference_line, build_layer, build_line_chart, build_log_axis

MAX_STEPS = 60  # on a line
MAX_PLOTTED_VALUE = 10**300  # a float cannot hold much more
MIN_SECONDS = 1e-4  # a log axis has no zero
MAX_FINE_TICK_RATIO = 100  # of the ends of a time axis that has ticks between the powers of ten
OBJECTIVE_CAPTION = (
    "A line is the median over the seeds, and its band is their range. Dashes are the best known value, and a ring "
    "is a proof. Poor early solutions may be off the scale."
)

type Row = dict[str, Any]


@dataclass(frozen=True)
class SeedRange:
    """The objective values of one line's seeds from `seconds` on. None stands for no solution."""

    seconds: float
    best: Rational
    median: Rational | None
    worst: Rational | None


def iterate_score_charts(
    benchmark: Benchmark, summary: Summary, legend: bool = False
) -> Iterator[tuple[str, Spec]]:
    """Yield each chart that applies to `benchmark` with its id in the page, the objective charts last.

    `usermeta` has each title.
    """
    styles, scores, timeout = assign_styles(benchmark, summary), summary.scores, benchmark.options["timeout"]
    if not scores or not optimisation.has_solutions(scores):
        yield from build_variant_charts(benchmark, styles).items()
        return
    if any(score.mean_gap for score in scores.ranking):
        yield "gap", _build_gap_chart(styles, scores, timeout, legend)
    if scores.pairwise:
        yield "pairwise", _build_pairwise_chart(styles, scores)
    yield from build_variant_charts(benchmark, styles).items()
    for index, (case, results) in enumerate(optimisation.group_scored_results(benchmark, scores).items()):
        if chart := _build_objective_chart(styles, scores.targets[case], results, timeout):
            yield f"objective-{index}", {**chart, "usermeta": {"title": escape_controls(case)}}


def _build_time_axis(times: Sequence[float], timeout: float) -> Spec:
    """Build a log axis from the last tick before `times` to `timeout`."""
    first_seconds = min([*times, timeout / 10]) * 0.9
    axis = build_log_axis("time", [first_seconds, timeout], SECONDS_LABEL)
    ticks = axis["axis"]["values"]
    if timeout / first_seconds < MAX_FINE_TICK_RATIO:
        ticks = [factor * tick for tick in ticks for factor in (1, 3)]
    start = max((tick for tick in ticks if tick <= first_seconds), default=first_seconds)
    axis["scale"] |= {"domain": [start, timeout], "nice": False}
    axis["axis"]["values"] = [*(tick for tick in ticks if start <= tick < timeout / 2), timeout]
    return axis


def _sample_indices(times: Sequence[float]) -> list[int]:
    """Select the last of `times` in each of MAX_STEPS intervals of a log axis, and the first of all."""
    if len(times) <= MAX_STEPS:
        return list(range(len(times)))
    logarithms = [math.log(max(seconds, MIN_SECONDS)) for seconds in times]
    width = (logarithms[-1] - logarithms[0]) / MAX_STEPS or 1
    last_indices = {(value - logarithms[0]) // width: index for index, value in enumerate(logarithms)}
    return sorted({0, *last_indices.values()})


def _build_step_chart(styles: Styles, rows: Sequence[Row], x: Spec, y: Spec, legend: bool = False) -> Spec:
    chart = build_line_chart(styles, rows, x, y, legend)
    line, marks = chart["layer"][:2]
    line["mark"]["interpolate"] = "step-after"
    marks["transform"].append({"filter": {"field": "marked", "equal": True}})
    return chart


def _build_gap_chart(styles: Styles, scores: Scores, timeout: float, legend: bool) -> Spec:
    times = [max(seconds, MIN_SECONDS) for score in scores.ranking for seconds, _ in score.mean_gap[1:2]]
    x = _build_time_axis(times, timeout)
    rows = [
        row
        for score in scores.ranking
        for row in _iterate_gap_rows(score.solver, score.mean_gap, *x["scale"]["domain"])
    ]
    y = {
        "title": "mean primal gap",
        "scale": {"type": "sqrt", "domain": [0, 1]},
        "axis": {"format": ".0%", "values": [0, 0.01, 0.05, 0.1, 0.25, 0.5, 1]},
    }
    chart = _build_step_chart(styles, rows, x, y, legend)
    return {**chart, "usermeta": {"title": "Mean primal gap over time"}}


def _iterate_gap_rows(line: str, steps: Steps, start: float, timeout: float) -> Iterator[Row]:
    first_step, *changes = steps
    sampled = [
        first_step,
        *(changes[index] for index in _sample_indices([seconds for seconds, _ in changes])),
    ]
    for index, (seconds, gap) in enumerate([*sampled, (timeout, steps[-1][1])]):
        yield {
            "solver": escape_controls(line),
            "kind": "measured",
            "x": max(seconds, start),
            "y": gap,
            "marked": index == len(sampled),
            "tip": f"{gap:.2%} at {format_duration(seconds)}" if index else None,
        }


def compute_seed_ranges(results: Sequence[Result], is_maximised: bool, timeout: float) -> list[SeedRange]:
    """Return the best, median and worst value of `results` at each time when one of them improves."""
    traces = [
        [(min(max(seconds, MIN_SECONDS), timeout), value) for seconds, value in get_trace(result, timeout)]
        for result in results
    ]
    times = sorted({seconds for trace in traces for seconds, _ in trace})
    ranges = []
    for seconds in (times[index] for index in _sample_indices(times)):
        counts = (bisect_right(trace, seconds, key=itemgetter(0)) for trace in traces)
        values = sorted(
            (trace[count - 1][1] for trace, count in zip(traces, counts, strict=True) if count),
            reverse=is_maximised,
        )
        padded = [*values, *[None] * (len(traces) - len(values))]
        ranges.append(SeedRange(seconds, values[0], padded[(len(padded) - 1) // 2], padded[-1]))
    return ranges


def _build_objective_chart(
    styles: Styles, target: CaseTarget, line_results: optimisation.LineResults, timeout: float
) -> Spec | None:
    is_maximised = bool(target.is_maximised)
    ranges = {
        line: steps
        for line, results in line_results.items()
        if (steps := compute_seed_ranges(results, is_maximised, timeout))
    }
    if not ranges or target.best_known is None:
        return None
    values = [
        value
        for steps in ranges.values()
        for step in steps
        for value in (step.best, step.median, step.worst)
        if value is not None
    ]
    if max(map(abs, [*values, target.best_known])) > MAX_PLOTTED_VALUE:
        return None
    # A first solution can be orders of magnitude worse than the last, and would flatten every line.
    final_values = (get_objective_value(result) for results in line_results.values() for result in results)
    visible = [target.best_known, median_low(values), *(value for value in final_values if value is not None)]
    low, high = float(min(visible)), float(max(visible))
    span = high - low or float(max(values) - min(values)) or max(abs(high) / 10, 1)
    if is_maximised:
        low, high = max(low - span, float(min(values)) - span / 10), high + span / 10
    else:
        low, high = low - span / 10, min(high + span, float(max(values)) + span / 10)
    rows = []
    for line, steps in ranges.items():
        for row in (
            *_iterate_objective_rows(steps, timeout, low if is_maximised else high),
            *_iterate_proof_rows(line_results[line], timeout),
        ):
            tip = row["tip"] if low <= row["y"] <= high else None
            rows.append({**row, "solver": escape_controls(line), "tip": tip})
    is_integer = all(isinstance(value, int) for value in values)
    y = {
        "title": "objective (maximised)" if is_maximised else "objective (minimised)",
        "scale": {"domain": [low, high], "nice": False, "zero": False},
        "axis": {"tickCount": 5, "format": ",.12~g", **({"tickMinStep": 1} if is_integer else {})},
    }
    x = _build_time_axis([row["x"] for row in rows], timeout)
    chart = _build_step_chart(styles, rows, x, y)
    chart["layer"][0]["mark"]["clip"] = True  # early values may be off the scale
    band = {"type": "area", "interpolate": "step-after", "opacity": 0.16, "clip": True}
    chart["layer"].insert(0, build_layer(["band"], band, {"y2": {"field": "worst"}}))
    chart["layer"].append(build_layer(["proof"], {"type": "point", "size": 150, "opacity": 1}))
    return add_reference_line({**chart, "height": 220}, "y", float(target.best_known))


def _iterate_objective_rows(steps: Sequence[SeedRange], timeout: float, edge: float) -> Iterator[Row]:
    """Yield a line and its band. While a seed has no solution, the band extends to `edge`."""
    for index, (seconds, step) in enumerate(
        [*((step.seconds, step) for step in steps), (timeout, steps[-1])]
    ):
        best, middle, worst = (
            format_count(value) or "none" for value in (step.best, step.median, step.worst)
        )
        tip = f"{middle} at {format_duration(seconds)}"
        if step.best != step.worst:
            tip += f" (best seed {best}, worst {worst})"
        yield {
            "kind": "band",
            "x": seconds,
            "y": float(step.best),
            "worst": edge if step.worst is None else float(step.worst),
            "tip": tip if step.median is None else None,
        }
        if step.median is not None:
            is_last = index == len(steps)
            yield {"kind": "measured", "x": seconds, "y": float(step.median), "tip": tip, "marked": is_last}


def _iterate_proof_rows(results: Sequence[Result], timeout: float) -> Iterator[Row]:
    proofs = [
        (result, result.optimum)
        for result in results
        if result.optimum is not None and get_objective_value(result) is not None
    ]
    if proofs:
        seconds = median(get_run_seconds(result, timeout) for result, _ in proofs)
        tip = f"proved in {format_duration(seconds)}"
        if len(results) > 1:
            tip += f", by {len(proofs)} of {len(results)} seeds"
        if any(result.status is not Status.OK for result, _ in proofs):
            tip += ", unconfirmed"
        yield {"kind": "proof", "x": max(seconds, MIN_SECONDS), "y": float(proofs[0][1]), "tip": tip}


def _build_pairwise_chart(styles: Styles, scores: Scores) -> Spec:
    rows = [
        {
            "solver": escape_controls(pair.solver),
            "kind": "measured",
            "label": [styles[pair.solver].short_name, f"against {styles[pair.opponent].short_name}"],
            "x": pair.win_rate,
            "y": index,
            "low": pair.low,
            "high": pair.high,
            "tip": f"against {escape_controls(pair.opponent)}: {optimisation.describe_win_rate(pair)}",
        }
        for index, pair in enumerate(list_pairs(scores))
    ]
    x = {
        "title": "win rate",
        "scale": {"domain": [0, 1]},
        "axis": {"format": ".0%", "values": [0, 0.25, 0.5, 0.75, 1]},
    }
    y = {"type": "ordinal", "scale": {"domain": list(range(len(rows)))}, "axis": None}
    chart = build_line_chart(styles, rows, x, y)
    interval = {"x": {"field": "low", "type": "quantitative"}, "x2": {"field": "high"}}
    label = {"type": "text", "align": "left", "dy": -29, "limit": {"expr": "width"}}
    encoding = chart["encoding"]
    colour = {"color": encoding["color"]}
    chart["encoding"] = {channel: encoding[channel] for channel in ("x", "y")}
    chart["layer"] = [
        build_layer(["measured"], {"type": "rule", "strokeWidth": 3}, interval | colour),
        build_layer(["measured"], {"type": "point", "filled": True, "size": 110, "opacity": 1}, colour),
        build_layer(["measured"], label, {"x": {"value": 0}, "text": {"field": "label"}}),
    ]
    chart |= {"height": 72 * len(rows), "usermeta": {"title": "Pairwise wins"}}
    return add_reference_line(chart, "x", 0.5)
