"""Standard output. Nothing printed here is ever read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from ...harness.results import Verdict
from ..content.formatting import escape_controls
from ..content.verdicts import VERDICT_SEVERITIES

STYLES = {"good": "green", "bad": "bold red", "warn": "yellow", "quiet": "dim", "": ""}
REDIRECTED_WIDTH = 160


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means "disagree"


console = _Console(markup=False, emoji=False, highlight=False)
if not console.is_terminal:
    console.width = max(console.width, REDIRECTED_WIDTH)


def style_text(text: str, severity: str = "") -> Text:
    return Text(escape_controls(text), STYLES[severity])


def print_line(text: str = "", severity: str = "") -> None:
    """Print `text` as one line that the terminal wraps, so that a command can be copied."""
    console.print(style_text(text, severity), soft_wrap=True)


def print_lines(lines: Iterable[str], indent: int = 0) -> None:
    console.print(Text("\n".join(" " * indent + escape_controls(line) for line in lines)), soft_wrap=True)


def print_table(
    headings: Sequence[str | Text], rows: Iterable[Sequence[str | Text]], left_columns: Sequence[int] = ()
) -> None:
    """Print a table. The columns with an index in `left_columns` are left-aligned, the others right-aligned."""
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(
            _convert_to_text(heading), justify="left" if index in left_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(_convert_to_text, row))
    console.print(table)


def _convert_to_text(cell: str | Text) -> Text:
    return cell if isinstance(cell, Text) else style_text(cell)


def print_verdict(verdict: Verdict, reason: str, is_all_accepted: bool = True) -> None:
    """Print the verdict. `agree` is green only if `is_all_accepted`: a program may agree but be too slow."""
    print_line(
        f"{verdict}: {reason}",
        VERDICT_SEVERITIES[verdict] if is_all_accepted or verdict is not Verdict.AGREE else "quiet",
    )
