"""Display an outcome in a notebook. `Outcome._repr_mimebundle_` finds this module through an entry point."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape

from ..harness.benchmarking.benchmark import Benchmark
from ..harness.benchmarking.summary import summarise_benchmark
from ..harness.results import Outcome
from .charts import svg
from .charts.vega import ChartError
from .content import ranking, text_table, verdicts
from .content.findings import collect_findings
from .content.formatting import escape_controls
from .content.headline import build_headline
from .content.score_tables import list_score_tables

MAX_TABLE_ROWS = 30


def render_mime_bundle(outcome: Outcome) -> dict[str, str]:
    """Render `outcome` as HTML without scripts or styles, which a notebook that is not trusted also shows."""
    return {"text/plain": repr(outcome), "text/html": "\n".join(_iterate_blocks(outcome))}


def _iterate_blocks(outcome: Outcome) -> Iterator[str]:
    if isinstance(outcome, Benchmark):
        yield from _iterate_benchmark_blocks(outcome)
    else:
        yield from _iterate_verdict_blocks(outcome)
    table = text_table.build_results_table(outcome, with_interval=isinstance(outcome, Benchmark))
    yield _format_table(table.headings, table.rows)


def _iterate_verdict_blocks(outcome: Outcome, reason: str = "") -> Iterator[str]:
    reason = reason or verdicts.explain_verdict(outcome, _format_code)
    yield f"<p><strong>{outcome.verdict}</strong>: {reason}</p>"
    for finding in collect_findings(outcome):
        yield f"<p>{finding.format_heading(_format_code)}</p>"


def _iterate_benchmark_blocks(benchmark: Benchmark) -> Iterator[str]:
    summary = summarise_benchmark(benchmark)
    headline = build_headline(benchmark, summary, _format_code)
    yield from _iterate_verdict_blocks(benchmark, headline.evidence if headline.is_winner_in_title else "")
    if winner_line := headline.winner_summary:
        yield f"<p>{winner_line}</p>"
    if summary.ranking and not summary.scores:
        yield _format_table(*ranking.build_ranking_table(benchmark, summary))
    for table in list_score_tables(benchmark, summary.scores):
        yield f"<p><strong>{table.title}.</strong> {escape(table.caption)}</p>"
        yield _format_table(table.headings, table.rows)
    if not (summary.scores or summary).ranking:
        return
    try:
        chart = svg.render_svg(benchmark, summary)
    except ChartError as error:
        yield f"<p>The chart was not drawn: {escape(str(error))}</p>"
    else:
        yield f'<img alt="Benchmark chart" src="data:image/svg+xml;base64,{b64encode(chart.encode()).decode()}">'


def _format_code(text: str) -> str:
    return f"<code>{escape(escape_controls(text))}</code>"


def _format_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def format_row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(escape_controls(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(format_row("td", row) for row in rows[:MAX_TABLE_ROWS])
    footer = f"<p>{MAX_TABLE_ROWS} of {len(rows):,} rows.</p>" if len(rows) > MAX_TABLE_ROWS else ""
    # These classes keep MathJax from reading a `$` in a name as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{format_row('th', headings)}</thead><tbody>{body}</tbody></table>{footer}"
    )
