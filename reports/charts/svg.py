"""A benchmark's main chart as SVG, for the Markdown report."""

from collections.abc import Sequence
from itertools import batched
from textwrap import wrap

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ...harness.questions import Question
from ..content import tables
from ..content.formatting import escape_controls, join_reasons
from ..content.headline import build_headline, describe_subject
from ..content.variants import merge_lines
from .optimisation import OBJECTIVE_CAPTION, iterate_score_charts
from .series import build_time_chart, describe_time_marks
from .styles import list_undrawn_solvers
from .suite import build_cactus_chart
from .vega import call_vl_convert
from .vega_lite import Spec, build_theme

LINE_LENGTH = 100  # characters
CHART_WIDTH = 620  # pixels
HALF_WIDTH = 270  # leaves space for the axis of a second subplot
MAX_OBJECTIVE_SUBPLOTS = 6
_INDEPENDENT_SCALES = {"scale": {"color": "independent", "shape": "independent"}}


def render_svg(benchmark: Benchmark, summary: Summary) -> str:
    subplots, objective_subplots = dict[str, Spec](), list[Spec]()
    for name, chart in iterate_score_charts(benchmark, summary, legend=True):
        if name.startswith("objective-"):
            objective_subplots.append(chart)
        else:
            subplots[name] = chart
        if len(objective_subplots) > MAX_OBJECTIVE_SUBPLOTS:
            break
    if chart := subplots.pop("gap", None):
        topic, captions = "Mean primal gap over time", []
        # The browser's font may be wider than the one measured, which would clip a legend at the right edge.
        for encoding in (chart["encoding"]["color"], chart["layer"][1]["encoding"]["shape"]):
            encoding["legend"] |= {"orient": "bottom", "direction": "vertical"}
        if objective_subplots:
            captions.append(f"Below are the cases' objective values. {OBJECTIVE_CAPTION}")
        if len(objective_subplots) > MAX_OBJECTIVE_SUBPLOTS:
            captions.append("The HTML report has the remaining cases.")
    else:
        lines = merge_lines(benchmark)
        chart = (build_time_chart if benchmark.is_series else build_cactus_chart)(lines, summary, legend=True)
        is_counting = tables.get_answer_heading(benchmark) == Question.COUNT
        topic = f"Time to {'count every solution' if is_counting else 'answer'}"
        captions = ["Medians of confirmed answers."]
        captions += [describe_time_marks(lines, summary)] if benchmark.is_series else []
        captions += ["Dashes are the virtual best."] if summary.virtual_best else []
    if undrawn_labels := [
        f"{_quote_text(name)} ({reason})" for name, reason in list_undrawn_solvers(benchmark, summary)
    ]:
        captions.append(f"Not drawn: {join_reasons(undrawn_labels)}.")
    title = [f"{topic}: {escape_controls(describe_subject(benchmark))}"]
    header = build_headline(benchmark, summary, _quote_text)
    if header.severity != "good" or summary.scores:  # the image may be shared without the report
        title.insert(0, header.title)
    chart.update(width=CHART_WIDTH, height=320)
    rows = [_add_subplot_title(subplot, CHART_WIDTH) for subplot in subplots.values()]
    rows += _arrange_in_pairs(objective_subplots[:MAX_OBJECTIVE_SUBPLOTS])
    if rows:
        chart = {
            "vconcat": [chart, *rows],
            "spacing": 28,
            "resolve": _INDEPENDENT_SCALES,
        }
    chart["title"] = {
        "text": [line for text in title for line in wrap(text, LINE_LENGTH * 3 // 4)],
        "subtitle": wrap(" ".join(captions), LINE_LENGTH),
        "anchor": "start",
        "fontSize": 15,
        "subtitleColor": "#59636e",
        "offset": 12,
    }
    chart.update(
        padding=16,
        background="white",
        config=build_theme("#1f2328", "#59636e", "#e6e8eb"),
    )
    return call_vl_convert("vegalite_to_svg", chart) + "\n"


def _arrange_in_pairs(subplots: Sequence[Spec]) -> list[Spec]:
    width = HALF_WIDTH if len(subplots) > 1 else CHART_WIDTH
    return [
        {"hconcat": [_add_subplot_title(subplot, width) for subplot in pair], "resolve": _INDEPENDENT_SCALES}
        for pair in batched(subplots, 2, strict=False)
    ]


def _add_subplot_title(chart: Spec, width: int) -> Spec:
    title = {"text": chart["usermeta"]["title"], "anchor": "start", "fontSize": 13, "limit": width}
    return {**chart, "width": width, "title": title}


def _quote_text(text: str) -> str:
    return f"“{escape_controls(text)}”"
