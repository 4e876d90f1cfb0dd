"""What all the charts share, as Vega-Lite: lines, layers, axes and the theme.

The HTML page and the SVG draw the same specifications. Users' text enters only as data, never as a field name or an
expression. A row with a `tip` is a point that the page's tooltip can pick.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from .styles import GREY, Styles

type Spec = dict[str, Any]

LINE_OFFSET = {"expr": "datum.offset"}
STEP_LINE = {"interpolate": "step-after", "xOffset": LINE_OFFSET, "yOffset": LINE_OFFSET}
OVERLAP_FRACTION = 0.01  # of the range of y
LINE_SPACING, MAX_LINE_SPREAD = 3, 12  # pixels
SECONDS_LABEL = (
    "datum.value < 1e-3 ? format(datum.value * 1e6, '~g') + ' µs' : "
    "datum.value < 1 ? format(datum.value * 1e3, '~g') + ' ms' : format(datum.value, ',~g') + ' s'"
)


def build_line_chart(styles: Styles, rows: Sequence[Any], x: Spec, y: Spec, legend: bool = False) -> Spec:
    """Build a line and its points for each solver. Points are exact, and overlapping lines are offset."""
    points = {"shape": build_style_encoding(styles, "shape", legend)}
    offsets = _compute_line_offsets(rows, is_log_scale=y.get("scale", {}).get("type") == "log")
    return {
        "data": {"values": [{**row, "offset": offsets.get(row["solver"], 0)} for row in rows]},
        "height": 280,
        "encoding": {
            "x": {"field": "x", "type": "quantitative", **x},
            "y": {"field": "y", "type": "quantitative", **y},
            "color": build_style_encoding(styles, "colour", legend),
        },
        "layer": [
            build_layer(["measured"], {"type": "line", "strokeWidth": 2, "yOffset": LINE_OFFSET}),
            build_layer(["measured"], {"type": "point", "filled": True, "size": 60, "opacity": 1}, points),
        ],
    }


def _compute_line_offsets(rows: Sequence[Any], is_log_scale: bool) -> dict[str, float]:
    """Return a distinct offset in pixels, centred on 0, for each solver of `rows` whose line can overlap another."""
    points = sorted(
        (row["x"], math.log(row["y"]) if is_log_scale else row["y"], row["solver"])
        for row in rows
        if row.get("kind") in ("measured", "best")
    )
    heights = [y for _, y, _ in points]
    tolerance = OVERLAP_FRACTION * (max(heights, default=0) - min(heights, default=0))
    overlapping_names = set()
    for (x, y, name), (next_x, next_y, next_name) in pairwise(points):
        if x == next_x and next_y - y <= tolerance:
            overlapping_names |= {name, next_name}
    # The lines of a count of cases share their horizontal steps, whatever their x.
    is_count = all(isinstance(y, int) for y in heights)
    names = [
        name for name in dict.fromkeys(row["solver"] for row in rows) if is_count or name in overlapping_names
    ]
    spacing = min(LINE_SPACING, MAX_LINE_SPREAD / max(len(names) - 1, 1))
    return {name: (index - (len(names) - 1) / 2) * spacing for index, name in enumerate(names)}


def build_layer(kinds: list[str], mark: Spec, encoding: Spec | None = None) -> Spec:
    return {
        "transform": [{"filter": {"field": "kind", "oneOf": kinds}}],
        "mark": mark,
        "encoding": encoding or {},
    }


def build_style_encoding(styles: Styles, attribute: str, legend: bool = False) -> Spec:
    scale = {
        "domain": [style.name for style in styles.values()],
        "range": [getattr(style, attribute) for style in styles.values()],
    }
    legend_options = {"title": None, "labelLimit": 0, "symbolLimit": 0}
    if any(style.name != style.short_name for style in styles.values()):
        legend_options |= {"orient": "bottom", "direction": "vertical"}
    return {
        "field": "solver",
        "type": "nominal",
        "scale": scale,
        "legend": legend_options if legend and styles else None,
    }


def add_reference_line(chart: Spec, channel: str, value: float) -> Spec:
    """Draw dashes across `chart` at `value`. They are outside its layers, so as not to inherit its encoding."""
    rule = {
        "data": {"values": [{}]},
        "mark": {"type": "rule", "strokeDash": [4, 3], "color": GREY},
        "encoding": {channel: {"datum": value, "type": "quantitative"}},
    }
    marks = {key: chart[key] for key in ("encoding", "layer")}
    return {key: chart[key] for key in chart.keys() - marks.keys()} | {"layer": [marks, rule]}


def build_integer_axis(maximum: int) -> Spec:
    """Build an axis up to `maximum`. On a short scale, Vega ignores `tickMinStep`, so list the ticks."""
    return {"format": ",d", **({"values": list(range(maximum + 1))} if maximum < 5 else {"tickMinStep": 1})}


def build_log_axis(title: str, values: Sequence[float], label: str) -> Spec:
    low, high = math.floor(math.log10(min(values, default=1))), math.ceil(math.log10(max(values, default=1)))
    powers = [10.0**power for power in range(low, max(high, low + 1) + 1)]
    axis = {"values": powers, "labelExpr": label, "labelOverlap": "parity", "labelSeparation": 4}
    return {"title": title, "scale": {"type": "log", "domain": [powers[0], powers[-1]]}, "axis": axis}


def build_theme(text_colour: str, label_colour: str, grid_colour: str) -> Spec:
    labels = {
        "labelColor": label_colour,
        "titleColor": label_colour,
        "labelFontSize": 12,
        "titleFontSize": 12,
    }
    return {
        "font": "system-ui, Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "axis": {
            **labels,
            "titleFontWeight": 400,
            "gridColor": grid_colour,
            "domain": False,
            "ticks": False,
            "labelPadding": 6,
        },
        "legend": {"labelColor": text_colour, "labelFontSize": 13},
        "text": {"color": text_colour, "fontSize": 12},
    }
