"""The report as one self-contained page."""

import base64
import gzip
import json
import re
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ...harness.events import Listener, Note
from ...problems import InputError
from ...problems.file_io import get_cache_directory, write_atomically
from ..charts import optimisation, series, suite
from ..charts.vega import ChartError, call_vl_convert
from ..charts.vega_lite import Spec, build_theme
from ..content import formatting
from ..content.variants import merge_lines
from .html_context import build_context, build_score_context

_TEMPLATE_DIRECTORY = Path(__file__).parent.with_name("templates")
_MAX_UNBROKEN_LENGTH = 14  # characters


def render_html(benchmark: Benchmark, summary: Summary, baseline: str | None, on_event: Listener) -> str:
    ranked = [solver_summary.solver for solver_summary in summary.ranking]
    if baseline is not None and baseline not in ranked:
        raise InputError(f"the baseline must be a ranked solver: {', '.join(ranked) or 'there is none'}")
    if baseline is not None and not benchmark.is_series:
        raise InputError("a suite's report has no speed-up chart, and so no baseline")
    if ranked and baseline is None:
        baseline = ranked[-1]
    time_specs = _build_chart_specs(merge_lines(benchmark), summary, baseline) if baseline is not None else {}
    specs = time_specs | dict(optimisation.iterate_score_charts(benchmark, summary))
    try:
        library = _load_chart_library() if specs else ""
    except ChartError as error:
        on_event(Note(f"The HTML report has no charts: {error}"))
        specs, time_specs, library = {}, {}, ""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["printable"] = formatting.escape_controls
    environment.filters["compressed"] = _compress_json
    environment.filters["breakable"] = _insert_word_breaks
    return environment.get_template("report.html").render(
        **build_context(benchmark, summary, _quote_html),
        **build_score_context(benchmark, summary, specs),
        time_specs=time_specs,
        baseline=baseline,
        specs=specs,
        # The page's own colours, so that the charts follow light and dark without being drawn again.
        theme=build_theme("var(--ink)", "var(--faint)", "var(--rule)"),
        library=Markup(library),
        quote=_quote_html,
    )


def _build_chart_specs(benchmark: Benchmark, summary: Summary, baseline: str) -> dict[str, Spec]:
    """Build the charts of a `summary` that ranks at least one solver, keyed by their ids in the page."""
    specs = {}
    if not benchmark.is_series:
        specs["cactus"] = suite.build_cactus_chart(benchmark, summary)
    if summary.virtual_best:
        specs["scatter"] = suite.build_scatter_chart(benchmark, summary)
    if benchmark.is_series:
        specs["solved"] = series.build_solved_chart(benchmark, summary)
        specs["time"] = series.build_time_chart(benchmark, summary)
        specs["memory"] = series.build_memory_chart(benchmark, summary)
        specs["reach"] = series.build_largest_size_chart(benchmark, summary)
        if len(summary.ranking) > 1:
            specs["speedup"] = series.build_speedup_chart(benchmark, summary, baseline)
    return specs


def _compress_json(data: object) -> str:
    """Return `data` as gzipped JSON in Base64. The rows of the charts are most of a large page, and are repetitive."""
    text = json.dumps(data, separators=(",", ":"), sort_keys=True)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6)).decode()


def _quote_html(text: str) -> str:
    return f"<code>{_insert_word_breaks(text)}</code>"


def _insert_word_breaks(name: str) -> Markup:
    """Escape `name`, and let a long name wrap after its separators."""
    name = formatting.escape_controls(name)
    is_long = len(name) > _MAX_UNBROKEN_LENGTH
    return Markup("<wbr>").join(re.split(r"(?<=[:,/_])", name)) if is_long else escape(name)


@cache
def _load_chart_library() -> str:
    """Return vl-convert's bundle of Vega, Vega-Lite and Vega-Embed. Bundling takes seconds, so it is cached."""
    cache_path = get_cache_directory() / f"vega-{metadata.version('vl-convert-python')}.js.gz"
    try:
        bundle = gzip.decompress(cache_path.read_bytes()).decode()
    except OSError, EOFError, zlib.error:
        bundle = ""
    if not bundle:
        bundle = call_vl_convert("javascript_bundle")
        with suppress(OSError):
            cache_path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(cache_path, gzip.compress(bundle.encode()))
    return bundle.replace("</script", r"<\/script").replace("<!--", r"\x3C!--")
