"""Export results as CSV. Users' text cannot start a formula."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.results import Outcome
from ..marks import marks
from .digit_limit import lift_digit_limit
from .export import serialize_result

CSV_COLUMNS = (
    *("solver", "problem", "n", "status", "count", "expected", "seconds", "seconds_low", "seconds_high"),
    *("rounds", "cpu_seconds", "peak_memory", "threads", "startup_seconds", "statistics", "detail", "case"),
    *("reading_seconds", "timed_on", "question", "exists", "optimum", "best", "configuration"),
    *("expected_exact", "optimum_exact", "best_exact"),
    *(
        "seed",
        "incumbents",
        "bound",
        "bound_exact",
        "primal_integral",
        "run_seconds",
        "maximised",
        "model",
        "data",
    ),
)
MARK_COLUMNS = (
    *("program", "verdict", "first_failing_n", "seconds", "peak_memory", "reason", "detail"),
    "configuration",
)


def format_csv(benchmark: Benchmark) -> str:
    rows = ([row.get(column) for column in CSV_COLUMNS] for row in _iterate_result_rows(benchmark))
    return _format_rows(CSV_COLUMNS, rows)


def _iterate_result_rows(benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    for result in benchmark.results:
        row = serialize_result(result)
        row.update(
            threads=benchmark.options["jobs"],
            startup_seconds=benchmark.startup_seconds.get(result.solver),
        )
        for column in ("statistics", "incumbents"):
            row[column] = json.dumps(row[column]) if row[column] else ""
        row["detail"] = row["detail"] or (result.witness.explanation if result.witness else "")
        yield row
    for skipped in benchmark.omitted:
        yield {"case": skipped.case, "status": "omitted", "detail": skipped.reason}


def format_marks_csv(outcome: Outcome) -> str:
    rows = []
    for mark in marks(outcome):
        seconds = mark.seconds and round(mark.seconds, 6)
        row = mark.program, mark.verdict, mark.first_failure, seconds, mark.peak_memory, mark.reason
        rows.append([*row, mark.detail, mark.configuration])
    return _format_rows(MARK_COLUMNS, rows)


def _format_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    with lift_digit_limit():
        writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8


def _escape_formula(value: Any) -> Any:
    """Escape text that starts like a formula, which a spreadsheet would evaluate."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if is_formula else value
