"""The table of grades for a batch of programs."""

from rich.text import Text

from ...harness.results import Outcome, Status
from ..content import tables
from ..content.formatting import format_duration, format_megabytes
from ..marks import Mark, marks
from .console import print_line, print_lines, print_table, style_text

MAX_REASON_LENGTH = 240
MAX_VERDICT_LENGTH = 40


def print_marks(outcome: Outcome) -> None:
    rows = marks(outcome)
    directory = _find_common_directory([row.program for row in rows])
    failure = "fails at N" if outcome.is_series else "fails at"
    print_table(
        [f"program in {directory}" if directory else "program", "verdict", failure, "time", "memory"],
        ([row.program.removeprefix(directory), *_format_cells(row)] for row in rows),
        left_columns=[0, 1],
    )
    print_line()
    if failed := [row for row in rows if row.status not in (None, Status.OK) and row.reason]:
        print_lines(_format_reason(row.program.removeprefix(directory), row.reason) for row in failed)
        print_line()
    print_line("Time and memory are the most that a right answer took, start-up included.", "quiet")
    if len(rows) > 1 and failed:
        print_line("Check one program alone for all its errors and output.", "quiet")


def _find_common_directory(names: list[str]) -> str:
    directory = names[0] if names else ""
    while directory and not (directory.endswith("/") and all(name.startswith(directory) for name in names)):
        directory = directory[:-1]
    return directory


def _format_cells(row: Mark) -> list[str | Text]:
    if row.status is None:
        # A long reason would widen the table. The harness has logged it on stderr.
        text = row.reason if len(row.reason) <= MAX_VERDICT_LENGTH else row.verdict
        return [style_text(text, "quiet"), "", "", ""]
    severity = tables.get_severity(row.status)
    return [
        style_text(row.verdict, "warn" if severity == "quiet" else severity),
        "" if row.first_failure is None else str(row.first_failure),
        "" if row.seconds is None else format_duration(row.seconds),
        "" if row.peak_memory is None else format_megabytes(row.peak_memory),
    ]


def _format_reason(name: str, reason: str) -> str:
    text = reason if reason.startswith(f"{name}:") else f"{name}: {reason}"
    return text if len(text) <= MAX_REASON_LENGTH else f"{text[:MAX_REASON_LENGTH]}…"
