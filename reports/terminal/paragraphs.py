"""The blocks of text that `diff`, `explain`, `reduce` and `fuzz` share."""

from collections.abc import Iterable
from textwrap import wrap

from ...problems.solution_grid import SolutionGrid
from ..charts import boards
from .console import console, print_line, print_lines

INDENT = 2
MAX_SCALAR_LINES = 30


def print_paragraph(heading: str, lines: Iterable[str], severity: str = "") -> None:
    print_line(heading, severity)
    print_lines(lines, INDENT)
    print_line()


def wrap_text(text: str) -> list[str]:
    """Split `text` at spaces into lines that fit the console after INDENT."""
    return wrap(text, max(console.width - INDENT, 1), break_long_words=False, break_on_hyphens=False)


def draw_solution(picture: SolutionGrid) -> list[str]:
    """Draw `picture`. Of more than MAX_SCALAR_LINES scalar variables, list only those that are not 0."""
    if len(picture.captions) <= MAX_SCALAR_LINES or any(len(row) != 1 for row in picture.cells):
        return boards.draw_text(picture)
    rows = zip(picture.captions, picture.cells, strict=False)
    assignments = [f"{caption}={value}" for caption, (value,) in rows if value != "0"]
    if zero_count := len(picture.captions) - len(assignments):
        assignments.append(
            f"the other {zero_count:,} are 0" if assignments else f"all {zero_count:,} variables are 0"
        )
    return wrap_text(", ".join(assignments))


def format_quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
