"""The charts of a suite: the cactus plot, and the scatter plot whose two solvers are chosen on the page."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.statistics import Estimate
from ...harness.benchmarking.summary import Summary
from ...harness.results import Status
from ..content.formatting import escape_controls, format_duration
from ..content.ranking import VIRTUAL_BEST
from .styles import BOXED_CROSS, COLOURS, CROSS, GREY, assign_styles
from .vega_lite import (
    SECONDS_LABEL,
    STEP_LINE,
    Spec,
    build_integer_axis,
    build_layer,
    build_line_chart,
    build_log_axis,
)

MAX_MARKS = 25  # on a line: more would hide it, and slow the page


def build_cactus_chart(benchmark: Benchmark, summary: Summary, legend: bool = False) -> Spec:
    rows = [
        row
        for solver_summary in summary.ranking
        for row in _iterate_steps(solver_summary.solver, solver_summary.by_case, "measured")
    ]
    if summary.virtual_best:
        rows[:0] = _iterate_steps(VIRTUAL_BEST, summary.virtual_best.by_case, "best")
    x = build_log_axis("time for a case", [row["x"] for row in rows], SECONDS_LABEL)
    y = {
        "title": "cases solved",
        "scale": {"domain": [0, len(benchmark.instances)], "nice": False},
        "axis": build_integer_axis(len(benchmark.instances)),
    }
    chart = build_line_chart(assign_styles(benchmark, summary), rows, x, y, legend)
    line, marks = chart["layer"]
    line["mark"].update(STEP_LINE)
    marks["transform"].append({"filter": {"field": "marked", "equal": True}})
    dashes = {"type": "line", **STEP_LINE, "strokeDash": [4, 3], "strokeWidth": 1.5}
    chart["layer"].append(build_layer(["best"], dashes, {"color": {"value": GREY}}))
    return chart


def _iterate_steps(solver: str, times: Mapping[str, Estimate], kind: str) -> Iterator[dict[str, Any]]:
    for solved, seconds in enumerate(sorted(time.median for time in times.values()), 1):
        row = {"solver": escape_controls(solver), "x": seconds, "y": solved, "kind": kind}
        is_marked = (len(times) - solved) % (len(times) // MAX_MARKS + 1) == 0
        tip = f"{solved:,} solved within {format_duration(seconds)} each"
        yield {**row, "marked": True, "tip": tip} if is_marked else row


def _describe_point(status: Status, seconds: float | None) -> tuple[str, str]:
    """Return the kind and the tooltip of one solver's coordinate. `seconds` is None if it did not solve the case."""
    if seconds is None:
        return status if status is Status.OUT_OF_MEMORY else "unsolved", status
    return "solved", format_duration(seconds) + (", unconfirmed" if status is Status.UNCONFIRMED else "")


def build_scatter_chart(benchmark: Benchmark, summary: Summary) -> Spec:
    """Build rows with every ranked solver's time. The page selects two of them for x and y."""
    limit = benchmark.options["timeout"]
    statuses = {(result.solver, result.case): result.status for result in benchmark.results}
    rows = []
    for case in benchmark.instances:
        times = [
            solver_summary.by_case[case].median if case in solver_summary.by_case else None
            for solver_summary in summary.ranking
        ]
        case_statuses = [
            statuses.get((solver_summary.solver, case), Status.SKIPPED) for solver_summary in summary.ranking
        ]
        kinds, texts = zip(*map(_describe_point, case_statuses, times, strict=True), strict=True)
        rows.append({"case": escape_controls(case), "times": times, "texts": texts, "kinds": kinds})
    plotted_times = [limit if time is None else time for row in rows for time in row["times"]]
    axis = {"type": "quantitative", **build_log_axis("", plotted_times, SECONDS_LABEL)}
    unsolved = {"type": "point", "size": 60, "color": COLOURS[5]}
    return {
        "data": {"values": rows},
        "usermeta": {"limit": limit},
        # The page sets these to name the selected solvers.
        "params": [{"name": f"{channel}Title", "value": "time"} for channel in "xy"],
        "encoding": {
            channel: {
                "field": channel,
                **axis,
                "axis": {**axis["axis"], "title": {"signal": f"{channel}Title"}},
            }
            for channel in "xy"
        },
        "layer": [
            {
                "data": {"values": [{"x": end, "y": end} for end in axis["scale"]["domain"]]},
                "mark": {"type": "line", "color": GREY, "strokeWidth": 1},
            },
            build_layer(["solved"], {"type": "point", "filled": True, "size": 45, "color": COLOURS[0]}),
            build_layer(["unsolved"], {**unsolved, "shape": CROSS}),
            build_layer(["out-of-memory"], {**unsolved, "shape": BOXED_CROSS}),
        ],
    }
