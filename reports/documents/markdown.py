"""The report as Markdown for a pull request. Users' text goes into code spans and blocks, where it is inert."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ..charts import boards
from ..content import ranking, tables, verdicts, warnings
from ..content.findings import Finding, collect_findings
from ..content.formatting import escape_controls, escape_lines, find_shared_directory, remove_directory
from ..content.headline import build_headline, describe_subject
from ..content.optimisation import has_solutions
from ..content.score_tables import list_score_tables
from ..content.text_table import TextTable

CHART_FILE = "chart.svg"
MAX_EXPANDED_ROWS = 50


def render_markdown(benchmark: Benchmark, summary: Summary, has_chart: bool = True) -> str:
    return "\n\n".join(_iterate_blocks(benchmark, summary, has_chart)) + "\n"


def _iterate_blocks(benchmark: Benchmark, summary: Summary, has_chart: bool) -> Iterator[str]:
    header = build_headline(benchmark, summary, _format_code)
    yield f"## {header.title}"
    if header.lead:
        yield header.lead
    yield f"**Verdict: {header.badge}**{f': {header.evidence}' if header.evidence else ''}."
    yield f"crosscount benchmark of {_format_code(describe_subject(benchmark))}."
    if header.programs:
        yield "\n".join(f"- {line}" for _, line in header.programs)
    if header.winner:
        yield header.winner
    yield from (
        f"> {warning}" for warning in warnings.iterate_benchmark_warnings(benchmark, summary, _format_code)
    )
    for finding in collect_findings(benchmark):
        yield from _render_finding(finding)
    yield from _render_boards(benchmark)
    for table in list_score_tables(benchmark, summary.scores):
        yield from _render_text_table(table)
    if not benchmark.is_series:
        yield from _render_ranking(benchmark, summary)
    if cases := verdicts.list_unsolved_cases(benchmark):
        yield f"### {verdicts.format_unanswered_heading(cases)}"
        yield "\n".join(f"- {_format_code(case)}: {_format_code(reason)}" for case, reason in cases)
    if summary.scores and has_solutions(summary.scores) and has_chart:
        yield f"![The primal gap and the objective over time]({CHART_FILE})"
    elif summary.ranking and has_chart:
        title = "Time against N" if benchmark.is_series else "Cases solved against time"
        yield f"![{title}, on a log scale]({CHART_FILE})"
    yield from _render_results(benchmark)
    if benchmark.is_series:
        yield from _render_ranking(benchmark, summary)
    if statistics := tables.format_search_statistics(benchmark):
        yield _format_table(
            ["solver", "search statistics"], (list(map(_format_code, pair)) for pair in statistics)
        )
    yield "<details><summary>Environment</summary>"
    settings = (escape_controls(f"{key}: {value}") for key, value in ranking.list_settings(benchmark))
    yield _format_code_block([*settings, "", f"$ {escape_controls(benchmark.command)}"])
    yield "</details>"


def _render_finding(finding: Finding) -> Iterator[str]:
    yield f"### {finding.format_title(_format_code)}"
    yield from _render_evidence(finding)
    if other_findings := finding.list_other_findings():
        yield f"<details><summary>{finding.format_other_heading()}</summary>"
        for other in other_findings:
            yield f"#### {other.format_title(_format_code)}"
            yield from _render_evidence(other)
        yield "</details>"


def _render_evidence(finding: Finding) -> Iterator[str]:
    if remarks := " ".join(finding.iterate_remarks(_format_code)):
        yield remarks
    lines = escape_lines(finding.result.detail) if finding.result.detail else []
    if witness := finding.result.witness:
        lines.append(escape_controls(finding.explanation))
        if witness.picture:
            lines += [
                "",
                *boards.draw_compact_text(witness.picture),
                *boards.describe_conflicts(witness.picture),
            ]
    if lines:
        yield _format_code_block(lines)
    if witness:
        yield from ("To reproduce it:", _format_code_block([escape_controls(witness.reproduce)]))


def _render_boards(benchmark: Benchmark) -> Iterator[str]:
    if case_boards := tables.list_boards(benchmark):
        yield f"### {tables.format_boards_heading(benchmark)}"
    for description, board, answer in case_boards:
        yield f"{_format_code(description.case)}: {_format_code(description.description)}. {answer}"
        yield _format_code_block(boards.draw_compact_text(board))


def _render_ranking(benchmark: Benchmark, summary: Summary) -> Iterator[str]:
    if summary.ranking and not summary.scores:
        headings, rows = ranking.build_ranking_table(benchmark, summary)
        yield _format_table(headings, ([_format_code(name), *cells] for name, *cells in rows))


def _render_text_table(table: TextTable) -> Iterator[str]:
    name_count, fixed_count = table.name_column_count, table.fixed_column_count
    text = _format_table(
        [*table.headings[:fixed_count], *map(_format_code, table.headings[fixed_count:])],
        ([*map(_format_code, row[:name_count]), *map(_escape_marks, row[name_count:])] for row in table.rows),
    )
    yield from (f"### {table.title}", _escape_marks(table.caption))
    if len(table.rows) <= MAX_EXPANDED_ROWS:
        yield text
    else:
        yield from (f"<details><summary>All {len(table.rows):,} rows</summary>", text, "</details>")


def _escape_marks(text: str) -> str:
    return re.sub(r"[*<]", r"\\\g<0>", text)


def _render_results(benchmark: Benchmark) -> Iterator[str]:
    rows, has_machines = tables.build_report_rows(benchmark), bool(benchmark.machines)
    if directory := find_shared_directory([row.case for row in rows]):
        yield f"Paths are relative to {_format_code(directory)}."
    solvers = (_format_code(solver.name) for solver in benchmark.solvers)
    table = _format_table(
        [
            tables.get_case_heading(benchmark),
            tables.get_answer_heading(benchmark),
            *solvers,
            *(["timed on"] if has_machines else []),
        ],
        (
            [
                row.case
                if benchmark.is_series and row.case.isdigit()
                else _format_code(remove_directory(row.case, directory)),
                row.count,
                *(
                    tables.format_cell(result, True) if result else tables.format_missing_cell(solver, row)
                    for solver, result in zip(benchmark.solvers, row.results, strict=True)
                ),
                *([_format_code(row.timed_on)] if has_machines else []),
            ]
            for row in rows
        ),
    )
    if benchmark.is_series or len(rows) <= MAX_EXPANDED_ROWS:
        yield table
    else:
        yield from (f"<details><summary>All {len(rows):,} cases</summary>", table, "</details>")
    yield "A time means that the solver gave that answer in every round. It is the median, ± half of its interval."


def _build_delimiter(text: str, min_length: int) -> str:
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])


def _format_code(text: str) -> str:
    text = escape_controls(text) or " "
    ticks, pad = _build_delimiter(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _format_code_block(lines: Sequence[str]) -> str:
    fence = _build_delimiter("\n".join(lines), 3)
    return "\n".join([f"{fence}text", *lines, fence])


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---:"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
