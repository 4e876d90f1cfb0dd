"""Fit a TextTable to the width of the terminal."""

from collections.abc import Sequence

from rich.text import Text

from ..content.formatting import MAX_HEADING_LENGTH, escape_controls, wrap_name
from ..content.text_table import TextTable
from .console import console, print_line, print_table

MAX_PRINTED_ROWS = 50
COLUMN_GAP = 2


def print_text_table(table: TextTable) -> None:
    """Print `table` without its empty columns. If it is too wide, wrap its headings, and then split it by columns."""
    if len(table.rows) > MAX_PRINTED_ROWS:
        return print_line(f"{table.title}: the reports have all {len(table.rows):,} rows.", "quiet")
    indices = [index for index, cells in enumerate(zip(*table.rows, strict=True)) if any(cells)]
    for max_heading_length in (console.width, MAX_HEADING_LENGTH, 0):
        widths = _measure_columns(table, max_heading_length)
        parts = _partition_columns(table, indices, widths)
        if len(parts) == 1:
            break
    print_line(f"{table.title}. {table.caption}", "quiet")
    for part in parts:
        headings = [Text("\n".join(_wrap_heading(table, index, max_heading_length))) for index in part]
        rows = [[row[index] for index in part] for row in table.rows]
        print_table(headings, rows, left_columns=range(table.name_column_count))
        print_line()


def _partition_columns(table: TextTable, indices: Sequence[int], widths: Sequence[int]) -> list[list[int]]:
    """Divide the column `indices` into parts that fit the console. Each part repeats the names."""
    name_indices = [index for index in indices if index < table.name_column_count]
    parts = [name_indices]
    for index in indices[len(name_indices) :]:
        part_width = sum(widths[column] for column in (*parts[-1], index)) - COLUMN_GAP
        if part_width > console.width and parts[-1] != name_indices:
            parts.append(name_indices)
        parts[-1] = [*parts[-1], index]
    return parts


def _wrap_heading(table: TextTable, index: int, max_length: int) -> list[str]:
    """Wrap the heading at `index` to `max_length`. The name of a solver keeps at least MAX_HEADING_LENGTH."""
    if index >= table.fixed_column_count:
        max_length = max(max_length, MAX_HEADING_LENGTH)
    return wrap_name(escape_controls(table.headings[index]), max_length)


def _measure_columns(table: TextTable, max_heading_length: int) -> list[int]:
    return [
        max(map(len, [*_wrap_heading(table, index, max_heading_length), *cells])) + COLUMN_GAP
        for index, cells in enumerate(zip(*table.rows, strict=True))
    ]
