"""The values that the HTML templates display.

Templates get no harness object, because neither the type checker nor a rename can follow an attribute into them.
"""

from collections.abc import Mapping
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import get_case_key
from ...harness.benchmarking.summary import Summary
from ...harness.results import Result, SolverInfo, Status
from ..charts import boards, series, styles
from ..charts.optimisation import OBJECTIVE_CAPTION
from ..charts.vega_lite import Spec
from ..content import headline, ranking, tables, verdicts, warnings
from ..content.findings import Finding, collect_findings, explain_unsupported
from ..content.formatting import (
    Quote,
    abbreviate_names,
    escape_lines,
    find_shared_directory,
    remove_directory,
)
from ..content.score_tables import list_score_tables
from ..content.variants import flatten_variants

type Context = dict[str, Any]
MAX_EXPANDED_CHARTS = 6


def build_context(benchmark: Benchmark, summary: Summary, quote: Quote) -> Context:
    solver_names = [solver.name for solver in benchmark.solvers]
    line_names = [solver.name for solver in flatten_variants(benchmark).solvers]
    unanswered = verdicts.list_unsolved_cases(benchmark)
    rows = tables.build_report_rows(benchmark)
    directory = find_shared_directory([row.case for row in rows])
    return {
        "is_series": benchmark.is_series,
        "is_size_sweep": not benchmark.options.get("sizes"),
        "start_date": benchmark.started[:10],
        "bench_command": benchmark.command,
        "timeout": benchmark.options["timeout"],
        "machine_names": list(benchmark.machines),
        "solver_names": solver_names,
        "short_names": abbreviate_names(solver_names) | abbreviate_names(line_names),
        "ranked_names": [solver_summary.solver for solver_summary in summary.ranking],
        "has_virtual_best": summary.virtual_best is not None,
        "headline": headline.build_headline(benchmark, summary, quote),
        "subject_name": headline.describe_subject(benchmark),
        "warnings": list(warnings.iterate_benchmark_warnings(benchmark, summary, quote)),
        "findings": [_build_finding(finding, quote) for finding in collect_findings(benchmark)],
        "ranking_table": ranking.build_ranking_table(benchmark, summary),
        "styles": list(styles.assign_styles(benchmark, summary).values()),
        "undrawn": styles.list_undrawn_solvers(benchmark, summary),
        "time_legend": series.describe_time_marks(flatten_variants(benchmark), summary)
        if benchmark.is_series
        else "",
        "case_heading": tables.get_case_heading(benchmark),
        "answer_heading": tables.get_answer_heading(benchmark),
        "result_rows": [_build_row(benchmark, summary, row, directory) for row in rows],
        "shared_directory": directory,
        "has_unread_cases": bool(benchmark.omitted),
        "has_programs": any(solver.program for solver in benchmark.solvers),
        "unanswered": unanswered,
        "unanswered_heading": verdicts.format_unanswered_heading(unanswered),
        "statistics": tables.format_search_statistics(benchmark),
        "settings": ranking.list_settings(benchmark),
        **_build_boards(benchmark),
    }


def build_score_context(benchmark: Benchmark, summary: Summary, specs: dict[str, Spec]) -> Context:
    """Return the values of scores.html: the tables and the charts of optimisation and of variants."""
    titles = {name: spec.get("usermeta", {}).get("title") for name, spec in specs.items()}
    objective_charts = [(name, title) for name, title in titles.items() if name.startswith("objective-")]
    return {
        "has_scores": summary.scores is not None,
        "score_tables": {table.title: table for table in list_score_tables(benchmark, summary.scores)},
        "chart_titles": titles,
        "objective_caption": OBJECTIVE_CAPTION,
        "expanded_charts": objective_charts[:MAX_EXPANDED_CHARTS],
        "collapsed_charts": objective_charts[MAX_EXPANDED_CHARTS:],
    }


def _build_finding(finding: Finding, quote: Quote) -> Context:
    result, witness = finding.result, finding.result.witness
    picture = witness.picture if witness else None
    return {
        "severity": tables.get_severity(result.status),
        "heading": finding.format_title(quote),
        "remarks": " ".join(finding.iterate_remarks(quote)),
        "has_witness": witness is not None,
        "explanation": finding.explanation,
        "svg": boards.draw_svg([picture], "The witness") if picture else "",
        "captions": [boards.describe_symbols(picture), *boards.describe_conflicts(picture)]
        if picture
        else [],
        "detail": "\n".join(escape_lines(result.detail)),
        "command": witness.reproduce if witness else "",
        "is_board": picture is not None and picture.is_board,
        "others": [_build_finding(other, quote) for other in finding.list_other_findings()],
        "others_heading": finding.format_other_heading(),
    }


def _build_row(benchmark: Benchmark, summary: Summary, row: tables.Row, directory: str) -> Context:
    fastest_lines = summary.virtual_best.fastest if summary.virtual_best else {}
    return {
        "case": remove_directory(row.case, directory),
        "answer": row.count,
        "magnitude": row.magnitude,
        "filters": tables.list_row_filters(row),
        "machine": row.timed_on,
        "cells": [
            _build_cell(solver, result, row, fastest_lines)
            for solver, result in zip(benchmark.solvers, row.results, strict=True)
        ],
    }


def _build_cell(
    solver: SolverInfo, result: Result | None, row: tables.Row, fastest_lines: Mapping[str, str]
) -> Context:
    if result is None:
        return {
            "text": tables.format_missing_cell(solver, row),
            "severity": "quiet" if row.read_error is None else "warn",
            "reason": row.read_error or "",
            "seconds": None,
            "is_fastest": False,
        }
    return {
        "text": tables.format_cell(result, with_interval=True),
        "severity": tables.get_severity(result.status),
        "reason": explain_unsupported(result, solver) if result.status is Status.UNSUPPORTED else "",
        "seconds": result.run_seconds if tables.is_unconfirmed_optimum(result) else result.seconds,
        "is_fastest": result.line == fastest_lines.get(get_case_key(result)),
    }


def _build_boards(benchmark: Benchmark) -> Context:
    figures = [
        {
            "case": description.case,
            "description": description.description,
            "answer": answer,
            "svg": boards.draw_svg([board], description.description),
            "legend": boards.describe_symbols(board),
        }
        for description, board, answer in tables.list_boards(benchmark)
    ]
    return {"boards": figures, "boards_heading": tables.format_boards_heading(benchmark) if figures else ""}
