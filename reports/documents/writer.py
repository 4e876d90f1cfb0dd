"""Render a benchmark in one format, or write all its reports."""

import warnings
from os import PathLike
from pathlib import Path

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.store import load_run
from ...harness.benchmarking.summary import summarise_benchmark
from ...harness.events import Listener, Note, Progress, TimingStart
from ...harness.system_resources import get_core_count
from ...problems import InputError
from ...problems.errors import FilePath
from ...problems.file_io import write_text
from . import csv_export, export
lazy from ..charts import svg, vega
lazy from . import html, latex, markdown
lazy from .markdown import CHART_FILE

FORMATS = ("html", "md", "csv", "json", "svg", "latex")


def _emit_warning(event: Note | Progress) -> None:
    warnings.warn(event.text, stacklevel=3)


def render(
    benchmark: Benchmark | FilePath,
    format: str,
    baseline: str | None = None,
    on_event: Listener = _emit_warning,
) -> str:
    """Render `benchmark`, or its directory, in one of FORMATS. The HTML shows speed-ups over `baseline`."""
    benchmark = _load_benchmark(benchmark)
    match format:
        case "html":
            return html.render_html(benchmark, summarise_benchmark(benchmark), baseline, on_event)
        case "md":
            return markdown.render_markdown(benchmark, summarise_benchmark(benchmark))
        case "csv":
            return csv_export.format_csv(benchmark)
        case "json":
            return export.format_json(benchmark)
        case "svg":
            return svg.render_svg(benchmark, summarise_benchmark(benchmark))
        case "latex":
            return latex.render_latex(benchmark, summarise_benchmark(benchmark))
    raise InputError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")


def preload_renderer(on_event: Listener) -> Listener:
    """Start the chart renderer on a spare core while `bench` reads models and starts solvers.

    Return the listener for `bench`, which forwards to `on_event`, and delays the timed runs until the renderer is idle.
    """
    if get_core_count() < 2:
        return on_event
    vega.start_renderer()

    def forward_event(event: Note | Progress) -> None:
        on_event(event)
        if isinstance(event, TimingStart):
            vega.wait_for_renderer()

    return forward_event


def write_reports(benchmark: Benchmark | FilePath, on_event: Listener = _emit_warning) -> list[Path]:
    """Write report.html, and report.md with its chart, into the directory of `benchmark`.

    A chart that cannot be drawn is omitted, and `on_event` gets a note with the cause.
    """
    vega.start_renderer()
    # As stored: without the home directory, which names the user.
    benchmark = _load_benchmark(benchmark.directory if isinstance(benchmark, Benchmark) else benchmark)
    summary, directory = summarise_benchmark(benchmark), benchmark.directory
    page = html.render_html(benchmark, summary, None, on_event)
    try:
        chart = svg.render_svg(benchmark, summary)
    except vega.ChartError as error:
        on_event(Note(f"{CHART_FILE} was not drawn: {error}"))
        chart = None
    texts = {
        "report.html": page,
        "report.md": markdown.render_markdown(benchmark, summary, chart is not None),
    }
    paths = [write_text(directory / name, text) for name, text in texts.items()]
    if chart is None:
        (directory / CHART_FILE).unlink(missing_ok=True)  # it would show a previous state of the run
        return paths
    return [*paths, write_text(directory / CHART_FILE, chart)]


def _load_benchmark(benchmark: Benchmark | FilePath) -> Benchmark:
    if isinstance(benchmark, Benchmark):
        return benchmark
    if not isinstance(benchmark, str | PathLike):
        raise InputError(
            f"reports need what bench returned, or its directory, not {type(benchmark).__name__}"
        )
    return load_run(benchmark)
