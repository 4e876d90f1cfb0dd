"""Tables of plain strings, which each format escapes and lays out in its own way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from ...harness.results import Outcome
from . import tables


@dataclass(frozen=True)
class TextTable:
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    name_column_count: int = 1
    """The number of leading columns whose cells are users' text."""
    solver_column_count: int = 0
    """The number of trailing columns whose headings are users' text."""

    @property
    def fixed_column_count(self) -> int:
        return len(self.headings) - self.solver_column_count

    def rename_lines(self, names: Mapping[str, str]) -> TextTable:
        """Return a copy in which each name of a line is replaced by its entry in `names`."""

        def rename_cells(cells: Sequence[str], indices: range) -> list[str]:
            return [names.get(cell, cell) if index in indices else cell for index, cell in enumerate(cells)]

        return replace(
            self,
            headings=rename_cells(self.headings, range(self.fixed_column_count, len(self.headings))),
            rows=[rename_cells(row, range(self.name_column_count)) for row in self.rows],
        )

    def split_columns(self, max_solver_columns: int) -> Iterator[TextTable]:
        """Yield tables of at most `max_solver_columns` solver columns. Each repeats the other columns."""
        if not self.solver_column_count:
            yield self
        for columns in batched(
            range(self.fixed_column_count, len(self.headings)), max_solver_columns, strict=False
        ):
            indices = [*range(self.fixed_column_count), *columns]
            headings, *rows = ([row[index] for index in indices] for row in [self.headings, *self.rows])
            yield replace(self, headings=headings, rows=rows, solver_column_count=len(columns))


def build_results_table(outcome: Outcome, with_interval: bool) -> TextTable:
    """Build a row for each case: its label, its answer, and a cell for each solver."""
    headings = [tables.get_case_heading(outcome), tables.get_answer_heading(outcome)]
    rows = [
        [
            row.case,
            row.count,
            *(
                tables.format_cell(result, with_interval)
                if result
                else tables.format_missing_cell(solver, row)
                for solver, result in zip(outcome.solvers, row.results, strict=True)
            ),
        ]
        for row in tables.build_report_rows(outcome)
    ]
    headings += [solver.name for solver in outcome.solvers]
    caption = "A time is the median ± half of its interval." if with_interval else ""
    return TextTable("Answers and times", caption, headings, rows, solver_column_count=len(outcome.solvers))
