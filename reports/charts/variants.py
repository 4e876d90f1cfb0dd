"""The charts of a model's variants: the times of all the lines, and each variant's ratio to the first."""

from collections.abc import Sequence
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.statistics import estimate_median
from ...harness.results import Result, Status
from ..content.formatting import escape_controls, format_duration, format_ratio
from ..content.seeds import merge_seeds
from ..content.variants import compute_variant_ratios
from .styles import Styles
from .vega_lite import SECONDS_LABEL, Spec, add_reference_line, build_layer, build_line_chart, build_log_axis

MAX_TICKS = 12

type Point = tuple[Result, tuple[float, float, float], str]
"""A result, its value with the bounds of its interval, and its tooltip."""


def build_variant_charts(benchmark: Benchmark, styles: Styles) -> dict[str, Spec]:
    """Build the charts of the confirmed times of the lines in `styles`. Without variants, there are none."""
    charts = {}
    time_points: list[Point] = []
    for result in merge_seeds(result for result in benchmark.results if result.model):
        if result.line in styles and result.status is Status.OK and result.samples:
            time = estimate_median(result.samples)
            time_points.append((result, (time.median, time.low, time.high), format_duration(time.median)))
    if time_points:
        y = build_log_axis(
            "time", [value for _, interval, _ in time_points for value in interval], SECONDS_LABEL
        )
        charts["variant-times"] = _build_chart(benchmark, styles, time_points, y, "Time of each variant")
    if ratios := [ratio for ratio in compute_variant_ratios(benchmark) if ratio.result.line in styles]:
        points: list[Point] = [
            (
                ratio.result,
                (ratio.ratio.value, ratio.ratio.low, ratio.ratio.high),
                f"{format_ratio(ratio.ratio.value)} ({ratio.format_interval()})",
            )
            for ratio in ratios
        ]
        values = [1, *(value for _, interval, _ in points for value in interval)]
        y = build_log_axis("time ratio", values, "format(datum.value, ',~g') + '×'")
        title = f"Time relative to {escape_controls(ratios[0].baseline.model)}"
        charts["variant-ratios"] = add_reference_line(
            _build_chart(benchmark, styles, points, y, title), "y", 1
        )
    return charts


def _build_chart(benchmark: Benchmark, styles: Styles, points: Sequence[Point], y: Spec, title: str) -> Spec:
    sizes = {result.data: result.n for result in benchmark.results if result.model}
    has_sizes = None not in sizes.values()
    positions = {
        data: n if has_sizes and n is not None else index for index, (data, n) in enumerate(sizes.items(), 1)
    }
    rows: list[dict[str, Any]] = [
        {
            "solver": escape_controls(result.line),
            "kind": "measured",
            "x": positions[result.data],
            "y": value,
            "low": low,
            "high": high,
            "tip": f"{escape_controls(result.data)}: {tip}",
        }
        for result, (value, low, high), tip in points
    ]
    first, last = min(positions.values()), max(positions.values())
    ticks = list(range(first, last + 1, (last - first) // MAX_TICKS + 1))
    x = {
        "title": "N" if has_sizes else "data file, numbered in the order of the cases",
        "scale": {"domain": [first - 0.5, last + 0.5], "nice": False, "zero": False},
        "axis": {"values": ticks, "format": "d", "grid": False, "labelOverlap": "parity"},
    }
    chart = build_line_chart(styles, rows, x, y)
    if not has_sizes:  # data files have no order that a line could follow
        del chart["layer"][0]
    interval = {"y": {"field": "low", "type": "quantitative"}, "y2": {"field": "high"}}
    chart["layer"].insert(0, build_layer(["measured"], {"type": "rule", "strokeWidth": 2}, interval))
    return {**chart, "usermeta": {"title": title}}
