"""The charts of a series of sizes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.statistics import estimate_ratio
from ...harness.benchmarking.summary import Summary
from ...harness.results import LIMIT_STATUSES, Status
from ..content.formatting import (
    escape_controls,
    format_count,
    format_duration,
    format_megabytes,
    format_ratio,
)
from .styles import BOXED_CROSS, CROSS, assign_styles
from .vega_lite import (
    LINE_OFFSET,
    SECONDS_LABEL,
    STEP_LINE,
    Spec,
    build_integer_axis,
    build_layer,
    build_line_chart,
    build_log_axis,
    build_style_encoding,
)

LIMIT_SHAPES = {Status.TIMEOUT: CROSS, Status.OUT_OF_MEMORY: BOXED_CROSS}


def build_time_chart(benchmark: Benchmark, summary: Summary, legend: bool = False) -> Spec:
    answers = {(result.solver, result.n): result for result in benchmark.results}
    rows = []
    for solver_summary in summary.ranking:
        for n, time in solver_summary.times.items():
            result = answers[solver_summary.solver, n]
            noun = "rounds" if time.rounds > 1 else "round"
            interval = f"{format_duration(time.low)} to {format_duration(time.high)}, {time.rounds} {noun}"
            tip = f"{format_duration(time.median)} ({interval}), {result.question} {format_count(result.answer)}"
            rows.append(
                {
                    **_build_point(solver_summary.solver, n, time.median, tip),
                    "low": time.low,
                    "high": time.high,
                }
            )
    rows += _iterate_limit_points(benchmark, summary)
    for solver_summary in summary.ranking:
        if growth := solver_summary.growth:
            n, predicted = solver_summary.largest_n, growth.predicted_seconds
            rows.append(
                {
                    **_build_point(solver_summary.solver, n, solver_summary.times[n].median, "", "lead-in"),
                    "tip": None,
                }
            )
            tip = f"predicted, not measured: {format_duration(predicted)}"
            rows.append(_build_point(solver_summary.solver, growth.next_n, predicted, tip, "predicted"))
    spans = [row.get(end, row["y"]) for row in rows for end in ("low", "high")]
    chart = build_line_chart(
        assign_styles(benchmark, summary),
        rows,
        _build_size_axis(rows),
        build_log_axis("time", spans, SECONDS_LABEL),
        legend,
    )
    interval = {"y": {"field": "low", "type": "quantitative"}, "y2": {"field": "high"}}
    limit_mark = {
        "type": "point",
        "size": 100,
        "strokeWidth": 2,
        "opacity": 1,
        "xOffset": {"expr": "datum.shift"},
    }
    chart["layer"][:0] = [
        build_layer(["measured"], {"type": "rule", "strokeWidth": 2}, interval),
        build_layer(
            ["lead-in", "predicted"],
            {"type": "line", "strokeDash": [3, 4], "strokeWidth": 1.5, "yOffset": LINE_OFFSET},
        ),
        build_layer(["predicted"], {"type": "point", "size": 45, "strokeWidth": 1.5}),
        *(build_layer([status], {**limit_mark, "shape": shape}) for status, shape in LIMIT_SHAPES.items()),
    ]
    return chart


def _iterate_limit_points(benchmark: Benchmark, summary: Summary) -> Iterator[dict[str, Any]]:
    """Yield a point at the timeout for each run that hit a limit, side by side for the same N."""
    limit, memory, solver_styles = (
        benchmark.options["timeout"],
        benchmark.options["memory"],
        assign_styles(benchmark, summary),
    )
    tips = {
        Status.TIMEOUT: f"timed out after {limit:g} s",
        Status.OUT_OF_MEMORY: "ran out of memory" + (f" at {format_megabytes(memory)}" if memory else ""),
    }
    stopped = (
        result
        for result in benchmark.results
        if result.status in LIMIT_STATUSES and result.solver in solver_styles
    )
    for n, group in groupby(stopped, lambda result: result.n or 0):
        results = list(group)
        for index, result in enumerate(results):
            shift = (index - (len(results) - 1) / 2) * min(13, 52 / len(results))
            yield {
                **_build_point(result.solver, n, limit, tips[result.status], result.status),
                "shift": shift,
            }


def describe_time_marks(benchmark: Benchmark, summary: Summary) -> str:
    """Describe the kinds of mark that the time chart contains."""
    kinds = {row["kind"] for row in _iterate_limit_points(benchmark, summary)}
    descriptions = {
        "Bars are intervals.": True,
        "× is a timeout.": Status.TIMEOUT in kinds,
        "A boxed × ran out of memory.": Status.OUT_OF_MEMORY in kinds,
        "Dashes lead to a prediction.": any(solver_summary.growth for solver_summary in summary.ranking),
    }
    return " ".join(description for description, applies in descriptions.items() if applies)


def build_speedup_chart(benchmark: Benchmark, summary: Summary, baseline: str) -> Spec:
    base = next(
        solver_summary.times for solver_summary in summary.ranking if solver_summary.solver == baseline
    )
    rows = []
    for solver_summary in summary.ranking:
        for n in sorted(solver_summary.times.keys() & base.keys()):
            ratio = estimate_ratio(base[n], solver_summary.times[n])
            text = f"{format_ratio(ratio.value)} ({format_ratio(ratio.low)} to {format_ratio(ratio.high)})"
            if ratio.is_tie:
                text += ", a tie"
            rows.append(
                _build_point(
                    solver_summary.solver,
                    n,
                    ratio.value,
                    "the baseline" if solver_summary.solver == baseline else text,
                )
            )
    axis = build_log_axis("speed-up", [row["y"] for row in rows], "format(datum.value, ',~g') + '×'")
    return build_line_chart(assign_styles(benchmark, summary), rows, _build_size_axis(rows), axis)


def build_solved_chart(benchmark: Benchmark, summary: Summary) -> Spec:
    rows = []
    for solver_summary in summary.ranking:
        for solved, total in enumerate(
            accumulate(sorted(time.median for time in solver_summary.by_case.values())), 1
        ):
            tip = f"{solved} solved in {format_duration(total)}"
            rows.append({**_build_point(solver_summary.solver, 0, solved, ""), "x": total, "tip": tip})
    x = build_log_axis("total time", [row["x"] for row in rows], SECONDS_LABEL)
    chart = build_line_chart(
        assign_styles(benchmark, summary),
        rows,
        x,
        {"title": "instances solved", "axis": build_integer_axis(max(row["y"] for row in rows))},
    )
    chart["layer"][0]["mark"].update(STEP_LINE)
    return chart


def build_memory_chart(benchmark: Benchmark, summary: Summary) -> Spec:
    ranked = {solver_summary.solver for solver_summary in summary.ranking}
    rows = [
        _build_point(
            result.solver, result.n or 0, result.peak_memory / 2**20, format_megabytes(result.peak_memory)
        )
        for result in benchmark.results
        if result.peak_memory is not None and result.solver in ranked
    ]
    return build_line_chart(
        assign_styles(benchmark, summary),
        rows,
        _build_size_axis(rows),
        {"title": "peak memory (MB)", "axis": {"tickCount": 5}},
    )


def build_largest_size_chart(benchmark: Benchmark, summary: Summary) -> Spec:
    """Build the bar chart of each solver's largest N.

    Each name is above its bar, to have the full width. A bar keeps its position when others are hidden.
    """
    solver_styles = assign_styles(benchmark, summary)
    rows = [
        {
            **_build_point(
                solver_summary.solver,
                solver_summary.largest_n,
                0,
                format_duration(solver_summary.times[solver_summary.largest_n].median),
            ),
            "y": rank,
            "label": solver_styles[solver_summary.solver].short_name,
        }
        for rank, solver_summary in enumerate(summary.ranking)
    ]
    sizes = {"domain": [0, max(row["x"] for row in rows) * 1.1 or 1], "nice": False}
    name = {"type": "text", "align": "left", "dy": -9, "limit": {"expr": "width"}}
    return {
        "data": {"values": rows},
        "height": 38 * len(rows),
        "encoding": {
            "x": {"field": "x", "type": "quantitative", "scale": sizes, "axis": None},
            "y": {"field": "y", "type": "ordinal", "scale": {"domain": list(range(len(rows)))}, "axis": None},
        },
        "layer": [
            {
                "mark": {"type": "bar", "cornerRadiusEnd": 3, "height": 12, "yOffset": 7},
                "encoding": {"color": build_style_encoding(solver_styles, "colour")},
            },
            {
                "mark": {"type": "text", "align": "left", "dx": 5, "dy": 7},
                "encoding": {"text": {"field": "x"}},
            },
            {"mark": name, "encoding": {"x": {"value": 0}, "text": {"field": "label"}}},
        ],
    }


def _build_point(solver: str, n: int, y: float, value: str, kind: str = "measured") -> dict[str, Any]:
    return {"solver": escape_controls(solver), "x": n, "y": y, "tip": f"N={n}: {value}", "kind": kind}


def _build_size_axis(rows: Sequence[Any]) -> Spec:
    sizes = [row["x"] for row in rows] or [0]
    domain = [min(sizes) - 0.5, max(sizes) + 0.5]
    ticks = list(range(min(sizes), max(sizes) + 1, (max(sizes) - min(sizes)) // 25 + 1))
    axis = {"values": ticks, "format": "d", "grid": False, "labelOverlap": "parity", "labelSeparation": 4}
    return {"title": "N", "scale": {"domain": domain, "nice": False, "zero": False}, "axis": axis}
