"""The tables of a report as a LaTeX fragment for `\\input`. Users' text is escaped, so it cannot run a command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ..content import ranking, text_table, warnings
from ..content.formatting import (
    MAX_HEADING_LENGTH,
    MAX_NAME_LENGTH,
    NAME_BREAK,
    abbreviate_names,
    escape_controls,
    wrap_name,
)
from ..content.headline import build_headline, describe_subject
from ..content.score_tables import list_abbreviated_tables
from ..content.text_table import TextTable

# A float cannot break across pages, so a larger table is split.
MAX_TABLE_ROWS = 35
MAX_SOLVER_COLUMNS = 4
_PREAMBLE = r"% Requires \usepackage{booktabs,graphicx} and, with pdfLaTeX, \usepackage[T1]{fontenc}."
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # After `\\` or a rule, these would start an optional argument or select a starred form.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≈": r"$\approx$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "µ": r"\textmu{}",
        "…": r"\dots{}",
        "†": r"\dag{}",
    }
)
_LIGATURE = re.compile(r"([-,])(?=\1)")
# pdfLaTeX stops at a character that it has no definition for. It defines those of Latin-1 and these quotes.
_UNDEFINED_CHARACTER = re.compile(r"[^\x00-\xff“”]")


def render_latex(benchmark: Benchmark, summary: Summary) -> str:
    return "\n\n".join([_PREAMBLE, *_iterate_tables(benchmark, summary)]) + "\n"


def escape_latex(text: str) -> str:
    """Escape `text`. A character that pdfLaTeX may lack prints as itself in XeLaTeX and LuaLaTeX, or as U+XXXX."""
    escaped = _LIGATURE.sub(r"\1{}", escape_controls(text).translate(_ESCAPES))
    return _UNDEFINED_CHARACTER.sub(_format_unicode_character, escaped)


def _format_unicode_character(match: re.Match[str]) -> str:
    is_defined = rf"\ifcsname u8:\detokenize{{{match[0]}}}\endcsname"
    fallback = rf"\ifdefined\Umathcode {match[0]}\else U+{ord(match[0]):04X}\fi"
    return rf"{{{is_defined} {match[0]}\else{fallback}\fi}}"


def _quote_text(text: str) -> str:
    return f"“{text}”"


def _iterate_tables(benchmark: Benchmark, summary: Summary) -> Iterator[str]:
    headline, subject = build_headline(benchmark, summary, _quote_text), describe_subject(benchmark)
    verdict = f"Verdict: {headline.badge}."
    if not headline.is_winner_in_title:  # a table may be published without the report
        verdict += f" {headline.title}"
    elif headline.severity != "good":
        verdict = f"Verdict: {headline.badge}, as {headline.evidence}."
    if comments := list(warnings.iterate_benchmark_warnings(benchmark, summary, _quote_text)):
        yield "\n".join(f"% {escape_controls(comment)}" for comment in comments)
    tables = list_abbreviated_tables(benchmark, summary.scores)
    if summary.ranking and not summary.scores:
        tables.insert(0, TextTable("Ranking", "", *ranking.build_ranking_table(benchmark, summary)))
    selected_solvers = [solver for solver in benchmark.solvers if not solver.is_reference]
    results_table = text_table.build_results_table(
        replace(benchmark, solvers=selected_solvers), with_interval=True
    )
    ranked_names = [line.solver for line in (summary.scores or summary).ranking]
    tables.append(results_table.rename_lines(abbreviate_names(ranked_names)))
    # The table of pairwise wins replaces the sentences on significance.
    winner = headline.title if summary.scores and headline.is_winner_in_title else headline.winner_summary
    for index, table in enumerate(tables):
        sentences = [
            f"{table.title}: {subject}, with a limit of {benchmark.options['timeout']:g} s.",
            "" if index else winner,
            table.caption,
            verdict,
        ]
        for part in table.split_columns(MAX_SOLVER_COLUMNS):
            yield from _render_table(part, " ".join(filter(None, sentences)))


def _render_table(table: TextTable, caption: str) -> Iterator[str]:
    """Yield a float for each MAX_TABLE_ROWS rows of `table`. One that is wider than the line is scaled down."""
    alignments = ("l" * table.name_column_count).ljust(len(table.headings), "r")
    caption = r"\allowbreak{}".join(map(escape_latex, NAME_BREAK.split(caption))).replace(
        r" \allowbreak{}", " "
    )
    for index, rows in enumerate(batched(table.rows, MAX_TABLE_ROWS, strict=False)):
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{6pt}",
                rf"\caption[{table.title}]{{{caption}{' (Continued.)' if index else ''}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignments}}}",
                r"\toprule",
                _format_row(table.headings, alignments, MAX_HEADING_LENGTH),
                r"\midrule",
                *(_format_row(row, alignments, MAX_NAME_LENGTH) for row in rows),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
                *([r"\clearpage"] if index else []),  # LaTeX queues only a few floats
            ]
        )


def _format_row(cells: Sequence[str], alignments: str, max_length: int) -> str:
    row = " & ".join(
        _format_cell(cell, alignment, max_length) for cell, alignment in zip(cells, alignments, strict=True)
    )
    return rf"{{}}{row} \\" if row.startswith("(") else rf"{row} \\"  # booktabs reads `(` as trimming


def _format_cell(text: str, alignment: str, max_length: int) -> str:
    """Escape `text`. It wraps at `max_length`, so that the table stays narrow."""
    lines = wrap_name(text, max_length)
    body = r"\\".join(map(escape_latex, lines))
    return rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}" if len(lines) > 1 else body
